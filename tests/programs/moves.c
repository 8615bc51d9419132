// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Code that is not where its file was mapped, or no longer what its file holds.
 *
 *   moves copy|copy-and-move|alter [PAUSE-MS]  puts a copy of its own code in anonymous memory
 *   moves reuse LIBRARY                        moves generated code to where LIBRARY was
 *   moves overwrite LIBRARY COMMAND            runs LIBRARY before and after COMMAND
 *   moves replace LIBRARY OTHER                stops its parent, and loads OTHER in LIBRARY's place
 *   moves many LIBRARY...                      loads and runs them all
 *   moves embedded FILE OFFSET ENTRY           maps the library that starts at OFFSET in FILE
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#define PAGE 4096
#define MS 250
#define EXECUTABLE (PROT_READ | PROT_EXEC)
#define OWN_PAGE KEEP __attribute__((section("own_page")))

typedef void enter_fn(long ms);

static OWN_PAGE __attribute__((aligned(PAGE))) void hot(long ms)
{
	SPIN_MS(ms);
}

static OWN_PAGE void mid(long ms)
{
	hot(ms);
}

__asm__(".pushsection own_page, \"ax\"\n.balign 4096\n.popsection");

static char *new_page(void *at)
{
	return mmap(at, PAGE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
}

static void move_page(void *from, void *to)
{
	if (mprotect(from, PAGE, EXECUTABLE) ||
	    mremap(from, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, to) != to)
		abort();
}

static KEEP void run_copy(const char *mode, long pause_ms)
{
	char *code = (char *)hot, *copy = memcpy(new_page(NULL), code, PAGE);

	copy[PAGE - 1] ^= strcmp(mode, "alter") == 0 ? 1 : 0;
	if (strcmp(mode, "copy-and-move") == 0)
		move_page(copy, code);
	else
		mprotect(memcpy(new_page(code), copy, PAGE), PAGE, EXECUTABLE);
	write(STDOUT_FILENO, "copied\n", 7);
	usleep(pause_ms * 1000);
	mid(MS);
	/* The recorder has to look at the copy. */
	usleep(300000);
}

static KEEP void reuse(void *library, char *enter)
{
	/* dec %rdi; jnz; ret */
	static const unsigned char loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
	size_t within = (uintptr_t)enter % PAGE;
	char *page = new_page(NULL);

	memcpy(page + within, loop, sizeof(loop));
	dlclose(library);
	move_page(page, enter - within);
	FOR_MS(MS)
		((enter_fn *)enter)(1000003);
	usleep(300000);
}

static KEEP void replace(void *library, enter_fn *enter, const char *other)
{
	kill(getppid(), SIGSTOP);
	enter(MS);
	dlclose(library);
	enter = dlsym(dlopen(other, RTLD_NOW), "enter");
	kill(getppid(), SIGCONT);
	usleep(200000);
	enter(MS);
	mid(MS);
}

KEEP int main(int argc, char **argv)
{
	if (strcmp(argv[1], "embedded") == 0) {
		char *base = mmap(NULL, 4L * PAGE, EXECUTABLE, MAP_PRIVATE, open(argv[2], O_RDONLY),
				  argument(argc, argv, 3, 0));

		FOR_MS(MS)
			((enter_fn *)(base + argument(argc, argv, 4, 0)))(1000003);
		return 0;
	}
	if (strcmp(argv[1], "many") == 0) {
		for (int i = 2; i < argc; i++)
			((enter_fn *)dlsym(dlopen(argv[i], RTLD_NOW), "enter"))(8);
		return 0;
	}
	void *library = argc > 2 ? dlopen(argv[2], RTLD_NOW) : NULL;
	enter_fn *enter = library ? dlsym(library, "enter") : NULL;

	if (!enter) {
		run_copy(argv[1], argument(argc, argv, 2, 0));
	} else if (strcmp(argv[1], "reuse") == 0) {
		reuse(library, (char *)enter);
	} else if (strcmp(argv[1], "replace") == 0) {
		replace(library, enter, argv[3]);
	} else {
		enter(MS);
		usleep(600000);
		if (system(argv[3])) /* NOLINT(cert-env33-c) */
			return 1;
		enter(MS);
	}
	return 0;
}
