// SPDX-License-Identifier: GPL-2.0-or-later
/* Implements /dev/ovprof: manages the session from open to close, and handles CPU hotplug. */
#include <linux/cpu.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/pid_namespace.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "session.h"

#define EVENT_FLAGS \
	(OVPROF_EVENT_USER | OVPROF_EVENT_KERNEL | OVPROF_EVENT_FREQUENCY | OVPROF_EVENT_VARIED)

/*
 * Protects the three variables below. Hotplug callbacks must not take this lock, because arming
 * takes the hotplug lock while holding it.
 */
static DEFINE_MUTEX(lock);
static bool is_open;
static struct session *session; /* set from OVPROF_ARM until the file is closed */
static bool stopped;

static struct cpumask went_down;
static enum cpuhp_state hotplug_state;

#define for_each_session_cpu(cpu, s)                     \
	for (unsigned int n_ = 0; n_ < nr_cpu_ids; n_++) \
		for (struct session_cpu *cpu = (s)->cpus[n_]; cpu; cpu = NULL)

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible(&container_of(work, struct session_cpu, wakeup)->session->readers);
}

static void disarm_cpu(struct session_cpu *cpu)
{
	if (!cpu->armed)
		return;
	cpu->session->backend->disarm(cpu);
	cpu->armed = false;
	settle_drops(cpu);
}

static int arm_cpu(struct session_cpu *cpu)
{
	const struct backend *backend = cpu->session->backend;
	int err;

	cpumask_clear_cpu(cpu->number, &went_down);
	err = backend->arm(cpu);
	cpu->armed = !err;
	return err || !cpu->session->running ? err : backend->start(cpu);
}

static void stop_session(struct session *s)
{
	for_each_session_cpu(cpu, s)
		disarm_cpu(cpu);
	s->running = false;
}

static void free_session(struct session *s)
{
	if (s->cpus) {
		for_each_session_cpu(cpu, s) {
			irq_work_sync(&cpu->wakeup);
			vfree(cpu->memory);
			kfree(cpu);
		}
	}
	kfree(s->cpus);
	put_pid_ns(s->pids);
	kfree(s);
}

static void end_session(struct session *s)
{
	stop_session(s);
	if (s->backend->detach)
		s->backend->detach(s);
	free_session(s);
}

static bool is_chosen(const struct ovprof_arm *request, unsigned int cpu)
{
	return cpu < OVPROF_MAX_CPUS && (request->cpus[cpu / 64] >> cpu % 64 & 1);
}

static int check_request(struct ovprof_arm *request)
{
	unsigned long nr_cpus = 0;

	request->failed_event = request->nr_events;
	if (request->version != OVPROF_ABI_VERSION)
		return -EPROTO;
	if (request->backend > OVPROF_BACKEND_INTEL || (request->flags & ~OVPROF_ARM_STACKS) ||
	    !request->nr_events || request->nr_events > OVPROF_MAX_EVENTS ||
	    !is_power_of_2(request->ring_size) || request->ring_size < PAGE_SIZE ||
	    request->ring_size > OVPROF_MAX_RING_SIZE ||
	    request->stack_size > OVPROF_MAX_STACK_SIZE ||
	    request->stack_size_if_end_unknown > request->stack_size)
		return -EINVAL;
	for (unsigned int cpu = 0; cpu < OVPROF_MAX_CPUS; cpu++) {
		if (is_chosen(request, cpu) && (cpu >= nr_cpu_ids || !cpu_possible(cpu)))
			return -EINVAL;
		nr_cpus += is_chosen(request, cpu);
	}
	for (unsigned int i = 0; i < request->nr_events; i++) {
		const struct ovprof_event *event = &request->events[i];

		if ((event->flags & ~EVENT_FLAGS) ||
		    !(event->flags & (OVPROF_EVENT_USER | OVPROF_EVENT_KERNEL)) || !event->period ||
		    event->reserved) {
			request->failed_event = i;
			return -EINVAL;
		}
	}
	if (nr_cpus * (request->ring_size >> PAGE_SHIFT) > totalram_pages() / 4)
		return -ENOMEM;
	return nr_cpus ? 0 : -EINVAL;
}

