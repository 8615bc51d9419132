// SPDX-License-Identifier: GPL-2.0-or-later
#include "sim/machine.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/os/file.h"

#define PAGE 0x1000
#define MONITOR_PAGE (MODEL_BASE & ~(PAGE - 1))
#define MONITOR_SIZE 0x100
/* The top of RAM holds the handler's return address, the saved registers, and the two stacks. */
#define HANDLER_RETURN (BOARD_RAM_SIZE - 16)
#define SAVED_REGISTERS (BOARD_RAM_SIZE - 192)
#define HANDLER_STACK (BOARD_RAM_SIZE - 256)
#define MAIN_STACK (BOARD_STACK_END - 16)
#define LONGEST_HANDLER 50000000

static bool takes_interrupt(const struct machine *m)
{
	return m->monitor.pending && m->has_vector && !m->masked && !m->in_handler;
}

/* If this hook stops the core, the instruction runs when the core resumes. */
static void before_instruction(uc_engine *core, uint64_t address, uint32_t size _unused_,
			       void *data)
{
	struct machine *m = data;

	m->pc = address;
	if (m->cycles >= m->stop_at || takes_interrupt(m)) {
		uc_emu_stop(core);
		return;
	}
	m->cycles++;
	monitor_model_cycle(&m->monitor);
}

static uint64_t read_monitor(uc_engine *core _unused_, uint64_t offset, unsigned int size _unused_,
			     void *data)
{
	return monitor_model_read(&((struct machine *)data)->monitor,
				  MONITOR_PAGE + offset - MODEL_BASE);
}

static void write_monitor(uc_engine *core _unused_, uint64_t offset, unsigned int size _unused_,
			  uint64_t value, void *data)
{
	monitor_model_write(&((struct machine *)data)->monitor, MONITOR_PAGE + offset - MODEL_BASE,
			    value);
}

static uint64_t read_device(uc_engine *core _unused_, uint64_t offset, unsigned int size _unused_,
			    void *data)
{
	const struct machine *m = data;

	return offset == BOARD_DMA   ? m->monitor.dma_left :
	       offset == BOARD_SEND  ? m->monitor.send_left :
	       offset == BOARD_MASK  ? m->masked :
	       offset == BOARD_TIMER ? (uint32_t)m->cycles :
				       0;
}

static void write_device(uc_engine *core _unused_, uint64_t offset, unsigned int size _unused_,
			 uint64_t value, void *data)
{
	struct machine *m = data;

	m->has_vector |= offset == BOARD_VECTOR;
	if (offset == BOARD_VECTOR)
		m->vector = value;
	else if (offset == BOARD_MASK)
		m->masked = value;
	else if (offset == BOARD_ACKNOWLEDGE)
		m->monitor.pending = false;
	else if (offset == BOARD_DMA)
		m->monitor.dma_left = value;
	else if (offset == BOARD_SEND)
		m->monitor.send_left = value;
}

static struct error *checked(uc_err status, const struct machine *m)
{
	return status ? error_new("the core stopped at %#x: %s", m->pc, uc_strerror(status)) : NULL;
}

static struct error *map_ram(struct machine *m, const char *path)
{
	_cleanup_close_ int fd = path ? open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600) :
					memory_file("", 0);

	if (fd < 0 || ftruncate(fd, BOARD_RAM_SIZE) < 0)
		return error_remedy(error_errno("cannot create %s", path ?: "the RAM"),
				    "Pass --memory the name of a file that does not exist yet.");
	void *ram = mmap(NULL, BOARD_RAM_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (ram == MAP_FAILED)
		return error_errno("cannot map %s", path ?: "the RAM");
	m->ram = ram;
	return NULL;
}

struct error *machine_init(struct machine *m, const char *firmware, const char *memory)
{
	uc_hook hook;

	TRY(elf_file_open(firmware, ELF_ACCESS_READ, &m->firmware));
	if (m->firmware->header.e_machine != EM_PPC ||
	    m->firmware->header.e_ident[EI_DATA] != ELFDATA2MSB)
		return error_remedy(
			error_new("%s is not a big-endian 32-bit PowerPC program", firmware),
			"examples/msc8251/build shows how to compile for the simulator.");
	vec_for_each(segment, &m->firmware->segments) {
		if (!in_bounds(segment->p_vaddr, MAX(segment->p_memsz, segment->p_filesz),
			       MAIN_STACK))
			return error_new("%s does not fit in the RAM, which ends at %#x", firmware,
					 MAIN_STACK);
	}
	TRY(map_ram(m, memory));
	TRY(checked(uc_open(UC_ARCH_PPC, UC_MODE_PPC32 | UC_MODE_BIG_ENDIAN, &m->core), m));
	TRY(checked(uc_mem_map_ptr(m->core, 0, BOARD_RAM_SIZE, UC_PROT_ALL, m->ram), m));
	TRY(checked(uc_mmio_map(m->core, MONITOR_PAGE, PAGE, read_monitor, m, write_monitor, m),
		    m));
	TRY(checked(uc_mmio_map(m->core, BOARD_DEVICES, PAGE, read_device, m, write_device, m), m));
	TRY(checked(uc_hook_add(m->core, &hook, UC_HOOK_CODE, before_instruction, m, 1, 0), m));
	TRY(checked(uc_context_alloc(m->core, &m->interrupted), m));
	return machine_reset(m);
}

