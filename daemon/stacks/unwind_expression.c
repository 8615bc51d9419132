// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/stacks/unwind_expression.h"

#include "config.h"

#if defined(HAVE_LIBUNWIND) && (defined(__x86_64__) || defined(__aarch64__))

#include <dwarf.h>
#include <libunwind.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

/* On both, libunwind's register numbers are DWARF's. */
#ifdef __x86_64__
#define NATIVE_ARCH (&arch_x86_64)
#else
#define NATIVE_ARCH (&arch_arm64)
#endif

/* Exported for remote unwinders, but not in the headers. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *ret, int need_unwind_info, void *data);

/*
 * libunwind trusts its tables, and these are anyone's. It reads an expression a byte at a time, so
 * this limit for one stack ends any loop. It also bounds the states that it saves on our own stack.
 */
#define MAX_READS 6000

/* And an expression can divide -2^63 by -1, or a table lead it to read astray. */
static const int traps[] = { SIGFPE, SIGSEGV, SIGBUS };
static struct sigaction former_actions[ARRAY_SIZE(traps)];
static _Thread_local sigjmp_buf *volatile way_out;

static void on_trap(int number)
{
	if (way_out)
		siglongjmp(*way_out, 1);
	for (size_t i = 0; i < ARRAY_SIZE(traps); i++)
		sigaction(traps[i], &former_actions[i], NULL);
	raise(number);
}

static void catch_traps(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(traps); i++)
		sigaction(traps[i],
			  &(struct sigaction){ .sa_handler = on_trap, .sa_flags = SA_NODEFER },
			  &former_actions[i]);
}

struct expression_stepper {
	unw_addr_space_t space;
};

/* The memory that libunwind may see besides the stack: the two sections, where they were mapped. */
struct expression_frame {
	struct unwind_state *state;
	uint64_t address;
	struct mapped_section {
		uint64_t address;
		struct cursor contents;
	} header, frames;
	bool in_tables, found;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *ret,
			  int need_unwind_info, void *data)
{
	struct expression_frame *frame = data;
	struct cursor c = frame->header.contents;
	uint8_t version = cursor_u8(&c), pointer_form = cursor_u8(&c);
	uint8_t count_form = cursor_u8(&c), table_form = cursor_u8(&c);

	cursor_u32(&c);
	struct cursor table = cursor_array(&c, cursor_u32(&c), 2 * sizeof(int32_t));

	if (c.bad || version != 1 || (pointer_form & 0x0f) != DW_EH_PE_sdata4 ||
	    count_form != DW_EH_PE_udata4 || table_form != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return -UNW_ENOINFO;
	unw_dyn_info_t info = {
		.start_ip = ip,
		.end_ip = ip + 1,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti.segbase = frame->header.address,
		.u.rti.table_data = frame->header.address + c.at - table.size,
		.u.rti.table_len = table.size / sizeof(unw_word_t),
	};

	frame->in_tables = true;
	int status = search_unwind_table(space, ip, &info, ret, need_unwind_info, data);

	frame->in_tables = false;
	frame->found = status == 0;
	return status;
}

/* libunwind reads whole aligned words, which may reach a little outside a section. */
static bool read_section(const struct mapped_section *section, uint64_t address, unw_word_t *word)
{
	bool touched = false;

	for (size_t i = 0; i < sizeof(*word); i++) {
		uint64_t at = address + i - section->address;

		if (at < section->contents.size) {
			((uint8_t *)word)[i] = section->contents.data[at];
			touched = true;
		}
	}
	return touched;
}

static int access_memory(unw_addr_space_t space _unused_, unw_word_t address, unw_word_t *word,
			 int write, void *data)
{
	const struct expression_frame *frame = data;
	uint64_t value;

	if (write || ++frame->state->expression_reads > MAX_READS)
		return -UNW_EINVAL;
	if (unwind_read(frame->state, address, &value)) {
		*word = value;
		return 0;
	}
	*word = 0;
	bool in_header = read_section(&frame->header, address, word);
	bool in_frames = read_section(&frame->frames, address, word);

	/*
	 * The tables point at personality routines, which play no part here. And on arm64 libunwind
	 * peeks at the code, and goes on from the link register if it cannot.
	 */
	return in_header || in_frames || frame->in_tables || address == frame->address ?
		       0 :
		       -UNW_EINVAL;
}

static int access_register(unw_addr_space_t space _unused_, unw_regnum_t number, unw_word_t *word,
			   int write, void *data)
{
	const struct expression_frame *frame = data;
	const struct registers *registers = &frame->state->registers;

	if (write || number < 0 || number >= NATIVE_ARCH->nr_registers ||
	    !(registers->known & BIT(number)))
		return -UNW_EBADREG;
	*word = number == NATIVE_ARCH->pc ? frame->address : registers->values[number];
	return 0;
}

static void put_unwind_info(unw_addr_space_t space _unused_, unw_proc_info_t *info _unused_,
			    void *data _unused_)
{
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is libunwind's */
static int no_dynamic_info(unw_addr_space_t space _unused_, unw_word_t *ret _unused_,
			   void *data _unused_)
{
	return -UNW_ENOINFO;
}

struct expression_stepper *expression_stepper_create(void)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.put_unwind_info = put_unwind_info,
		.get_dyn_info_list_addr = no_dynamic_info,
		.access_mem = access_memory,
		.access_reg = access_register,
	};
	struct expression_stepper *stepper = new0(struct expression_stepper);
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, catch_traps);
	stepper->space = unw_create_addr_space(&accessors, 0);
	if (!stepper->space)
		out_of_memory();
	/* Its cache goes by address, and we unwind many processes. */
	unw_set_caching_policy(stepper->space, UNW_CACHE_NONE);
	return stepper;
}

