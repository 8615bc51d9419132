// SPDX-License-Identifier: GPL-2.0-or-later
/* The modelled machines, and their sysfs trees. */
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "tests/model/model.h"

#define X86_FORMAT \
	"format/event", "config:0-7", "format/umask", "config:8-15", "format/cmask", "config:24-31"

static const char *const intel_p_core[] = { X86_FORMAT,
					    "caps/max_precise",
					    "3",
					    "events/slots",
					    "event=0x00,umask=0x4",
					    "events/topdown-retiring",
					    "event=0x00,umask=0x80",
					    "events/topdown-bad-spec",
					    "event=0x00,umask=0x81",
					    "events/topdown-fe-bound",
					    "event=0x00,umask=0x82",
					    "events/topdown-be-bound",
					    "event=0x00,umask=0x83",
					    "events/topdown-mem-bound",
					    "event=0x00,umask=0x87",
					    NULL };
static const char *const intel_e_core[] = { X86_FORMAT,
					    "caps/max_precise",
					    "3",
					    "events/topdown-retiring",
					    "event=0xc2,umask=0x0",
					    "events/topdown-bad-spec",
					    "event=0x73,umask=0x0",
					    "events/topdown-fe-bound",
					    "event=0x71,umask=0x0",
					    "events/topdown-be-bound",
					    "event=0x74,umask=0x0",
					    NULL };
static const char *const power[] = { "cpumask",
				     "0",
				     "format/event",
				     "config:0-7",
				     "events/energy-pkg",
				     "event=0x02",
				     "events/energy-pkg.scale",
				     "2.3283064365386962890625e-10",
				     "events/energy-pkg.unit",
				     "Joules",
				     NULL };
static const char *const memory_controller[] = { "cpumask",
						 "0",
						 X86_FORMAT,
						 "events/cas_count_read",
						 "event=0x05,umask=0xcf",
						 "events/cas_count_read.scale",
						 "6.103515625e-5",
						 "events/cas_count_read.unit",
						 "MiB",
						 NULL };
static const char *const amd_core[] = { X86_FORMAT, "caps/max_precise", "0", NULL };
static const char *const arm_core[] = { "format/event", "config:0-15", "events/l1d_cache",
					"event=0x0004", NULL };

/* Debian 12's libpfm4 has no tables for Alder Lake, so those of similar cores stand in. */
static const struct machine machines[] = {
	{ "hybrid",
	  703,
	  true,
	  { { "cpu_core", PERF_TYPE_RAW, PMU_INTEL, BIG_CPUS, 8, true, " L1-icache-loads ",
	      "adl_glc=spr", intel_p_core },
	    { "cpu_atom", 10, PMU_INTEL, LITTLE_CPUS, 6, false, "", "adl_grt=glm",
	      intel_e_core } } },
	{ "xeon",
	  703,
	  false,
	  { { "cpu", PERF_TYPE_RAW, PMU_INTEL, ALL_CPUS, 8, true, " L1-icache-loads ", "spr",
	      intel_p_core },
	    { "power", 20, PMU_PACKAGE, .files = power },
	    { "uncore_imc_0", 21, PMU_PACKAGE, .files = memory_controller },
	    { "uncore_imc_1", 22, PMU_PACKAGE, .files = memory_controller } } },
	{ "zen",
	  612,
	  true,
	  { { "cpu", PERF_TYPE_RAW, PMU_AMD, ALL_CPUS, 6, false, " LLC-loads LLC-load-misses ",
	      "amd64_fam19h_zen3", amd_core },
	    { "ibs_op", 11, PMU_IBS, ALL_CPUS, 1, .files = NULL } } },
	{ "arm-server",
	  612,
	  true,
	  { { "armv8_pmuv3_0", 8, PMU_ARM, ALL_CPUS, 6, false, " branches ", NULL, arm_core } } },
	{ "big-little",
	  601,
	  false,
	  { { "armv8_cortex_a55", 8, PMU_ARM, LITTLE_CPUS, 6, false, "", NULL, arm_core },
	    { "armv8_cortex_a76", 9, PMU_ARM, BIG_CPUS, 6, false, "", NULL, arm_core } } },
	{ "host-only",
	  612,
	  true,
	  { { "apple_icestorm_pmu", 8, PMU_APPLE, LITTLE_CPUS, 8, false, "", NULL, NULL },
	    { "apple_firestorm_pmu", 9, PMU_APPLE, BIG_CPUS, 8, false, "", NULL, NULL } } },
};

const struct machine *machine;
static char root[PATH_MAX];

bool pmu_is_on(const struct pmu *pmu, int cpu)
{
	return pmu->cpus == ALL_CPUS || (pmu->cpus == BIG_CPUS) == (cpu == 0);
}

const char *machine_path(const char *path)
{
	static _Thread_local char moved[2 * PATH_MAX];

	if (!starts_with(path, "/sys/bus/event_source/") && !starts_with(path, "/sys/module/kvm"))
		return path;
	snprintf(moved, sizeof(moved), "%s%s", root, path);
	return moved;
}

static void put_file(const char *directory, const char *name, const char *text)
{
	_cleanup_free_ char *path = xasprintf("%s%s/%s", root, directory, name);

	for (char *slash = path + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
	FILE *file = fopen(path, "w");

	if (!file || fprintf(file, "%s\n", text) < 0 || fclose(file))
		abort();
}

static void put_pmu(const struct pmu *pmu)
{
	long last = sysconf(_SC_NPROCESSORS_CONF) - 1;
	_cleanup_free_ char *directory = xasprintf("/sys/bus/event_source/devices/%s", pmu->name);
	_cleanup_free_ char *type = xasprintf("%u", pmu->type);
	_cleanup_free_ char *cpus =
		xasprintf("%d-%ld", pmu->cpus == LITTLE_CPUS, pmu->cpus == BIG_CPUS ? 0 : last);

	put_file(directory, "type", type);
	if (pmu->cpus != ALL_CPUS || pmu->kind == PMU_ARM)
		put_file(directory, "cpus", cpus);
	for (const char *const *file = pmu->files; file && *file; file += 2)
		put_file(directory, file[0], file[1]);
}

/* The sysfs tree goes in the current directory. */
static __attribute__((constructor)) void build_machine(void)
{
	const char *name = getenv("OVPROF_MODEL") ?: "";
	_cleanup_free_ char *here = getcwd(NULL, 0);

	array_for_each(known, machines)
		machine = streq(known->name, name) ? known : machine;
	if (!machine) {
		fprintf(stderr, "OVPROF_MODEL: there is no machine '%s'\n", name);
		exit(99);
	}
	snprintf(root, sizeof(root), "%s/model-%s", here, name);
	for (const struct pmu *pmu = machine->pmus; pmu->name; pmu++)
		put_pmu(pmu);
	if (machine->has_kvm)
		put_file("/sys/module/kvm", "refcnt", "0");
	setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
}
