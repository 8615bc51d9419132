// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/disassembler.h"

#include "config.h"

#ifdef HAVE_CAPSTONE
#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>

#include "base/parse.h"
#include "symbols/x86_encoding.h"

#define TEXT(number) #number
#define LIBRARY(major) "libcapstone.so." TEXT(major)

struct capstone {
	typeof(cs_open) *open;
	typeof(cs_close) *close;
	typeof(cs_option) *option;
	typeof(cs_malloc) *allocate;
	typeof(cs_free) *free;
	typeof(cs_disasm_iter) *next;
};

static struct error *load(struct capstone *cs)
{
	void *library = dlopen(LIBRARY(CS_API_MAJOR), RTLD_LAZY);

	if (library)
		*cs = (struct capstone){
			dlsym(library, "cs_open"),   dlsym(library, "cs_close"),
			dlsym(library, "cs_option"), dlsym(library, "cs_malloc"),
			dlsym(library, "cs_free"),   dlsym(library, "cs_disasm_iter")
		};
	if (library && cs->open && cs->close && cs->option && cs->allocate && cs->free && cs->next)
		return NULL;
	return error_remedy(error_new("there is no disassembly, because %s cannot be loaded",
				      LIBRARY(CS_API_MAJOR)),
			    "Install Capstone.");
}

static bool choose_mode(struct instruction_set set, cs_arch *arch, cs_mode *mode)
{
	*mode = set.wide ? CS_MODE_64 : CS_MODE_32;
	switch (set.machine) {
	case EM_X86_64:
	case EM_386:
		*arch = CS_ARCH_X86;
		*mode = set.machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
		return true;
	case EM_AARCH64:
	case EM_ARM:
		*arch = set.machine == EM_ARM ? CS_ARCH_ARM : CS_ARCH_ARM64;
		*mode = set.thumb ? CS_MODE_THUMB | CS_MODE_MCLASS : CS_MODE_ARM;
		return true;
	case EM_PPC:
	case EM_PPC64:
		*arch = CS_ARCH_PPC;
		return true;
	default:
		return false;
	}
}

/* A branch's last operand is then a bare address. */
static uint64_t target_of(const cs_insn *insn)
{
	const char *mnemonic = strrchr(insn->mnemonic, ' ') ? strrchr(insn->mnemonic, ' ') + 1 :
							      insn->mnemonic;
	const char *operand = strrchr(insn->op_str, ' ') ?: insn->op_str;
	bool branches = *mnemonic == 'j' || starts_with(mnemonic, "call") ||
			starts_with(mnemonic, "cb") || starts_with(mnemonic, "tb") ||
			(*mnemonic == 'b' && !starts_with(mnemonic, "bi") &&
			 !starts_with(mnemonic, "bf") && !starts_with(mnemonic, "bk") &&
			 !starts_with(mnemonic, "brk"));
	uint64_t target;

	return branches && parse_u64(operand + strspn(operand, " #"), &target) ? target : 0;
}

/* Capstone does not know every instruction, and one that it skips must not garble the next. */
static size_t unknown_size(struct instruction_set set, struct cursor code)
{
	size_t at = code.at;

	if (set.machine == EM_X86_64)
		x86_skip_instruction(&code);
	else
		cursor_bytes(&code, set.machine == EM_386 ? 1 : set.thumb ? 2 : 4);
	return code.at - at;
}

struct error *disassemble(struct instruction_set set, struct cursor code, uint64_t address,
			  struct arena *texts, instruction_list *ret)
{
	struct capstone cs;
	cs_arch arch;
	cs_mode mode;
	csh handle;

	TRY(load(&cs));
	if (!choose_mode(set, &arch, &mode) ||
	    cs.open(arch, mode | (code.big_endian ? CS_MODE_BIG_ENDIAN : 0), &handle) != CS_ERR_OK)
		return error_new("there is no disassembly, because Capstone does not know %s",
				 set.machine == EM_STARCORE ? "StarCore" : "this instruction set");
	if (arch == CS_ARCH_X86)
		cs.option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	cs_insn *insn = cs.allocate(handle);

	while (insn && cursor_left(&code)) {
		const uint8_t *bytes = code.data + code.at;
		size_t left = cursor_left(&code);
		uint64_t start = address + code.at, next = start;
		bool known = cs.next(handle, &bytes, &left, &next, insn);
		_cleanup_free_ char *text = known ? xasprintf("%-*s %s", *insn->op_str ? 7 : 0,
							      insn->mnemonic, insn->op_str) :
						    xstrdup("(unknown)");

		code.at += known ? insn->size : unknown_size(set, code);
		vec_push(ret, { start, address + code.at, arena_strdup(texts, text),
				known ? target_of(insn) : 0 });
	}
	cs.free(insn, 1);
	cs.close(&handle);
	return NULL;
}
#else
struct error *disassemble(struct instruction_set set _unused_, struct cursor code _unused_,
			  uint64_t address _unused_, struct arena *texts _unused_,
			  instruction_list *ret _unused_)
{
	return error_remedy(
		error_new(
			"there is no disassembly, because this ovprof was built without Capstone"),
		"Install libcapstone-dev and build it again.");
}
#endif
