// SPDX-License-Identifier: GPL-2.0-or-later
/* What samples come in: perf.data, the three kinds of ring, and GDB's protocol. */
#include <sys/mman.h>

#include "base/os/file.h"
#include "daemon/import.h"
#include "daemon/jit/hotspot.h"
#include "daemon/sources/board/link.h"
#include "daemon/sources/board/regions.h"
#include "daemon/sources/module/ring.h"
#include "daemon/sources/perf/exit_format.h"
#include "daemon/sources/perf/ring.h"
#include "daemon/sources/perf_data/reader.h"
#include "daemon/sources/source.h"
#include "report/input.h"
#include "report/query/query.h"
#include "tests/fuzz/targets.h"

#define RING_SIZE (4 * KIB)

/* The reader alone, which runs far more often than a whole import can. */
struct error *fuzz_perf_data(struct cursor input)
{
	_cleanup_(perf_data_closep) struct perf_data *data = NULL;

	TRY(perf_data_open(fuzz_write("perf.data", input), &data));
	while (perf_data_step(data, &fuzz_sink))
		;
	return perf_data_damage(data) ? error_new("%s", perf_data_damage(data)) : NULL;
}

/* Whatever is imported can be read again, whole. */
struct error *fuzz_import(struct cursor input)
{
	const struct input_options options = { .no_inline = true, .symbols.root = "." };
	_cleanup_(profile_close) struct profile profile = {};
	_cleanup_result_ struct result result = {};
	struct record_status status;
	struct error *err =
		import_perf_data(&(struct import_options){ fuzz_write("perf.data", input),
							   .symbols = options.symbols },
				 &status);

	if (!err) {
		promise(!profile_open(&profile, &options, &(word_list){}, &status.notes));
		promise(!query_run(&profile,
				   &(struct query){ .by = BIT(FIELD_CPU), .by_stack = true },
				   &result));
		promise(result.samples == status.stats.samples);
	}
	profile_close(&profile);
	profile = (struct profile){};
	notes_deinit(&status.notes);
	recording_file_remove(DEFAULT_RECORDING);
	return err;
}

static void drain(struct stream *stream)
{
	streams_drain(&(stream_list){ &stream, 1, 1 }, INT64_MAX, &fuzz_sink);
}

/* The fields of its samples and of its readings, the ring's tail, and what it holds from there. */
struct error *fuzz_perf_ring(struct cursor input)
{
	struct perf_event_attr attr = { .sample_id_all = 1, .sample_regs_user = 7 };
	_cleanup_(perf_decoder_deinit) struct perf_decoder decoder = {};
	_cleanup_free_ struct perf_event_mmap_page *page = xcalloc(getpagesize() + RING_SIZE, 1);
	struct perf_ring ring;

	attr.sample_type = cursor_u32(&input);
	attr.read_format = cursor_u16(&input);
	for (int id = 0; id < 2; id++)
		perf_decoder_add_id(&decoder, perf_decoder_add_layout(&decoder, &attr, id), id);
	perf_ring_init_over(&ring, page, RING_SIZE, 0, &decoder);
	ring.capture_id = 2;
	ring.tail = ring.released = page->data_head = align_up(cursor_u16(&input), 8);
	for (size_t i = 0; i < RING_SIZE && cursor_left(&input); i++)
		((uint8_t *)page + getpagesize())[page->data_head++ % RING_SIZE] =
			cursor_u8(&input);
	drain(&ring.stream);
	free(ring.joined);
	stack_pieces_deinit(&ring.pieces);
	stack_pieces_deinit(&ring.guest_pieces);
	promise(ring.tail == page->data_head);
	return decoder.malformed ? error_new("a record is malformed") : NULL;
}

/* Its head and its tail, and then its data. */
struct error *fuzz_module_ring(struct cursor input)
{
	const struct ovprof_arm request = { .ring_size = RING_SIZE, .nr_events = 2 };
	_cleanup_vec_ buffer memory = {};
	struct kmod_ring *ring;
	uint32_t head = cursor_u16(&input), tail = align_up(cursor_u16(&input), 8);

	vec_extend_to(&memory, getpagesize());
	buffer_append(&memory, input.data + input.at, MIN(cursor_left(&input), RING_SIZE));
	vec_extend_to(&memory, getpagesize() + RING_SIZE);
	_cleanup_close_ int fd = memory_file(memory.items, memory.len);

