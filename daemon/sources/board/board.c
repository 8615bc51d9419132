// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/board/board.h"

#include <errno.h>

#include "base/arena.h"
#include "base/text/format.h"
#include "base/text/split.h"
#include "symbols/elf/symbols.h"

#define CONTROL(board, member) ((board)->control + offsetof(struct ovprof_control, member))
#define WORDS(type) (sizeof(type) / sizeof(uint32_t))
#define MAX_RING_SIZE (256 * MIB)
#define SILENCE (3 * NS_PER_S)
#define ANSWER_PAUSE_US 2000
#define STATUS_TRIES 16
#define MAX_BOARDS 64
/* If the build id matches, a slow probe need not transfer all the code. */
#define CODE_BESIDE_IDENTITY (16 * KIB)

static struct cursor cursor_of(const struct board *board, const void *data, size_t size)
{
	return elf_cursor(board->firmware, data, size);
}

struct error *board_read_bytes(struct board *board, uint32_t address, void *ret, size_t len)
{
	return len ? board->link->type->read(board->link, address, ret, len) : NULL;
}

/* Converts between the target's byte order and ours, in either direction. */
static void swap_words(const struct board *board, uint32_t *words, size_t count)
{
	struct cursor c = cursor_of(board, words, count * sizeof(*words));

	for (size_t i = 0; i < count; i++)
		words[i] = cursor_u32(&c);
}

struct error *board_read_words(struct board *board, uint32_t address, uint32_t *ret, size_t count)
{
	TRY(board_read_bytes(board, address, ret, count * sizeof(*ret)));
	swap_words(board, ret, count);
	return NULL;
}

struct error *board_write_word(struct board *board, size_t offset, uint32_t value)
{
	swap_words(board, &value, 1);
	return board->link->type->write(board->link, board->control + offset, &value,
					sizeof(value));
}

static struct error *find_control(struct board *board)
{
	struct elf_file *file = board->firmware;
	struct elf_symbol_table table;
	GElf_Sym sym;

	if (elf_word_size(file) != sizeof(uint32_t))
		return error_new("%s is not 32-bit firmware", file->path);
	elf_symbol_table_init(&table, file, elf_section_of_type(file, SHT_SYMTAB));
	for (size_t i = 0; i < table.count; i++) {
		const char *name = elf_symbol_at(&table, i, &sym) ?: "";

		if (streq(name + (*name == '_'), OVPROF_CONTROL_SYMBOL) &&
		    sym.st_shndx != SHN_UNDEF) {
			board->control = sym.st_value;
			return NULL;
		}
	}
	return error_remedy(
		error_new("%s has no symbol %s", file->path, OVPROF_CONTROL_SYMBOL),
		"Link ovprof's driver into it, without OVPROF_DISABLE, and give the file before it is stripped. --source probe needs no driver.");
}

static struct error *read_header(struct board *board)
{
	struct ovprof_header *header = &board->header;
	struct error *err = board_read_bytes(board, board->control, header, sizeof(*header));

	if (err && err->errnum == EFAULT)
		return error_remedy(
			err,
			"The control block is there. With mem: and dump:, give the target's address of the file's first byte, as FILE@BASE.");
	TRY(err);
	swap_words(board, &header->magic,
		   offsetof(struct ovprof_header, identity) / sizeof(uint32_t));
	if (header->magic == UINT32_MAX)
		return error_remedy(error_new("%s reads as all ones", board->link->name),
				    "The link is down, or the target is in reset.");
	return NULL;
}

static struct error *check_firmware(struct board *board)
{
	const struct ovprof_header *header = &board->header;
	bool started = header->magic == OVPROF_CONTROL_MAGIC, whole;
	size_t size = started ? MIN(header->identity_size, OVPROF_IDENTITY_SIZE) : 0;
	uint8_t identity[OVPROF_IDENTITY_SIZE];

	if (size && (!elf_read(board->firmware, header->identity_address, identity, size) ||
		     memcmp(identity, header->identity, size) != 0))
		return link_wrong_firmware(board->link, "identity", header->identity_address);
	TRY(link_compare_code(board->link,
			      size && board->link->type == &gdb_link ? CODE_BESIDE_IDENTITY :
								       UINT32_MAX,
			      &whole));
	if (!started)
		return error_remedy(
			error_new("the target has no control block at %#x", board->control),
			whole ? "Its firmware has not called ovprof_init() yet." :
				"It runs a different build, or has not called ovprof_init() yet, or BASE is wrong.");
	if (!size && !whole)
		return error_remedy(
			error_new(
				"cannot check that the target runs %s, as %s does not reach all its code",
				board->firmware->path, board->link->name),
			"Pass the build id to ovprof_init(), or use a link that reaches the code.");
	board->verified_by = !size ? "all its code" :
			     whole ? "its identity and all its code" :
				     "its identity";
	return NULL;
}

