// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/xen/options.h"

#include "daemon/sources/source.h"
#include "daemon/system/xen.h"

#define FIELD(name) offsetof(struct xen_options, name)

const struct option_spec xen_option_specs[] = {
	{ "passive-domains", 0, OPTION_LIST, FIELD(passive), "GUESTS",
	  "the Xen guests to sample, by name or id, or all" },
	{ "passive-images", 0, OPTION_LIST, FIELD(images), "FILES",
	  "their kernels, in the same order" },
	{ "active-domains", 0, OPTION_LIST, FIELD(active), "GUESTS",
	  "Xen guests to sample that also record themselves" },
	{},
};

static bool are_given(const struct source_options *options)
{
	return options->xen.passive.len || options->xen.active.len || options->xen.images.len;
}

static bool choose_source(const struct source_options *options,
			  const struct symbol_options *symbols)
{
	return are_given(options) || symbols->xen;
}

static struct error *add_passive_images(const struct source_options *all, struct finder *finder)
{
	const struct xen_options *options = &all->xen;
	_cleanup_strings_ string_list domains = {}, images = {};

	word_list_split(&options->passive, &domains);
	word_list_split(&options->images, &images);
	if (images.len == 1 && !domains.len)
		return finder_add_guest_image(finder, "all", images.items[0]);
	if (images.len > 1 && images.len != domains.len)
		return error_usage("--passive-images has %zu kernels for %zu --passive-domains",
				   images.len, domains.len);
	for (size_t i = 0; images.len && i < domains.len; i++)
		TRY(finder_add_guest_image(finder, domains.items[i], images.items[i % images.len]));
	return NULL;
}

const struct source_option_group xen_option_group = { "--passive-domains and --active-domains",
						      are_given, choose_source,
						      add_passive_images };

struct error *xen_open_unsupported(struct source_request *request _unused_,
				   struct source **ret _unused_)
{
	TRY(xen_check_control_domain());
	return error_remedy(error_new("this ovprof was built without Xen's libraries"),
			    "On x86-64, install libxen-dev and build it again.");
}