void expression_stepper_destroy(struct expression_stepper *stepper)
{
	if (stepper)
		unw_destroy_addr_space(stepper->space);
	free(stepper);
}

static struct mapped_section map_section(struct elf_file *file, const char *name, uint64_t bias)
{
	struct elf_section *section = elf_section_named(file, name);

	return (struct mapped_section){ section ? section->header.sh_addr + bias : 0,
					elf_section_cursor(file, section) };
}

static bool step(struct expression_stepper *stepper, struct unwind_state *state,
		 struct elf_file *file, uint64_t address, uint64_t offset)
{
	const struct arch *arch = state->arch;
	struct registers caller = {};
	unw_cursor_t cursor;
	uint64_t linked;

	if (arch != NATIVE_ARCH || !elf_offset_to_address(&file->segments, offset, &linked))
		return false;
	struct expression_frame frame = {
		.state = state,
		.address = address,
		.header = map_section(file, ".eh_frame_hdr", address - linked),
		.frames = map_section(file, ".eh_frame", address - linked),
	};

	/* Without a table libunwind would guess. */
	if (unw_init_remote(&cursor, stepper->space, &frame) < 0 || unw_step(&cursor) <= 0 ||
	    !frame.found)
		return false;
	for (int i = 0; i < arch->nr_registers; i++) {
		unw_regnum_t number = i == arch->pc ? UNW_REG_IP : i == arch->sp ? UNW_REG_SP : i;
		unw_word_t value;

		if ((i == arch->pc || i == arch->sp || (arch->preserved & BIT(i))) &&
		    unw_get_reg(&cursor, number, &value) == 0) {
			caller.values[i] = value;
			caller.known |= BIT(i);
		}
	}
	state->registers = caller;
	return (caller.known & BIT(arch->pc)) && (caller.known & BIT(arch->sp));
}

bool expression_step(struct expression_stepper *stepper, struct unwind_state *state,
		     struct unwind_info *info, uint64_t address, uint64_t offset)
{
	sigjmp_buf here;

	if (info->traps_libunwind)
		return false;
	if (sigsetjmp(here, false)) {
		way_out = NULL;
		info->traps_libunwind = true;
		return false;
	}
	way_out = &here;
	bool stepped = step(stepper, state, rule_table_file(info->table), address, offset);

	way_out = NULL;
	return stepped;
}

#else

struct expression_stepper *expression_stepper_create(void)
{
	return NULL;
}

void expression_stepper_destroy(struct expression_stepper *stepper _unused_)
{
}

bool expression_step(struct expression_stepper *stepper _unused_,
		     struct unwind_state *state _unused_, struct unwind_info *info _unused_,
		     uint64_t address _unused_, uint64_t offset _unused_)
{
	return false;
}

#endif