static struct error *check_driver(struct board *board)
{
	const struct ovprof_header *header = &board->header;
	const struct port *port = header->port == OVPROF_PORT_MSC8251 ? &msc8251_port :
				  header->port == OVPROF_PORT_SYSTICK ? &systick_port :
									NULL;

	if (header->version < OVPROF_CONTROL_VERSION)
		return error_remedy(
			error_new("%s has the driver of an older ovprof", board->firmware->path),
			"Compile it again with the driver in this ovprof's share/ovprof, and flash the board again. Your own code needs no change.");
	if (header->version != OVPROF_CONTROL_VERSION || !port)
		return error_remedy(
			error_new(
				"the target's driver, version %u for port %u, is not one that this ovprof knows",
				header->version, header->port),
			"Upgrade ovprof.");
	if (port != &msc8251_port && strcaseeq(board->options->source ?: "", "msc8251"))
		return error_remedy(
			error_usage("the target runs the %s port, so it is not an MSC8251",
				    port->name),
			"Leave out --source.");
	if (!header->clock_hz)
		return error_new("the firmware gave ovprof_init() a clock of 0 Hz");
	TRY(board_read_words(board, CONTROL(board, ring.size), &board->ring_size, 1));
	if (board->ring_size < 128 || board->ring_size > MAX_RING_SIZE ||
	    (board->ring_size & (board->ring_size - 1)))
		return error_remedy(error_new("the target's ring is corrupt: its size is %u",
					      board->ring_size),
				    "OVPROF_RING_SIZE is a power of two, from 128.");
	return event_table_init(&board->table, port, board->options->event_table);
}

struct error *board_open(struct board *board, const struct board_options *options,
			 const char *target)
{
	*board = (struct board){ .options = options };
	if (!options->firmware || !target)
		return error_remedy(
			error_usage("a bare-metal target needs --firmware FILE and --target LINK"),
			"Such as: --firmware app.eld --target gdb:localhost:3333");
	TRY(elf_file_open(options->firmware, ELF_ACCESS_READ, &board->firmware));
	TRY(find_control(board));
	TRY(link_open(target, board->firmware, &board->link));
	TRY(board_hold(board, true));
	TRY(read_header(board));
	TRY(check_firmware(board));
	TRY(check_driver(board));
	board->heard_at = monotonic_now();
	return board_poll(board);
}

void board_close(struct board *board)
{
	link_close(board->link);
	elf_file_close(board->firmware);
	event_table_deinit(&board->table);
}

struct error *boards_blame(const struct boards *boards, const struct board *board,
			   struct error *err)
{
	return err && boards->len > 1 ? error_prefix(err, "cpu %d", boards_cpu(boards, board)) :
					err;
}

static struct error *check_alike(const struct board *a, const struct board *b)
{
	if (board_is_live(a) != board_is_live(b))
		return error_usage("one of %s and %s is a dump, and the other is live",
				   a->link->name, b->link->name);
	if (a->header.port != b->header.port || a->header.clock_hz != b->header.clock_hz)
		return error_remedy(error_new("%s and %s differ in their port or their clock rate",
					      a->link->name, b->link->name),
				    "Record them separately.");
	return NULL;
}

struct error *boards_open(struct boards *boards, const struct board_options *options)
{
	const word_list *targets = &options->targets;
	_cleanup_(string_pool_deinit) struct string_pool seen = {};
	_cleanup_vec_ buffer names = {};

	if (targets->len > MAX_BOARDS)
		return error_usage("more than the limit of %d targets", MAX_BOARDS);
	*boards = (struct boards){ .items = xcalloc(MAX(targets->len, 1), sizeof(*boards->items)) };
	for (size_t i = 0; i < MAX(targets->len, 1); i++) {
		const char *target = targets->len ? targets->items[i] : NULL;
		size_t known = seen.strings.len;

		if (target && string_pool_id(&seen, target) <= known)
			continue;
		struct board *board = &boards->items[boards->len++];

		TRY(boards_blame(boards, board, board_open(board, options, target)));
		TRY(check_alike(boards->items, board));
		buffer_join(&names, " and ", board->link->name);
	}
	boards->description = xasprintf("%s at %s%s", path_basename(options->firmware),
					buffer_string(&names),
					options->region ? ", within its regions" : "");
	return NULL;
}

