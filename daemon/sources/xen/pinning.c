// SPDX-License-Identifier: GPL-2.0-or-later
#include "config.h"

#ifdef HAVE_XEN
#include "daemon/sources/xen/pinning.h"

#include "base/limits.h"
#include "store/model.h"

/* For a vCPU that is not pinned. A late check only delays the first sample that has a CPU. */
#define UNPINNED_CHECK_INTERVAL (200 * NS_PER_MS)

static int32_t read_sole_cpu(xc_interface *control, int32_t domain, int32_t vcpu)
{
	_cleanup_free_ uint8_t *hard = xc_cpumap_alloc(control);
	int32_t found = UNKNOWN;

	if (!hard ||
	    xc_vcpu_getaffinity(control, domain, vcpu, hard, NULL, XEN_VCPUAFFINITY_HARD) < 0)
		return UNKNOWN;
	for (int cpu = 0, count = 8 * xc_get_cpumap_size(control); cpu < count; cpu++) {
		if (!(hard[cpu / 8] & BIT(cpu % 8)))
			continue;
		if (found != UNKNOWN)
			return UNKNOWN;
		found = cpu;
	}
	return found < MAX_CPUS ? found : UNKNOWN;
}

/* A vCPU that has just been pinned may still be on its old CPU. */
static bool has_arrived(xc_interface *control, const struct xen_pin *pin)
{
	xc_vcpuinfo_t info;

	return xc_vcpu_getinfo(control, pin->key.domain, pin->key.vcpu, &info) == 0 &&
	       info.cpu == (uint32_t)pin->cpu;
}

static void check(struct xen_pin *pin, xc_interface *control)
{
	int32_t before = pin->checked_at ? pin->cpu : UNKNOWN;

	pin->checked_at = monotonic_now();
	pin->cpu = read_sole_cpu(control, pin->key.domain, pin->key.vcpu);
	if (pin->cpu == before || pin->cpu == UNKNOWN)
		return;
	if (!has_arrived(control, pin))
		pin->cpu = UNKNOWN;
	pin->since = monotonic_now();
}

void xen_pins_check(xen_pins *pins, xc_interface *control, int32_t domain, int32_t vcpu)
{
	check(hash_get(pins, { domain, vcpu }), control);
}

void xen_pins_forget(xen_pins *pins, int32_t domain)
{
	for (size_t i = pins->len; i-- > 0;) {
		if (pins->items[i].key.domain == domain)
			hash_remove(pins, &pins->items[i]);
	}
}

int32_t xen_pinned_cpu(xen_pins *pins, xc_interface *control, int32_t domain, int32_t vcpu,
		       int64_t from, int64_t to)
{
	struct xen_pin *pin = hash_get(pins, { domain, vcpu });

	if (!pin->checked_at ||
	    pin->checked_at + (pin->cpu == UNKNOWN ? UNPINNED_CHECK_INTERVAL : 0) < to)
		check(pin, control);
	return pin->since <= from ? pin->cpu : UNKNOWN;
}
#endif
