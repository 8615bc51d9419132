// SPDX-License-Identifier: GPL-2.0-or-later
/* Gives /dev/ovprof bad arguments, and scribbles on a ring. Prints each answer that is wrong. */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../kmod/linux/abi.h"
#include "spin.h"

#define PAGE 4096

static const struct ovprof_arm good = {
	.version = OVPROF_ABI_VERSION,
	.flags = OVPROF_ARM_STACKS,
	.ring_size = PAGE,
	.nr_events = 1,
	.cpus = { 3 },
	.events = { { PERF_TYPE_SOFTWARE, OVPROF_EVENT_USER | OVPROF_EVENT_KERNEL,
		      .period = 1000003 } },
};

static int fd, wrong;

static void expect(int line, long result, int errnum)
{
	int got = result < 0 ? errno : 0;

	if (got != errnum)
		printf("line %d: %s, not %s\n", line, strerror(got), strerror(errnum));
	wrong += got != errnum;
}

#define EXPECT(call, errnum) expect(__LINE__, (long)(call), errnum)
#define EXPECT_ARM(change, errnum)                           \
	do {                                                 \
		struct ovprof_arm arm = good;                \
		change;                                      \
		EXPECT(ioctl(fd, OVPROF_ARM, &arm), errnum); \
	} while (0)

static void *map(size_t length, off_t offset)
{
	return mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
}

static void before_arming(void)
{
	EXPECT(open(OVPROF_DEVICE, O_RDWR), EBUSY);
	EXPECT(ioctl(fd, _IO(OVPROF_IOCTL_TYPE, 0)), ENOTTY);
	EXPECT(ioctl(fd, OVPROF_START), EINVAL);
	EXPECT(ioctl(fd, OVPROF_ARM, NULL), EFAULT);
	EXPECT(ioctl(fd, OVPROF_GET_INFO, NULL), EFAULT);
	EXPECT(map(2 * PAGE, 0), EINVAL);
	EXPECT_ARM(arm.version = OVPROF_ABI_VERSION - 1, EPROTO);
	EXPECT_ARM(arm.backend = 9, EINVAL);
	EXPECT_ARM(arm.flags = 2, EINVAL);
	EXPECT_ARM(arm.ring_size = 3 * PAGE, EINVAL);
	EXPECT_ARM(arm.ring_size = 1u << 31, EINVAL);
	EXPECT_ARM(arm.nr_events = 0, EINVAL);
	EXPECT_ARM(arm.nr_events = OVPROF_MAX_EVENTS + 1, EINVAL);
	EXPECT_ARM(arm.cpus[0] = 0, EINVAL);
	EXPECT_ARM(arm.cpus[63] = 1, EINVAL);
	EXPECT_ARM(arm.events[0].period = 0, EINVAL);
	EXPECT_ARM(arm.events[0].period = UINT64_MAX, EINVAL);
	EXPECT_ARM(arm.events[0].flags = 0, EINVAL);
	EXPECT_ARM(arm.events[0].type = PERF_TYPE_MAX, EOPNOTSUPP);
	EXPECT_ARM(arm.events[0].config = PERF_COUNT_SW_BPF_OUTPUT, EOPNOTSUPP);
	EXPECT_ARM(arm.backend = OVPROF_BACKEND_INTEL, ENODEV);
}

int main(void)
{
	struct ovprof_count count = {};

	fd = open(OVPROF_DEVICE, O_RDWR);
	before_arming();
	EXPECT_ARM((void)0, 0);
	EXPECT_ARM((void)0, EALREADY);
	EXPECT(map(3 * PAGE, 0), EINVAL);
	EXPECT(map(2 * PAGE, PAGE), EINVAL);
	EXPECT(map(2 * PAGE, 4 * PAGE), EINVAL);
	void *rings[] = { map(2 * PAGE, 0), map(2 * PAGE, 2 * PAGE) };

	EXPECT(ioctl(fd, OVPROF_START), 0);
	EXPECT(ioctl(fd, OVPROF_GET_COUNT, &count), EINVAL);
	FOR_MS(500)
		memset(rings[round_ % 2], (int)(round_ / 2), 2 * PAGE);
	EXPECT(ioctl(fd, OVPROF_STOP), 0);
	EXPECT(ioctl(fd, OVPROF_GET_COUNT, &count), 0);
	EXPECT(ioctl(fd, OVPROF_GET_COUNT, &(struct ovprof_count){ .event = 1 }), EINVAL);
	return wrong || !count.value;
}
