// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stands in for perf's own driver in a guest with no PMU. It counts nothing, but reserves the
 * counters as that driver does: all of them, with the first event, at the addresses that it uses.
 */
#include <asm/nmi.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#define NR_COUNTERS 2

/* Of performance monitoring. Change it only while there is no event. */
static unsigned int version = 2;
module_param(version, uint, 0644);

static DEFINE_MUTEX(lock);
static unsigned int nr_events;

static unsigned int event_select(unsigned int counter)
{
	return version < 6 ? 0x186 + counter : 0x1901 + 4 * counter;
}

static void release(unsigned int count)
{
	while (count--)
		release_evntsel_nmi(event_select(count));
}

static int reserve(void)
{
	for (unsigned int i = 0; i < NR_COUNTERS; i++) {
		if (!reserve_evntsel_nmi(event_select(i))) {
			release(i);
			return -EBUSY;
		}
	}
	return 0;
}

static void destroy_event(struct perf_event *event)
{
	mutex_lock(&lock);
	if (!--nr_events)
		release(NR_COUNTERS);
	mutex_unlock(&lock);
}

static int init_event(struct perf_event *event)
{
	int err;

	if (event->attr.type != PERF_TYPE_RAW)
		return -ENOENT;
	mutex_lock(&lock);
	err = nr_events ? 0 : reserve();
	nr_events += !err;
	mutex_unlock(&lock);
	event->destroy = err ? NULL : destroy_event;
	return err;
}

static int add_event(struct perf_event *event, int flags)
{
	return 0;
}

static void change_event(struct perf_event *event, int flags)
{
}

static void read_event(struct perf_event *event)
{
}

static struct pmu pmu = {
	.module = THIS_MODULE,
	.event_init = init_event,
	.add = add_event,
	.del = change_event,
	.start = change_event,
	.stop = change_event,
	.read = read_event,
};

static int __init perf_pmu_init(void)
{
	return perf_pmu_register(&pmu, "stand_in", PERF_TYPE_RAW);
}
module_init(perf_pmu_init);

MODULE_DESCRIPTION("Reserves counters as perf does, for ovprof's tests");
MODULE_LICENSE("GPL");