void boards_close(struct boards *boards)
{
	vec_for_each(board, boards)
		board_close(board);
	free(boards->items);
	free(boards->description);
}

struct error *board_read_ring(struct board *board, struct ovprof_ring *ret)
{
	TRY(board_read_words(board, CONTROL(board, ring), &ret->size,
			     offsetof(struct ovprof_ring, producer_padding) / sizeof(uint32_t)));
	return board_read_words(board, CONTROL(board, ring.tail), &ret->tail, 1);
}

struct error *board_read_records(struct board *board, uint32_t from, uint32_t to, buffer *ret)
{
	while (from != to) {
		uint32_t at = from % board->ring_size, len = MIN(to - from, board->ring_size - at);

		vec_reserve(ret, len);
		TRY(board_read_bytes(board, board->control + sizeof(struct ovprof_control) + at,
				     ret->items + ret->len, len));
		ret->len += len;
		from += len;
	}
	return NULL;
}

/*
 * Returns whether the target did not change it during the read. A halted or dumped target never
 * does.
 */
static struct error *try_status(struct board *board, struct ovprof_status *ret, bool *whole_ret)
{
	uint32_t after;

	TRY(board_read_bytes(board, CONTROL(board, status), ret,
			     offsetof(struct ovprof_status, reserved)));
	TRY(board_read_words(board, CONTROL(board, status.sequence), &after, 1));
	swap_words(board, &ret->sequence,
		   offsetof(struct ovprof_status, totals) / sizeof(uint32_t));
	swap_words(board, &ret->timer_hz,
		   (offsetof(struct ovprof_status, reserved) -
		    offsetof(struct ovprof_status, timer_hz)) /
			   sizeof(uint32_t));
	struct cursor c = cursor_at(cursor_of(board, ret, sizeof(*ret)),
				    offsetof(struct ovprof_status, totals));

	array_for_each(total, ret->totals)
		*total = cursor_u64(&c);
	ret->cycles = cursor_u64(&c);
	ret->timer_ticks = cursor_u64(&c);
	*whole_ret = !board_is_live(board) || (ret->sequence == after && after % 2 == 0);
	return NULL;
}

struct error *board_read_status(struct board *board)
{
	struct ovprof_status status = {};
	bool whole = false;

	TRY(read_header(board));
	for (int i = 0; !whole && i < STATUS_TRIES; i++)
		TRY(try_status(board, &status, &whole));
	if (board->header.magic != OVPROF_CONTROL_MAGIC ||
	    (board->taken && status.serial != board->taken && status.serial != board->serial))
		return error_remedy(
			error_new(status.serial && board->header.magic == OVPROF_CONTROL_MAGIC ?
					  "something else has taken over the target's counters" :
					  "the target was reset"),
			"Start again once it runs.");
	if (whole && board->taken && status.serial == board->status.serial &&
	    status.armings != board->status.armings)
		return error_remedy(
			error_new("the firmware has armed the counters itself, with ovprof_arm()"),
			"Use one or the other.");
	/* An update under way is a sign of life too, but only once: it may never end. */
	if (status.sequence != board->status.sequence && (whole || board->status_is_current))
		board->heard_at = monotonic_now();
	board->status_is_current = whole;
	if (whole) {
		board->status = status;
		board->taken = status.serial == board->serial ? board->serial : board->taken;
	}
	if (board_is_live(board) && monotonic_now() - board->heard_at > SILENCE)
		return error_remedy(
			error_new("the target's driver has not run for %s",
				  format_duration(SILENCE).text),
			whole ? "The target has stopped or the link is dead, or its interrupt does not come: try 'ovprof doctor' with the same --target." :
				"The target stopped inside the driver. Check that no debugger has halted it there, and that each hook returns.");
	return NULL;
}

struct error *board_poll(struct board *board)
{
	for (;;) {
		TRY(board_hold(board, true));
		struct error *err = board_read_status(board);

		TRY(error_first(err, board_hold(board, false)));
		if (board->status_is_current)
			return NULL;
		/* A core that was halted in the middle of an update has to run to finish it. */
		usleep(ANSWER_PAUSE_US);
	}
}

static struct error *submit(struct board *board, const struct ovprof_request *request)
{
	struct ovprof_request sent = *request;

