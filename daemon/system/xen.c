// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/system/xen.h"

#include "base/buffer.h"
#include "base/os/file.h"
#include "base/os/sysfs.h"

#define FEATURE_DOM0 BIT(11)

bool xen_is_present(void)
{
	_cleanup_free_ char *type = read_small_file("/sys/hypervisor/type");

	return type && streq(type, "xen");
}

bool xen_is_control_domain(void)
{
	_cleanup_free_ char *features = read_small_file("/sys/hypervisor/properties/features");
	size_t len = features ? strlen(features) : 0;

	return len >= 8 && xen_is_present() &&
	       (strtoull(features + len - 8, NULL, 16) & FEATURE_DOM0);
}

struct error *xen_check_control_domain(void)
{
	if (!xen_is_present())
		return error_remedy(error_new("this machine does not run on Xen"),
				    "KVM's guests need no option: sudo ovprof record -a");
	if (!xen_is_control_domain())
		return error_remedy(
			error_new("this is a guest of Xen, and only dom0 can sample the others"),
			"Record this one with 'ovprof record -a', and add that to dom0's recording with 'ovprof merge'.");
	return NULL;
}

struct build_id xen_running_build_id(void)
{
	_cleanup_vec_ buffer bytes = {};

	if (failed(read_file("/sys/hypervisor/properties/buildid", MIB, &bytes)) ||
	    starts_with(buffer_string(&bytes), "<denied>"))
		return (struct build_id){};
	return build_id_from_bytes(bytes.items, bytes.len);
}
