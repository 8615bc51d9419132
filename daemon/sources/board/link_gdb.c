// SPDX-License-Identifier: GPL-2.0-or-later
/* A link over GDB's remote protocol, to a JTAG probe or a simulator. */
#include "daemon/sources/board/link_gdb.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "daemon/sources/board/gdb_remote.h"

#define USUAL_PACKET_SIZE 400
#define COMMAND_OVERHEAD 32
#define STOP_DELAY_US 200000

/* The protocol's own numbers. */
enum {
	GDB_SIGNAL_NONE = 0,
	GDB_SIGNAL_INT = 2,
	GDB_SIGNAL_TRAP = 5,
	GDB_SIGNAL_STOP = 17,
};

/* A Cortex-M's Debug Fault Status Register has a bit for each cause of a halt. */
#define DFSR 0xe000ed30
#define DFSR_BREAKPOINT_WATCHPOINT_OR_FAULT 0xe
#define THUMB_BKPT 0xbe
#define SEMIHOSTING_BKPT 0xab

enum core_state {
	CORE_RUNNING,
	CORE_HELD,    /* we have halted it, or have asked for that */
	CORE_STOPPED, /* for another cause */
};

struct gdb {
	struct link link;
	struct gdb_remote remote;
	size_t chunk; /* the bytes of memory that fit in a packet */
	bool is_openocd, offers_non_stop, is_non_stop;
	bool interrupts_with_sigint; /* it has been seen to; some servers say SIGTRAP */

	enum core_state state;
	int64_t halted_at;
	/* These are about the present halt. */
	bool is_verified, has_registers;
	uint64_t registers[MAX_REGISTERS];
	uint32_t old_dfsr; /* the bits that an earlier debugger has left */

	pid_t guard;
	int guard_pipe;
	volatile enum core_state *guarded_state; /* shared with the guard */
};

static struct gdb *gdb_of(struct link *link)
{
	return container_of(link, struct gdb, link);
}

static void set_state(struct gdb *g, enum core_state state)
{
	g->state = state;
	if (g->guarded_state)
		*g->guarded_state = state;
}

static const char *reply_of(struct gdb *g)
{
	return buffer_string(&g->remote.reply);
}

static struct error *stopped(struct gdb *g, const char *how)
{
	set_state(g, CORE_STOPPED);
	return error_remedy(error_new("the core has stopped %s, and ovprof has not resumed it",
				      how),
			    "Look at it with a debugger, or reset it.");
}

/* Returns -1 if @reply is not that of a stop which can be resumed. */
static int signal_of(const char *reply)
{
	uint8_t number = 0;

	return (*reply == 'S' || *reply == 'T') && gdb_decode_hex(reply + 1, &number, 1) ? number :
											   -1;
}

static bool is_from_interrupt(const struct gdb *g, int number)
{
	return number == GDB_SIGNAL_INT || number == GDB_SIGNAL_STOP || number == GDB_SIGNAL_NONE ||
	       (number == GDB_SIGNAL_TRAP && !g->interrupts_with_sigint);
}

static struct error *stopped_with(struct gdb *g, const char *reply)
{
	int number = signal_of(reply);
	_cleanup_free_ char *how = xasprintf("by itself, with signal %d", number);

	if (number >= 0 || *reply == 'F')
		return stopped(g, number == GDB_SIGNAL_TRAP ? "at a breakpoint or a fault" :
				  number < 0		    ? "for a semihosting call" :
							      how);
	set_state(g, CORE_STOPPED);
	return gdb_remote_lost(&g->remote, "its program has ended");
}

static struct error *check_no_stray_stop(struct gdb *g)
{
	return g->remote.stray_stop.len ? stopped_with(g, buffer_string(&g->remote.stray_stop)) :
					  NULL;
}

/* Runs a monitor command, and sets *@ret to whether its output has @expected in it. */
static struct error *monitor_says(struct gdb *g, const char *command, const char *expected,
				  bool *ret)
{
	_cleanup_vec_ buffer packet = {};

	buffer_puts(&packet, "qRcmd,");
	while (*command)
		buffer_printf(&packet, "%02x", *command++);
	TRY(gdb_remote_ask(&g->remote, buffer_string(&packet)));
	size_t len = g->remote.console.len / 2;
	_cleanup_free_ char *text = xcalloc(len + 1, 1);

	*ret = gdb_decode_hex(buffer_string(&g->remote.console), (uint8_t *)text, len) &&
	       strstr(text, expected);
	return NULL;
}

