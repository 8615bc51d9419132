// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/names/guest_names.h"

#include "store/scan.h"

const struct recorded_image *guest_verified_image(const struct recording *r,
						  const struct recorded_image *image)
{
	vec_for_each(other, &r->images) {
		if (other->domain == image->domain && other->info.kind == IMAGE_KERNEL &&
		    other->info.anchor)
			return other;
	}
	return NULL;
}

void saved_symbols(const struct recording *r, const struct recorded_image *image,
		   struct symtab *ret)
{
	vec_for_each(function, &r->functions) {
		const struct function_info *info = &function->info;

		if (&r->images.items[function->image] == image && info->name && info->size)
			symtab_add(ret,
				   (struct symbol){ info->start, info->size, .name = info->name });
	}
	symtab_finish(ret);
}

struct error *guest_paths_check(const struct recording *r, const guest_paths *options)
{
	vec_for_each(option, options) {
		_cleanup_vec_ buffer known = {};
		bool used = false;

		vec_for_each(domain, &r->domains) {
			if (!domain_is_guest(&domain->info))
				continue;
			used |= guest_path_is_for(option, domain->info.name, domain->info.number);
			if (!domain->info.generation)
				buffer_join(&known, ", ", domain->info.name);
		}
		if (!used)
			return error_remedy(
				error_new("%s has no guest '%s'", r->path, option->domain), "%s%s.",
				known.len ? "Its guests are: " : "It has no guests at all",
				buffer_string(&known));
	}
	return NULL;
}

struct observer {
	struct scan scan;
	const struct recording *recording;
	const struct recorded_image *image;
	struct kaslr_search *search;
	size_t frames;
};

static void begin_segment(struct scan *scan)
{
	container_of(scan, struct observer, scan)->frames = 0;
}

static void observe_frames(struct scan *scan, const struct segment *segment,
			   const struct samples *samples _unused_)
{
	struct observer *o = container_of(scan, struct observer, scan);
	const struct recording *r = o->recording;

	for (; o->frames < segment->dictionary.frames.len; o->frames++) {
		const struct frame *frame = &segment->dictionary.frames.items[o->frames];

		if (&r->images.items[r->functions.items[frame->function].image] == o->image)
			kaslr_search_observe(o->search, frame->address);
	}
}

struct error *guest_observe_all(struct recording *r, const struct recorded_image *image,
				struct kaslr_search *search)
{
	struct observer observer = { { INT64_MIN, INT64_MAX, .begin_segment = begin_segment,
				       .chunk = observe_frames },
				     r,
				     image,
				     search,
				     0 };

	return recording_scan(r, &observer.scan);
}