	promise(!kmod_ring_create(fd, 0, &request, &ring));
	ring->shared->head = head;
	ring->tail = tail;
	drain(&ring->stream);
	promise(ring->tail == head);
	bool dropped = ring->dropped;

	kmod_ring_destroy(ring);
	return dropped ? error_new("a record is malformed") : NULL;
}

static struct error *read_dump(struct source_request *request, struct source **ret)
{
	TRY(firmware_source.open(request, ret));
	TRY(firmware_source.enable(*ret));
	firmware_source.drain(*ret, &fuzz_sink);
	TRY(take((*ret)->err));
	firmware_source.finish(*ret, &fuzz_sink);
	return take((*ret)->err);
}

/*
 * @input has the address of a dump, its length, the dump, and the firmware's ELF file. Returns the
 * --target for it, which the caller frees.
 */
static char *write_dump(struct cursor input)
{
	char *link = xasprintf("dump:ram@%#x", cursor_u32(&input));

	fuzz_write("ram", cursor_slice(&input, cursor_u32(&input)));
	fuzz_write("elf", input);
	return link;
}

struct error *fuzz_firmware(struct cursor input)
{
	_cleanup_free_ char *link = write_dump(input);
	_cleanup_(notes_deinit) struct notes notes = {};
	const struct source_options options = {
		.board.targets = { .items = (const char *[]){ link }, .len = 1 }
	};
	const struct scope scope = { .kind = SCOPE_SYSTEM, .all_cpus = true, .cgroup_fd = -1 };
	struct source_request request = {
		&firmware_source, &options,	  &(struct symbol_options){ .firmware = "elf" },
		&scope,		  &(word_list){}, .notes = &notes
	};
	struct source *source = NULL;
	struct error *err = read_dump(&request, &source);

	firmware_source.close(source);
	event_list_deinit(&request.events);
	return err;
}

/* Only a live board's regions are read, but a dump is laid out in the same way. */
struct error *fuzz_regions(struct cursor input)
{
	static const uint32_t event_of[OVPROF_MAX_SLOTS];
	const struct board_options options = { .firmware = "elf" };
	_cleanup_free_ char *link = write_dump(input);
	_cleanup_(board_regions_deinit) struct board_regions regions = {};
	_cleanup_(board_close) struct board board = {};

	TRY(board_open(&board, &options, link));
	TRY(board_regions_add(&regions, &board, 0, event_of, OVPROF_MAX_SLOTS));
	return regions.counts.len ? NULL : error_new("no region has a pass");
}

static struct error *talk(const char *target, struct elf_file *firmware, struct link **link)
{
	_cleanup_free_ char *memory = xcalloc(40, 1);

	TRY(link_open(target, firmware, link));
	TRY(gdb_link.read(*link, 0, memory, 40));
	TRY(gdb_link.hold(*link, false));
	(*link)->arch = &arch_cortex_m;
	TRY(gdb_link.hold(*link, true));
	return gdb_link.write(*link, 0, memory, 4);
}

struct error *fuzz_gdb(struct cursor input)
{
	_cleanup_free_ char *target = xasprintf("gdb:127.0.0.1:%u", fuzz_serve(input, false));
	struct link *link = NULL;
	struct error *err = talk(target, &(struct elf_file){ .fd = -1 }, &link);

	link_close(link);
	fuzz_end_serving();
	return err;
}

/* A tracepoint's format file, which is also its raw data. */
struct error *fuzz_exit_format(struct cursor input)
{
	_cleanup_(exit_format_deinit) struct exit_format format = {};
	_cleanup_free_ char *text = fuzz_text(input);

	TRY(exit_format_parse(text, &format));
	vec_for_each(reason, &format.reasons)
		promise(*reason->name);
	const char *name = exit_format_decode(&format, input, &(uint64_t){ 0 });

	promise(name == exit_format_decode(&format, input, &(uint64_t){ 0 }));
	return name ? NULL : error_new("the fields are beyond the data");
}

/* The input is both a JVM's reply and its counters. */
struct error *fuzz_hotspot(struct cursor input)
{
	_cleanup_free_ char *reply = fuzz_text(input), *text = NULL;

	if (!hotspot_parse_counters(input))
		return hotspot_parse_reply(reply, &text);
	return NULL;
}