	if (board->status.state == OVPROF_BROKEN)
		return error_remedy(
			error_new(
				"the target's driver has given up: a counter did not keep the value that it wrote"),
			"Check MSC8251_MONITOR_BASE against the manual.");
	/* A value that differs from any that an earlier host is likely to have left. */
	board->serial = (board->serial ?: (uint32_t)monotonic_now()) + 1;
	while (!board->serial || board->serial == board->status.serial)
		board->serial++;
	swap_words(board, &sent.serial, WORDS(sent));
	TRY(board_hold(board, true));
	if (board->taken)
		TRY(board_read_status(board));
	TRY(board->link->type->write(board->link, CONTROL(board, request.nr_slots), &sent.nr_slots,
				     sizeof(sent) - sizeof(sent.serial)));
	TRY(board_write_word(board, offsetof(struct ovprof_control, request.serial),
			     board->serial));
	TRY(board_hold(board, false));
	board->heard_at = monotonic_now();
	for (int64_t deadline = board->heard_at + 2 * SILENCE;
	     board->status.serial != board->serial;) {
		if (monotonic_now() > deadline)
			return error_remedy(error_new("the target runs, but does not see requests"),
					    "Check ovprof_board_invalidate().");
		usleep(ANSWER_PAUSE_US);
		TRY(board_poll(board));
	}
	return board->status.state == OVPROF_REFUSED ?
		       error_new("the target's driver refuses these events") :
		       NULL;
}

struct error *board_stop(struct board *board)
{
	return submit(board, &(struct ovprof_request){});
}

struct error *board_start(struct board *board, struct ovprof_request *request)
{
	if (board->options->region && board->table.port != &msc8251_port)
		return error_usage("the %s port has no regions", board->table.port->name);
	request->flags |= board->options->region ? OVPROF_REGIONS_ONLY : 0;
	return submit(board, request);
}

/* The clock first, and then each counter at most once. */
static bool is_sane(const struct ovprof_request *request)
{
	uint32_t taken = 0;

	for (uint32_t i = 0; i < MIN(request->nr_slots, OVPROF_MAX_SLOTS); i++) {
		uint32_t counter = request->slots[i].counter;

		if (counter >= OVPROF_MAX_SLOTS || !counter != !i || (taken & BIT(counter)))
			return false;
		taken |= BIT(counter);
	}
	return request->nr_slots <= OVPROF_MAX_SLOTS;
}

static struct error *read_armed(struct board *board, struct ovprof_request *armed)
{
	if (board->options->events->len || board->options->region)
		return error_remedy(error_usage(
					    "a dump has the events that the firmware had armed"),
				    "Leave out -e and --region.");
	TRY(board_read_words(board, CONTROL(board, armed), &armed->serial, WORDS(*armed)));
	if (!armed->nr_slots)
		return error_remedy(error_new("no events were armed when %s was saved",
					      board->link->name),
				    "Have the firmware call ovprof_arm().");
	if (board->status.state == OVPROF_REFUSED)
		return error_remedy(
			error_new("the driver in %s had refused the events", board->link->name),
			"Check the counters, selects and thresholds that the firmware gives ovprof_arm().");
	if (!is_sane(armed))
		return error_new("the control block in %s is corrupt", board->link->name);
	return NULL;
}

struct error *boards_dumped_request(struct boards *boards, struct ovprof_request *ret)
{
	TRY(read_armed(boards->items, ret));
	for (size_t i = 1; i < boards->len; i++) {
		struct ovprof_request other;

		TRY(read_armed(&boards->items[i], &other));
		if (memcmp(&other, ret, sizeof(other)) != 0)
			return error_remedy(error_new("%s and %s had different events armed",
						      boards->items->link->name,
						      boards->items[i].link->name),
					    "Read them separately.");
	}
	return NULL;
}

const char *board_arch(const struct board *board)
{
	int machine = board->firmware->header.e_machine;

	return machine == EM_STARCORE ? "StarCore" :
	       machine == EM_PPC      ? "PowerPC" :
	       machine == EM_ARM      ? "Arm" :
					"32-bit";
}

void boards_note_halts(const struct boards *boards, struct notes *notes)
{
	vec_for_each(board, boards) {
		const struct link *link = board->link;

		if (link->halts)
			note(notes, "the core%s%s was halted %s, for %s in all; mem: halts nothing",
			     boards->len > 1 ? " at " : "", boards->len > 1 ? link->name : "",
			     format_count_of(link->halts, "time").text,
			     format_duration(link->halted_time).text);
	}
}