static int create_rings(struct session *s)
{
	s->cpus = kcalloc(nr_cpu_ids, sizeof(*s->cpus), GFP_KERNEL);
	if (!s->cpus)
		return -ENOMEM;
	for (unsigned int number = 0; number < nr_cpu_ids; number++) {
		struct session_cpu *cpu;

		if (!is_chosen(&s->request, number))
			continue;
		cpu = s->cpus[number] = kzalloc_node(sizeof(*cpu), GFP_KERNEL, cpu_to_node(number));
		if (!cpu)
			return -ENOMEM;
		cpu->session = s;
		cpu->number = number;
		init_irq_work(&cpu->wakeup, wake_readers);
		cpu->memory = vmalloc_user(PAGE_SIZE + s->request.ring_size);
		if (!cpu->memory)
			return -ENOMEM;
		ovprof_producer_init(&cpu->producer, cpu->memory, cpu->memory + PAGE_SIZE,
				     s->request.ring_size);
	}
	return 0;
}

static int attach_backend(struct session *s)
{
	if (s->request.backend == OVPROF_BACKEND_COUNTERS)
		s->backend = &counters_backend;
	else if (IS_ENABLED(CONFIG_X86))
		s->backend = &intel_backend;
	return s->backend ? s->backend->attach(s) : -ENODEV;
}

static long arm(struct ovprof_arm __user *argument)
{
	struct session *s = session ? NULL : kzalloc(sizeof(*s), GFP_KERNEL);
	bool attached;
	int err;

	if (!s)
		return session ? -EALREADY : -ENOMEM;
	s->pids = get_pid_ns(task_active_pid_ns(current));
	init_waitqueue_head(&s->readers);
	err = copy_from_user(&s->request, argument, sizeof(s->request)) ? -EFAULT : 0;
	err = err ?: check_request(&s->request) ?: create_rings(s) ?: attach_backend(s);
	attached = !err;
	if (attached) {
		for_each_session_cpu(cpu, s)
			err = err ?: cpu_online(cpu->number) ? arm_cpu(cpu) : 0;
	}
	if (!err) {
		/* Publish with a release, because mmap and poll read `session` without the lock. */
		smp_store_release(&session, s);
		stopped = false;
		return 0;
	}
	if (put_user(s->request.failed_event, &argument->failed_event))
		err = -EFAULT;
	(attached ? end_session : free_session)(s);
	return err;
}

static long start(void)
{
	if (!session || session->running || stopped)
		return -EINVAL;
	session->running = true;
	for_each_session_cpu(cpu, session) {
		int err = cpu->armed && cpu_online(cpu->number) ? session->backend->start(cpu) : 0;

		if (err)
			return err;
	}
	return 0;
}

static long stop(void)
{
	if (!session)
		return -EINVAL;
	stop_session(session);
	stopped = true;
	return 0;
}

static long get_info(struct ovprof_info __user *argument)
{
	struct ovprof_info info = { .version = OVPROF_ABI_VERSION,
				    .intel_status = INTEL_NOT_INTEL };

	if (IS_ENABLED(CONFIG_X86))
		info.intel_status = intel_backend_identify(&info.intel);
	return copy_to_user(argument, &info, sizeof(info)) ? -EFAULT : 0;
}

static long get_count(struct ovprof_count __user *argument)
{
	struct ovprof_count count;
	uint32_t event;

	if (get_user(event, &argument->event))
		return -EFAULT;
	if (!session || !stopped || event >= session->request.nr_events)
		return -EINVAL;
	count = session->counts[array_index_nospec(event, OVPROF_MAX_EVENTS)];
	count.event = event;
	count.missed_cpus = session->missed_cpus;
	return copy_to_user(argument, &count, sizeof(count)) ? -EFAULT : 0;
}