/* OpenOCD answers a read that has failed with zeros. Its own command for reading does not. */
static struct error *confirm_zeros(struct gdb *g, uint32_t address, const uint8_t *data, size_t len)
{
	if (!g->is_openocd || *data || memcmp(data, data + 1, len - 1) != 0)
		return NULL;
	bool is_words = (address | len) % 4 == 0, readable = false;
	uint32_t first = address, last = address + len - (is_words ? 4 : 1);

	for (uint32_t at = first;; at = last) {
		_cleanup_free_ char *command = xasprintf("md%c 0x%08x", is_words ? 'w' : 'b', at),
				    *line = xasprintf("0x%08x: ", at);

		TRY(monitor_says(g, command, line, &readable));
		if (!readable || at == last)
			return readable ? NULL : link_out_of_reach(&g->link, at);
	}
}

static struct error *gdb_read(struct link *link, uint32_t address, void *data, size_t len)
{
	struct gdb *g = gdb_of(link);

	for (size_t done = 0; done < len;) {
		size_t wanted = MIN(len - done, g->chunk);
		_cleanup_free_ char *text = xasprintf("m%zx,%zx", address + done, wanted);
		uint8_t *to = (uint8_t *)data + done;

		TRY(gdb_remote_ask(&g->remote, text) ?: check_no_stray_stop(g));
		size_t got = g->remote.reply.len / 2;

		/* An error is an E and two digits. An answer may be shorter than was asked for. */
		if (!got || g->remote.reply.len % 2 || got > wanted ||
		    !gdb_decode_hex(reply_of(g), to, got))
			return link_out_of_reach(link, address + done);
		TRY(confirm_zeros(g, address + done, to, got));
		done += got;
	}
	return NULL;
}

static struct error *gdb_write(struct link *link, uint32_t address, const void *data, size_t len)
{
	struct gdb *g = gdb_of(link);

	for (size_t done = 0; done < len;) {
		size_t end = MIN(len, done + g->chunk);
		_cleanup_vec_ buffer text = {};

		buffer_printf(&text, "M%zx,%zx:", address + done, end - done);
		while (done < end)
			buffer_printf(&text, "%02x", ((const uint8_t *)data)[done++]);
		TRY(gdb_remote_ask(&g->remote, buffer_string(&text)));
		if (!streq(reply_of(g), "OK"))
			return link_out_of_reach(link, address);
	}
	return NULL;
}

static uint32_t word_from(const struct link *link, const uint8_t bytes[4])
{
	struct cursor c = cursor_over(bytes, sizeof(uint32_t));

	c.big_endian = link->arch->firmware->big_endian;
	return cursor_u32(&c);
}

struct error *gdb_link_read_word(struct link *link, uint32_t address, uint32_t *ret)
{
	uint8_t bytes[sizeof(*ret)] = {};
	struct error *err = gdb_read(link, address, bytes, sizeof(bytes));

	*ret = word_from(link, bytes);
	return err;
}

static struct error *fetch_registers(struct gdb *g)
{
	const struct arch *arch = g->link.arch;
	uint64_t any = 0;

	if (g->has_registers)
		return NULL;
	TRY(gdb_remote_ask(&g->remote, "g"));
	for (size_t i = 0; i < arch->nr_registers; i++) {
		size_t word = i == arch->pc		 ? arch->firmware->gdb_pc :
			      i == arch->return_register ? arch->firmware->gdb_link :
							   i;
		uint8_t bytes[sizeof(uint32_t)];

		if (2 * sizeof(bytes) * word > g->remote.reply.len ||
		    !gdb_decode_hex(reply_of(g) + 2 * sizeof(bytes) * word, bytes, sizeof(bytes)))
			return error_remedy(
				error_new("%s does not give the registers of the firmware's core",
					  g->link.name),
				"Check that the server is set up for that core.");
		any |= g->registers[i] = word_from(&g->link, bytes);
	}
	/* That is OpenOCD's answer if it cannot read them. */
	if (!any)
		return error_remedy(error_new("all of the core's registers read as 0"),
				    "The target is in reset, or the probe has lost it.");
	g->has_registers = true;
	return NULL;
}

