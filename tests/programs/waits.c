// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Waits in known ways. Usage: waits MODE MS
 *
 * mix      spins, sleeps once, sleeps often, waits for a lock and calls fsync, for MS each
 * share    two threads spin on one CPU
 * wake     one thread sleeps often and then has to wait for its CPU, on which another spins
 * udp      sends datagrams to itself, on the loopback interface
 * idle     sleeps under a deep stack
 * woken    sleeps until another thread has seen it off the CPU for MS
 * pipe     two threads pass a byte back and forth on one CPU, three times as often by one caller
 * rare     the same, with a sleep of 30 ms after each 2,000 round trips
 *
 * It prints "NAME NANOSECONDS" for what it has measured itself.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

#define MS 1000000L

static long length;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];

static long now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000 * MS + t.tv_nsec;
}

#define FOR_NS(ns) for (long end = now() + (ns); now() < end;)
#define MEASURE(function)                                  \
	do {                                               \
		long start = now();                        \
		function();                                \
		printf(#function " %ld\n", now() - start); \
	} while (0)

static KEEP void spin(void)
{
	FOR_NS(length)
		SPIN_ROUNDS(20011);
}

static KEEP void sleep_once(void)
{
	usleep(length / 1000);
}

static KEEP void sleep_often(void)
{
	FOR_NS(length)
		usleep(200);
}

static void *hold_lock(void *unused)
{
	pthread_setname_np(pthread_self(), "holder");
	for (;;) {
		pthread_mutex_lock(&lock);
		usleep(40000);
		pthread_mutex_unlock(&lock);
		usleep(200);
	}
	return unused;
}

static KEEP void contend(void)
{
	FOR_NS(length) {
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
	}
}

static KEEP void flush(void)
{
	int fd = open("flushed", O_WRONLY | O_CREAT, 0600);

	FOR_NS(length) {
		if (write(fd, "x", 1) < 0 || fsync(fd) < 0)
			exit(1);
	}
}

struct schedstat {
	long running, runnable;
};

/* These count from the fork, so they include the programs that ran before an exec. */
static struct schedstat read_schedstat(void)
{
	char text[128] = "", *rest;

	if (read(open("/proc/thread-self/schedstat", O_RDONLY), text, sizeof(text) - 1) <= 0)
		return (struct schedstat){};
	long running = strtol(text, &rest, 10);

	return (struct schedstat){ running, strtol(rest, NULL, 10) };
}

static void print_schedstat(const char *name, struct schedstat since)
{
	struct schedstat all = read_schedstat();

	printf("%s_running %ld\n%s_runnable %ld\n", name, all.running - since.running, name,
	       all.runnable - since.runnable);
}

static void *spinner(void *unused)
{
	pthread_setname_np(pthread_self(), "spinner");
	spin();
	print_schedstat("spinner", (struct schedstat){});
	return unused;
}

/* With this policy, a thread that is woken does not preempt another. */
static void *sleeper(void *unused)
{
	pthread_setname_np(pthread_self(), "sleeper");
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
	FOR_NS(length) {
		usleep(2000);
		SPIN_ROUNDS(300007);
	}
	print_schedstat("sleeper", (struct schedstat){});
	return unused;
}

static KEEP void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		sleep_once();
}

/* The kernel names a thread's system call only once that thread is off the CPU. */
static void *waker(void *unused)
{
	int fd = open("/proc/self/syscall", O_RDONLY);
	char text[16] = "";

	pthread_setname_np(pthread_self(), "waker");
	do {
		if (pread(fd, text, sizeof(text) - 1, 0) <= 0)
			exit(1);
	} while (strncmp(text, "running", 7) == 0 || strtol(text, NULL, 10) != SYS_read);
	usleep(length / 1000);
	if (write(there[1], "x", 1) != 1)
		exit(1);
	return unused;
}

/* A timer starts before its thread leaves the CPU, so usleep() can sleep for less than it asks. */
static KEEP void sleep_until_woken(void)
{
	pthread_t thread;
	char byte;

	if (pipe(there) < 0 || pthread_create(&thread, NULL, waker, NULL) ||
	    read(there[0], &byte, 1) != 1)
		exit(1);
}

static KEEP void send_datagrams(void)
{
	struct sockaddr_in to = { AF_INET, htons(9), { htonl(INADDR_LOOPBACK) }, {} };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	FOR_NS(length) {
		if (sendto(fd, "x", 1, 0, (struct sockaddr *)&to, sizeof(to)) < 0)
			exit(1);
	}
}

static void *echo(void *unused)
{
	pthread_setname_np(pthread_self(), "echo");
	for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
		;
	return unused;
}

static KEEP void round_trip(void)
{
	char byte = 0;

	if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		exit(1);
}

/* These two have frames of one size, so only a stack tells their waits apart. */
static KEEP void heavy(void)
{
	round_trip();
}

static KEEP void light(void)
{
	round_trip();
}

static KEEP void pause_briefly(void)
{
	usleep(30000);
}

static void pass_bytes(int pauses)
{
	long trips = 0, paused = 0, start = now();
	pthread_t thread;

	if (pipe(there) < 0 || pipe(back) < 0 || pthread_create(&thread, NULL, echo, NULL))
		exit(1);
	FOR_NS(length) {
		for (int i = 0; i < 2000; i++, trips++)
			(i % 4 ? heavy : light)();
		paused -= now();
		if (pauses)
			pause_briefly();
		paused += now();
	}
	printf("pause_briefly %ld\nswitch %ld\n", paused,
	       (now() - start - paused) / (trips ?: 1) / 2);
}

static void run_on_one_cpu(void *(*first)(void *), void *(*second)(void *))
{
	pthread_t threads[2];
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) < 0 || !first ||
	    pthread_create(&threads[0], NULL, first, NULL) ||
	    pthread_create(&threads[1], NULL, second, NULL))
		return;
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
}

int main(int argc, char **argv)
{
	long start = now();
	pthread_t holder;

	length = argument(argc, argv, 2, 500) * MS;
	if (strcmp(argv[1], "mix") == 0) {
		/* A page fault can block, in any phase. */
		if (mlockall(MCL_CURRENT) < 0)
			perror("mlockall");
		MEASURE(spin);
		MEASURE(sleep_once);
		MEASURE(sleep_often);
		MEASURE(flush);
		pthread_create(&holder, NULL, hold_lock, NULL);
		MEASURE(contend);
	} else if (strcmp(argv[1], "udp") == 0) {
		send_datagrams();
	} else if (strcmp(argv[1], "idle") == 0) {
		descend(3);
	} else if (strcmp(argv[1], "woken") == 0) {
		MEASURE(sleep_until_woken);
	} else if (strcmp(argv[1], "share") == 0 || strcmp(argv[1], "wake") == 0) {
		run_on_one_cpu(spinner, strcmp(argv[1], "wake") == 0 ? sleeper : spinner);
	} else {
		struct schedstat before = read_schedstat();

		run_on_one_cpu(NULL, NULL);
		pass_bytes(strcmp(argv[1], "rare") == 0);
		print_schedstat("main", before);
	}
	printf("main %ld\n", now() - start);
	return 0;
}
