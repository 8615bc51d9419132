// SPDX-License-Identifier: GPL-2.0-or-later
#include "config.h"

#ifdef HAVE_XEN
#include "daemon/sources/xen/pause.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* A pause that the child sees at two checks in a row has lasted too long. */
#define CHECK_INTERVAL_MS 250

static uint16_t domain_of(uint64_t pause)
{
	return (uint16_t)pause;
}

/* It leaves our session and takes another name, so that Ctrl-Z and killall do not reach it. */
static _Noreturn void watch(_Atomic uint64_t *current, int lifeline)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "xen-unpause");
	dup2(lifeline, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	xc_interface *control = xc_interface_open(NULL, NULL, 0);

	if (!control)
		_exit(1);
	for (uint64_t before = 0;;) {
		bool is_alone =
			poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, CHECK_INTERVAL_MS) > 0;
		uint64_t now = *current;

		if (now && (is_alone || now == before) &&
		    xc_domain_unpause(control, domain_of(now)) == 0)
			atomic_compare_exchange_strong(current, &now, 0);
		if (is_alone)
			_exit(0);
		before = now;
	}
}

struct error *xen_pause_init(struct xen_pause *pause, xc_interface *control)
{
	void *shared = mmap(NULL, sizeof(*pause->current), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ends[2] = { -1, -1 };

	if (shared == MAP_FAILED)
		out_of_memory();
	pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

	if (child == 0)
		watch(shared, ends[0]);
	struct error *err =
		child < 0 ? error_errno("cannot start a process to watch over paused guests") :
			    NULL;

	*pause = (struct xen_pause){ control, shared, 0, child, ends[1] };
	closep(&ends[0]);
	if (err)
		xen_pause_deinit(pause);
	return err;
}

void xen_pause_deinit(struct xen_pause *pause)
{
	closep(&pause->lifeline);
	if (pause->child > 0)
		waitpid(pause->child, NULL, 0);
	munmap(pause->current, sizeof(*pause->current));
}

bool xen_pause_begin(struct xen_pause *pause, int32_t domain)
{
	/* The pipe has an error once the child is gone. */
	if (poll(&(struct pollfd){ pause->lifeline, 0, 0 }, 1, 0) != 0)
		return false;
	*pause->current = ++pause->count << 16 | domain;
	if (xc_domain_pause(pause->control, domain) == 0)
		return true;
	*pause->current = 0;
	return false;
}

bool xen_pause_end(struct xen_pause *pause)
{
	uint64_t current = *pause->current;

	if (current)
		xc_domain_unpause(pause->control, domain_of(current));
	return atomic_exchange(pause->current, 0);
}
#endif