struct error *gdb_link_read_registers(struct link *link, uint64_t ret[MAX_REGISTERS])
{
	struct gdb *g = gdb_of(link);

	TRY(fetch_registers(g));
	memcpy(ret, g->registers, sizeof(g->registers));
	return NULL;
}

/*
 * A probe notices a stop only when it next polls the core. If our interrupt comes first, it reports
 * that as the cause. So a Cortex-M is asked itself.
 */
static struct error *verify_halt(struct gdb *g)
{
	uint8_t code[2] = {};
	uint32_t dfsr = 0;

	if (g->is_verified || g->link.arch != &arch_cortex_m)
		return NULL;
	TRY(fetch_registers(g));
	uint64_t pc = g->registers[arch_cortex_m.pc];
	_cleanup_free_ char *where = xasprintf("at a breakpoint or a fault, at %#x", (uint32_t)pc);
	bool at_bkpt = elf_read(g->link.firmware, pc, code, sizeof(code)) && code[1] == THUMB_BKPT;

	/* OpenOCD clears the register before anyone can read it. */
	if (!g->is_openocd)
		TRY(link_ignore_out_of_reach(gdb_link_read_word(&g->link, DFSR, &dfsr)));
	uint32_t new_causes = dfsr & ~g->old_dfsr & DFSR_BREAKPOINT_WATCHPOINT_OR_FAULT;

	g->old_dfsr &= dfsr;
	if (at_bkpt && code[0] == SEMIHOSTING_BKPT)
		g->old_dfsr = UINT32_MAX;
	else if (at_bkpt || new_causes)
		return stopped(g, where);
	g->is_verified = true;
	return NULL;
}

static void begin_halt(struct gdb *g)
{
	set_state(g, CORE_HELD);
	g->halted_at = monotonic_now();
	g->is_verified = g->has_registers = false;
	g->link.halts++;
}

static struct error *halt(struct gdb *g)
{
	struct gdb_remote *remote = &g->remote;

	TRY(gdb_remote_poll(remote));
	bool in_call = *buffer_string(&remote->stray_stop) == 'F';

	if (in_call)
		remote->stray_stop.len = 0;
	TRY(check_no_stray_stop(g));
	set_state(g, CORE_HELD);
	if (!in_call)
		TRY(gdb_remote_interrupt(remote) ?: gdb_remote_receive(remote));
	/* A semihosting call is told that it was interrupted. */
	if (in_call || *reply_of(g) == 'F')
		TRY(gdb_remote_send(remote, "F-1,4,C") ?: gdb_remote_receive(remote));
	int number = signal_of(reply_of(g));

	if (!is_from_interrupt(g, number))
		return stopped_with(g, reply_of(g));
	g->interrupts_with_sigint |= number == GDB_SIGNAL_INT;
	begin_halt(g);
	return NULL;
}

static struct error *resume(struct gdb *g)
{
	set_state(g, CORE_RUNNING);
	g->link.halted_time += monotonic_now() - g->halted_at;
	return g->is_non_stop ? gdb_remote_ask(&g->remote, "vCont;c") :
				gdb_remote_send(&g->remote, "c");
}

static struct error *gdb_hold(struct link *link, bool held)
{
	struct gdb *g = gdb_of(link);

	if (g->remote.broken)
		return gdb_remote_lost(&g->remote, "it failed earlier");
	if (g->state == CORE_STOPPED)
		return stopped(g, "by itself");
	if (held && g->state == CORE_RUNNING)
		TRY(halt(g));
	return held ? verify_halt(g) : g->state == CORE_HELD ? resume(g) : NULL;
}

bool gdb_link_reads_while_running(struct link *link)
{
	return gdb_of(link)->is_openocd || gdb_of(link)->offers_non_stop;
}

/*
 * After a plain continue, pyOCD takes no command until the core stops, and before version 0.40 it
 * does not notice that the client has gone. In non-stop mode it does both.
 */
struct error *gdb_link_release_for_good(struct link *link)
{
	struct gdb *g = gdb_of(link);

