// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A VMM whose 64-bit guest makes known exits, which take known times.
 *
 *   vmm -name NAME ROUNDS PAUSE [held]    runs two vCPUs, in the threads vcpu0 and vcpu1
 *   vmm symbols                           lists the guest's functions, as /proc/kallsyms would
 *
 * In each round, vCPU 0 executes CPUID three times in `identify`, and OUT once in `notify`. It ends
 * with HLT in `rest`. The VMM sleeps for PAUSE microseconds at each OUT. vCPU 1 runs first, and
 * does two rounds. The VMM prints bounds on the time that vCPU 0's OUT exits took, in nanoseconds.
 *
 * With `held`, it reads a line before it starts, and sleeps for ever after vCPU 0's HLT.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define TEXT 0xffffffff81000000
#define RAM_SIZE 0x200000
#define PAGE_TABLES 0x1000

/* RSI is the number of rounds. */
__asm__(".pushsection .rodata\n"
	"identify: .rept 3; xor %eax, %eax; cpuid; .endr\n"
	"notify: out %al, $0x10; dec %rsi; jnz identify\n"
	"rest: hlt\n"
	"end_of_guest:\n"
	".popsection");
extern const char identify[], notify[], rest[], end_of_guest[];

struct vcpu {
	int id, fd;
	long rounds, pause;
	int held;
	struct kvm_run *run;
};

#define must(call)                           \
	({                                   \
		int result_ = (call);        \
		if (result_ < 0)             \
			err(1, "%s", #call); \
		result_;                     \
	})

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* One large page maps TEXT to the start of RAM. */
static void load_guest(int vm)
{
	char *ram =
		mmap(NULL, RAM_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t(*tables)[512] = (void *)(ram + PAGE_TABLES);

	memcpy(ram, identify, end_of_guest - identify);
	tables[0][TEXT >> 39 & 511] = (PAGE_TABLES + 0x1000) | 3;
	tables[1][TEXT >> 30 & 511] = (PAGE_TABLES + 0x2000) | 3;
	tables[2][TEXT >> 21 & 511] = 0x83;
	must(ioctl(vm, KVM_SET_USER_MEMORY_REGION,
		   &(struct kvm_userspace_memory_region){ .memory_size = RAM_SIZE,
							  .userspace_addr = (uintptr_t)ram }));
}

static void create_vcpu(int kvm, int vm, struct vcpu *vcpu)
{
	struct kvm_cpuid2 *cpuid = calloc(1, sizeof(*cpuid) + 256 * sizeof(*cpuid->entries));
	struct kvm_sregs sregs;

	vcpu->fd = must(ioctl(vm, KVM_CREATE_VCPU, vcpu->id));
	vcpu->run = mmap(NULL, sizeof(*vcpu->run), PROT_READ | PROT_WRITE, MAP_SHARED, vcpu->fd, 0);
	cpuid->nent = 256;
	must(ioctl(kvm, KVM_GET_SUPPORTED_CPUID, cpuid));
	must(ioctl(vcpu->fd, KVM_SET_CPUID2, cpuid));
	free(cpuid);
	must(ioctl(vcpu->fd, KVM_GET_SREGS, &sregs));
	/* Long mode, with paging. */
	sregs.cr0 = 0x80000031;
	sregs.cr3 = PAGE_TABLES;
	sregs.cr4 = 0x20;
	sregs.efer = 0x500;
	sregs.cs = (struct kvm_segment){
		.limit = -1, .selector = 8, .type = 11, .present = 1, .s = 1, .l = 1, .g = 1
	};
	must(ioctl(vcpu->fd, KVM_SET_SREGS, &sregs));
	must(ioctl(vcpu->fd, KVM_SET_REGS,
		   &(struct kvm_regs){ .rip = TEXT, .rflags = 2, .rsi = vcpu->rounds }));
}

static void *run_vcpu(void *data)
{
	const struct vcpu *vcpu = data;
	long start = now(), slept = 0;

	pthread_setname_np(pthread_self(), vcpu->id ? "vcpu1" : "vcpu0");
	for (;;) {
		must(ioctl(vcpu->fd, KVM_RUN, 0));
		if (vcpu->run->exit_reason == KVM_EXIT_HLT)
			break;
		if (vcpu->run->exit_reason != KVM_EXIT_IO)
			errx(1, "unexpected exit %u", vcpu->run->exit_reason);
		slept -= now();
		if (vcpu->pause)
			usleep(vcpu->pause);
		slept += now();
	}
	if (!vcpu->id)
		dprintf(1, "%ld %ld\n", slept, now() - start);
	if (!vcpu->id && vcpu->held)
		pause();
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 5) {
		printf("%lx T _stext\n%lx t identify\n%lx t notify\n%lx t rest\n%lx T _etext\n",
		       TEXT - 16, TEXT, TEXT + (notify - identify), TEXT + (rest - identify),
		       TEXT + 4096);
		return 0;
	}
	int kvm = must(open("/dev/kvm", O_RDWR)), vm = must(ioctl(kvm, KVM_CREATE_VM, 0));
	struct vcpu vcpus[2];
	pthread_t thread;

	load_guest(vm);
	for (int id = 0; id < 2; id++) {
		vcpus[id] = (struct vcpu){ id,	     -1,  id ? 2 : atol(argv[3]), atol(argv[4]),
					   argc > 5, NULL };
		create_vcpu(kvm, vm, &vcpus[id]);
	}
	if (argc > 5)
		getchar();
	for (int id = 1; id >= 0; id--) {
		pthread_create(&thread, NULL, run_vcpu, &vcpus[id]);
		pthread_join(thread, NULL);
	}
	return 0;
}
