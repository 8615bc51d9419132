// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/write/borrowed_names.h"

/*
 * The recordings agree where, among WINDOW consecutive samples of the host, so many different
 * addresses are the guest's too that another boot would have that many only with CHANCE.
 */
#define WINDOW 64
#define CHANCE 1e-7
#define FEWEST_HITS 3
/* A kernel's text is ten times as large, but samples favour some alignments. */
#define POSSIBLE_ADDRESSES 1e6

/* What the guest sampled in one boot of its kernel. */
struct own_kernel {
	uint32_t key; /* the image's position */
	HASH_TABLE(struct { uint64_t key; }) addresses;
	int64_t from, to; /* by the host's clock */
	size_t hits_needed;
};

/* The comparison of one of the host's images with one of the guest's kernels. */
struct comparison {
	struct {
		uint32_t image, kernel;
	} key;
	uint64_t samples;
	/* The latest different addresses that both have, oldest first. */
	VEC(struct hit {
		uint64_t address, sample;
		int64_t time;
	}) hits;
	bool has_agreed, agreed_while_recording;
	int64_t from, to;
};

struct matcher {
	struct scan scan;
	const struct merge_input *host, *guest;
	HASH_TABLE(struct own_kernel) kernels;
	HASH_TABLE(struct comparison) comparisons;
};

static void matcher_deinit(struct matcher *m)
{
	vec_for_each(kernel, &m->kernels)
		hash_deinit(&kernel->addresses);
	hash_deinit(&m->kernels);
	vec_for_each(comparison, &m->comparisons)
		vec_deinit(&comparison->hits);
	hash_deinit(&m->comparisons);
}

static void begin_segment(struct scan *scan _unused_)
{
}

static struct frame leaf_of(const struct segment *segment, const struct sample *sample)
{
	const struct dictionary *d = &segment->dictionary;

	return d->frames.items[d->nodes.items[sample->stack - STACK_FIRST].frame];
}

static void note_own_samples(struct scan *scan, const struct segment *segment,
			     const struct samples *samples)
{
	struct matcher *m = container_of(scan, struct matcher, scan);
	const struct recording *r = m->guest->recording;

	vec_for_each(sample, &samples->list) {
		struct frame frame = leaf_of(segment, sample);
		uint32_t position = r->functions.items[frame.function].image;
		const struct recorded_image *image = &r->images.items[position];
		int64_t time = sample->time + m->guest->shift - m->host->shift;

		if (image->info.kind != IMAGE_KERNEL || image->domain != UNKNOWN)
			continue;
		struct own_kernel *kernel = hash_get(&m->kernels, position);

		kernel->from = kernel->addresses.len ? MIN(kernel->from, time) : time;
		kernel->to = MAX(kernel->to, time);
		hash_get(&kernel->addresses, frame.address);
	}
}

/* Bounds the chance that a window ends in a hit and has `hits - 1` others. May return over WINDOW.
 */
static size_t count_hits_needed(const struct own_kernel *kernel)
{
	double one = (double)kernel->addresses.len / POSSIBLE_ADDRESSES, all = one;
	size_t hits = 1;

	for (; hits <= WINDOW && (hits < FEWEST_HITS || all > CHANCE); hits++)
		all *= one * (double)MAX(WINDOW - hits, 1) / (double)hits;
	return hits;
}

/*
 * A window may span a reboot, and then only one of its ends is in the guest's boot. So the names
 * start at the end of the first window that agrees, and stop at the start of the last.
 */
static void compare(struct comparison *c, const struct own_kernel *kernel, uint64_t address,
		    int64_t time)
{
	c->samples++;
	if (!hash_find(&kernel->addresses, address))
		return;
	for (size_t i = c->hits.len; i-- > 0;) {
		if (c->hits.items[i].address == address ||
		    c->hits.items[i].sample + WINDOW <= c->samples)
			vec_remove(&c->hits, i);
	}
	if (c->hits.len == kernel->hits_needed)
		vec_remove(&c->hits, 0);
	vec_push(&c->hits, { address, c->samples, time });
	if (c->hits.len < kernel->hits_needed)
		return;
	c->from = c->has_agreed ? c->from : time;
	c->to = c->hits.items->time;
	c->has_agreed = true;
	c->agreed_while_recording |= c->to >= kernel->from && time <= kernel->to;
}

static void compare_samples(struct scan *scan, const struct segment *segment,
			    const struct samples *samples)
{
	struct matcher *m = container_of(scan, struct matcher, scan);
	const struct recording *r = m->host->recording;

	vec_for_each(sample, &samples->list) {
		struct frame frame = leaf_of(segment, sample);
		const struct recorded_function *function = &r->functions.items[frame.function];
		int64_t domain = r->images.items[function->image].domain;

		if (function->info.unnamed != UNNAMED_GUEST_KERNEL || domain == UNKNOWN ||
		    !streq(r->domains.items[domain].info.name, m->guest->as.name))
			continue;
		vec_for_each(kernel, &m->kernels)
			compare(hash_get(&m->comparisons, { function->image, kernel->key }), kernel,
				frame.address, sample->time);
	}
}

static void borrow(borrowed_names *names, const struct merge_input *guest,
		   const struct comparison *c)
{
	const struct recording *r = guest->recording;
	struct borrowed_kernel *borrowed = hash_get(names, c->key.image);

	if (borrowed->guest && borrowed->to - borrowed->from >= c->to - c->from)
		return;
	borrowed->functions.len = 0;
	*borrowed = (struct borrowed_kernel){ c->key.image, guest, borrowed->functions, c->from,
					      c->to };
	vec_for_each(function, &r->functions) {
		const struct function_info *info = &function->info;

		if (function->image == c->key.kernel && !info->unnamed)
			range_map_add(&borrowed->functions, info->start, info->start + info->size,
				      function - r->functions.items);
	}
	range_map_finish(&borrowed->functions);
}

struct error *borrowed_names_add(borrowed_names *names, const struct merge_input *host,
				 const struct merge_input *guest)
{
	_cleanup_(matcher_deinit) struct matcher m = {
		.scan = { INT64_MIN, INT64_MAX, .begin_segment = begin_segment,
			  .chunk = note_own_samples },
		.host = host,
		.guest = guest,
	};

	TRY(recording_scan(guest->recording, &m.scan));
	if (!m.kernels.len)
		return NULL;
	vec_for_each(kernel, &m.kernels)
		kernel->hits_needed = count_hits_needed(kernel);
	m.scan.chunk = compare_samples;
	TRY(recording_scan(host->recording, &m.scan));
	vec_for_each(comparison, &m.comparisons) {
		if (comparison->agreed_while_recording)
			borrow(names, guest, comparison);
	}
	return NULL;
}

void borrowed_names_deinit(borrowed_names *names)
{
	vec_for_each(borrowed, names)
		vec_deinit(&borrowed->functions);
	hash_deinit(names);
}

const struct borrowed_kernel *borrowed_names_find(const borrowed_names *names,
						  const struct recording *host, struct frame frame,
						  int64_t time)
{
	const struct borrowed_kernel *borrowed =
		hash_find(names, host->functions.items[frame.function].image);

	return borrowed && time >= borrowed->from && time <= borrowed->to ? borrowed : NULL;
}