	if (g->offers_non_stop) {
		TRY(gdb_remote_ask(&g->remote, "QNonStop:1"));
		g->is_non_stop = streq(reply_of(g), "OK");
	}
	return gdb_hold(link, false);
}

static struct error *gdb_open(const char *where, struct link **ret)
{
	struct gdb *g = new0(struct gdb);
	struct gdb_remote *remote = &g->remote;

	*ret = &g->link;
	g->old_dfsr = UINT32_MAX;
	TRY(gdb_remote_init(remote, where));
	/* pyOCD needs the colon. */
	TRY(gdb_remote_ask(remote, "qSupported:swbreak+"));
	const char *offer = strstr(reply_of(g), "PacketSize=");
	uint64_t size = offer ? strtoull(strchr(offer, '=') + 1, NULL, 16) : USUAL_PACKET_SIZE;

	g->chunk = (MIN(MAX(size, 2 * COMMAND_OVERHEAD), GDB_MAX_PACKET_SIZE) - COMMAND_OVERHEAD) /
		   8 * 4;
	g->offers_non_stop = strstr(reply_of(g), "QNonStop+");
	TRY(monitor_says(g, "version", "Open On-Chip Debugger", &g->is_openocd));
	g->interrupts_with_sigint = g->is_openocd;

	/* A server halts the core as a client connects. All but OpenOCD may call that a SIGTRAP. */
	TRY(gdb_remote_send(remote, "?") ?: gdb_remote_receive(remote));
	int number = signal_of(reply_of(g));

	remote->stray_stop.len = 0;
	if (!is_from_interrupt(g, number))
		return stopped_with(g, reply_of(g));
	begin_halt(g);
	return NULL;
}

/* The pipe closes when the parent ends. The child keeps no other file of the parent's open. */
static _Noreturn void run_guard(struct gdb *g, int pipe_fd)
{
	int low = MIN(pipe_fd, g->remote.fd), high = MAX(pipe_fd, g->remote.fd);
	char ignored;

	setsid();
	close(g->guard_pipe);
	for (int fd = 0; fd < high; fd++) {
		if (fd != low)
			close(fd);
	}
	syscall(SYS_close_range, high + 1, UINT32_MAX, 0);
	while (read(pipe_fd, &ignored, 1) < 0) {
	}
	if (*g->guarded_state == CORE_HELD) {
		/* The server may still be halting the core. */
		usleep(STOP_DELAY_US);
		gdb_remote_continue_blindly(g->remote.fd);
	}
	_exit(0);
}

struct error *gdb_link_guard(struct link *link)
{
	struct gdb *g = gdb_of(link);
	void *shared = mmap(NULL, sizeof(g->state), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ends[2];

	if (shared == MAP_FAILED)
		out_of_memory();
	g->guarded_state = shared;
	set_state(g, g->state);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno("cannot create a pipe");
	_cleanup_close_ int read_end = ends[0];

	g->guard_pipe = ends[1];
	g->guard = fork();
	if (!g->guard)
		run_guard(g, read_end);
	return g->guard < 0 ? error_errno("cannot start a process") : NULL;
}

/* Some servers leave the core halted after a detach, so this resumes it and closes the connection.
 */
static void gdb_close(struct link *link)
{
	struct gdb *g = gdb_of(link);

	if (g->state == CORE_RUNNING && link->halts && g->offers_non_stop && !g->is_non_stop)
		error_destroy(gdb_hold(link, true));
	if (g->state == CORE_HELD && !g->remote.broken)
		error_destroy(gdb_link_release_for_good(link));
	if (g->state == CORE_HELD)
		gdb_remote_continue_blindly(g->remote.fd);
	set_state(g, CORE_RUNNING);
	if (g->guard > 0) {
		kill(g->guard, SIGKILL);
		waitpid(g->guard, NULL, 0);
	}
	if (g->guard)
		close(g->guard_pipe);
	if (g->guarded_state)
		munmap((void *)g->guarded_state, sizeof(g->state));
	gdb_remote_deinit(&g->remote);
	free(g);
}

const struct link_type gdb_link = {
	"gdb", true, gdb_open, gdb_close, gdb_hold, gdb_read, gdb_write
};