void machine_deinit(struct machine *m)
{
	if (m->interrupted)
		uc_context_free(m->interrupted);
	if (m->core)
		uc_close(m->core);
	if (m->ram)
		munmap(m->ram, BOARD_RAM_SIZE);
	elf_file_close(m->firmware);
}

static void set_register(struct machine *m, int name, uint32_t value)
{
	uc_reg_write(m->core, name, &value);
}

struct error *machine_reset(struct machine *m)
{
	vec_for_each(segment, &m->firmware->segments) {
		if (segment->p_filesz && !elf_read(m->firmware, segment->p_vaddr,
						   m->ram + segment->p_vaddr, segment->p_filesz))
			return error_new("%s is truncated", m->firmware->path);
	}
	monitor_model_reset(&m->monitor);
	set_register(m, UC_PPC_REG_1, MAIN_STACK);
	m->pc = m->firmware->header.e_entry;
	m->has_vector = m->masked = false;
	return NULL;
}

static void save_registers(struct machine *m)
{
	uint32_t words[BOARD_NR_REGISTERS];

	for (int i = 0; i < 32; i++)
		uc_reg_read(m->core, UC_PPC_REG_0 + i, &words[i]);
	uc_reg_read(m->core, UC_PPC_REG_LR, &words[32]);
	words[33] = m->pc;
	array_for_each(word, words)
		*word = htobe32(*word);
	memcpy(m->ram + SAVED_REGISTERS, words, sizeof(words));
}

static struct error *interrupt(struct machine *m)
{
	uint64_t began = m->cycles, stop_at = m->stop_at;
	uint32_t pc = m->pc;

	/* Saving the registers one by one would lose the carry bit. */
	uc_context_save(m->core, m->interrupted);
	save_registers(m);
	set_register(m, UC_PPC_REG_3, pc);
	set_register(m, UC_PPC_REG_4, SAVED_REGISTERS);
	set_register(m, UC_PPC_REG_1, HANDLER_STACK);
	set_register(m, UC_PPC_REG_LR, HANDLER_RETURN);
	m->in_handler = true;
	m->stop_at = began + LONGEST_HANDLER;
	TRY(checked(uc_emu_start(m->core, m->vector, HANDLER_RETURN, 0, 0), m));
	if (m->cycles >= m->stop_at)
		return error_new("the interrupt handler did not return, and is stuck at %#x",
				 m->pc);
	uc_context_restore(m->core, m->interrupted);
	m->in_handler = false;
	m->stop_at = stop_at;
	m->pc = pc;
	m->interrupts++;
	m->handler_cycles += m->cycles - began;
	m->longest_handler = MAX(m->longest_handler, m->cycles - began);
	return NULL;
}

struct error *machine_run(struct machine *m, uint64_t cycles)
{
	for (m->stop_at = m->cycles + cycles; m->cycles < m->stop_at;) {
		uint64_t before = m->cycles;

		if (takes_interrupt(m))
			TRY(interrupt(m));
		else
			TRY(checked(uc_emu_start(m->core, m->pc, HANDLER_RETURN, 0, 0), m));
		if (m->cycles == before)
			return error_new("the core stopped at %#x", m->pc);
	}
	return NULL;
}

bool machine_peek(const struct machine *m, uint64_t address, uint8_t *data, size_t len)
{
	if (in_bounds(address, len, BOARD_RAM_SIZE)) {
		memcpy(data, m->ram + address, len);
		return true;
	}
	if (!in_bounds(address - MODEL_BASE, len, MONITOR_SIZE) || (address | len) % 4)
		return false;
	for (size_t i = 0; i < len; i++)
		data[i] = monitor_model_read(&m->monitor, address - MODEL_BASE + i / 4 * 4) >>
			  (24 - i % 4 * 8);
	return true;
}

bool machine_poke(struct machine *m, uint64_t address, const uint8_t *data, size_t len)
{
	if (in_bounds(address, len, BOARD_RAM_SIZE))
		memcpy(m->ram + address, data, len);
	return in_bounds(address, len, BOARD_RAM_SIZE);
}