static long dispatch(unsigned int command, void __user *argument)
{
	switch (command) {
	case OVPROF_GET_INFO:
		return get_info(argument);
	case OVPROF_ARM:
		return arm(argument);
	case OVPROF_START:
		return start();
	case OVPROF_STOP:
		return stop();
	case OVPROF_GET_COUNT:
		return get_count(argument);
	default:
		return -ENOTTY;
	}
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	long result;

	mutex_lock(&lock);
	result = dispatch(command, (void __user *)argument);
	mutex_unlock(&lock);
	return result;
}

/* A mapping keeps the file open, so the rings are never freed while they are mapped. */
static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	const struct session *s = smp_load_acquire(&session);
	unsigned long pages = s ? 1 + (s->request.ring_size >> PAGE_SHIFT) : 1,
		      cpu = vma->vm_pgoff / pages;

	if (!s || vma->vm_pgoff % pages || vma_pages(vma) != pages || cpu >= nr_cpu_ids ||
	    !s->cpus[cpu] || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	return remap_vmalloc_range(vma, s->cpus[cpu]->memory, 0);
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct session *s = smp_load_acquire(&session);

	if (!s)
		return EPOLLERR;
	poll_wait(file, &s->readers, table);
	for_each_session_cpu(cpu, s) {
		if (ovprof_ring_used(&cpu->producer) >= cpu->producer.size / 4)
			return EPOLLIN | EPOLLRDNORM;
	}
	return 0;
}

static int device_open(struct inode *inode, struct file *file)
{
	int err;

	if (!perfmon_capable())
		return -EPERM;
	mutex_lock(&lock);
	err = is_open ? -EBUSY : 0;
	is_open = true;
	mutex_unlock(&lock);
	return err;
}

static int device_release(struct inode *inode, struct file *file)
{
	mutex_lock(&lock);
	if (session)
		end_session(session);
	session = NULL;
	is_open = false;
	mutex_unlock(&lock);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
	.poll = device_poll,
};

static struct miscdevice device = { .minor = MISC_DYNAMIC_MINOR,
				    .name = "ovprof",
				    .fops = &device_operations };

/*
 * The kernel removes a CPU's counters when the CPU goes offline, so arm each CPU again when it
 * comes online.
 */
static void follow_cpus(struct work_struct *work)
{
	/* Wait for the hotplug operation to finish. */
	cpus_read_lock();
	cpus_read_unlock();
	mutex_lock(&lock);
	if (session && !stopped) {
		for_each_session_cpu(cpu, session) {
			if (cpumask_test_cpu(cpu->number, &went_down))
				disarm_cpu(cpu);
			if (!cpu->armed && cpu_online(cpu->number) && arm_cpu(cpu))
				session->missed_cpus++;
		}
	}
	mutex_unlock(&lock);
}
static DECLARE_WORK(hotplug_work, follow_cpus);

static int cpu_came_up(unsigned int cpu)
{
	queue_work(system_dfl_wq, &hotplug_work);
	return 0;
}

static int cpu_going_down(unsigned int cpu)
{
	cpumask_set_cpu(cpu, &went_down);
	if (IS_ENABLED(CONFIG_X86))
		intel_backend_cpu_going_down(cpu);
	return 0;
}

static int __init ovprof_init(void)
{
	int err = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "ovprof:online", cpu_came_up,
					    cpu_going_down);

	if (err < 0)
		return err;
	hotplug_state = err;
	err = misc_register(&device);
	if (err) {
		cpuhp_remove_state_nocalls(hotplug_state);
		cancel_work_sync(&hotplug_work);
	}
	return err;
}
module_init(ovprof_init);

static void __exit ovprof_exit(void)
{
	misc_deregister(&device);
	cpuhp_remove_state_nocalls(hotplug_state);
	cancel_work_sync(&hotplug_work);
}
module_exit(ovprof_exit);

MODULE_DESCRIPTION("Samples the program counter at each counter overflow");
MODULE_LICENSE("GPL");
