// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/matcher.h"

#include "base/text/split.h"
#include "report/analysis/call_paths.h"
#include "symbols/names/function_name.h"

struct matched_image {
	uint64_t key; /* a base name */
	bool in[SIDE_COUNT], has_lines[SIDE_COUNT];
	const char *build; /* any one */
	bool has_other_builds;
};

struct function_sides {
	struct {
		uint64_t image, name;
	} key;
	bool in[SIDE_COUNT];
};

static uint64_t base_name(struct matcher *m, enum side side, uint64_t path)
{
	const char *text = profile_string(m->diff->sides[side], path);
	_cleanup_free_ char *copy = xstrdup(text ? path_basename(text) : NULL);

	return profile_text(m->diff->sides[SIDE_NEW], copy);
}

/* A compiler's copies of a function, such as parse.constprop.0, come and go from build to build. */
static uint64_t plain_symbol(struct profile *profile, const char *name)
{
	_cleanup_free_ char *plain = name ? function_name_without_clone(name) : NULL;

	return profile_text(profile, plain);
}

static bool is_rebuilt(struct matcher *m, uint64_t path)
{
	const struct matched_image *image = hash_get(&m->images, base_name(m, SIDE_NEW, path));

	return image->has_other_builds || !image->in[SIDE_OLD] || !image->in[SIDE_NEW];
}

/* Images that only one side has all match one another. */
static uint64_t image_key(struct matcher *m, enum side side, uint64_t path)
{
	const struct matched_image *image = hash_get(&m->images, base_name(m, side, path));

	return image->in[SIDE_OLD] && image->in[SIDE_NEW] ? image->key : NO_VALUE;
}

static uint64_t function_base(struct profile *profile, uint64_t name)
{
	_cleanup_free_ char *base = function_name_base(profile_string(profile, name));

	return profile_text(profile, base);
}

static void list_images(struct matcher *m, enum side side, const struct result *result)
{
	vec_for_each(row, &result->rows) {
		struct matched_image *image =
			hash_get(&m->images, base_name(m, side, row->facts.of[FIELD_IMAGE]));

		image->in[side] = true;
		image->has_lines[side] |= row->facts.of[FIELD_LINE] != NO_VALUE;
	}
}

static void list_functions(struct matcher *m, const struct result results[SIDE_COUNT])
{
	struct profile *profile = m->diff->sides[SIDE_NEW];

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vec_for_each(row, &results[side].rows) {
			const uint64_t *of = row->facts.of;
			const char *name = profile_string(m->diff->sides[side], of[FIELD_SYMBOL]);

			if (name)
				hash_get(&m->functions, { image_key(m, side, of[FIELD_IMAGE]),
							  plain_symbol(profile, name) })
					->in[side] = true;
		}
	}
	vec_for_each(function, &m->functions) {
		if (function->in[SIDE_OLD] != function->in[SIDE_NEW])
			hash_get(&m->one_sided, { function->key.image,
						  function_base(profile, function->key.name) })
				->in[function->in[SIDE_OLD] ? SIDE_OLD : SIDE_NEW] = true;
	}
}

/*
 * A rebuild can rename a function: it gets its parameters once it has an overload, and Rust's
 * hashes change. If each side has such a name that the other lacks, they are compared by their base
 * name.
 */
static uint64_t symbol_key(struct matcher *m, const struct facts *facts)
{
	struct profile *profile = m->diff->sides[SIDE_NEW];
	uint64_t path = facts->of[FIELD_IMAGE], image = image_key(m, SIDE_NEW, path);
	uint64_t name = plain_symbol(profile, profile_string(profile, facts->of[FIELD_SYMBOL]));

	/* A stripped function is known by its address, which means nothing in another build. */
	if (name == NO_VALUE || facts->of[FIELD_UNNAMED])
		return is_rebuilt(m, path) ? NO_VALUE : name;
	/* Format 1 gave overloads one name. */
	if (!is_rebuilt(m, path) &&
	    m->diff->sides[SIDE_OLD]->recording->version == profile->recording->version)
		return name;
	uint64_t base = function_base(profile, name);
	const struct function_sides *own = hash_get(&m->functions, { image, name });
	const struct function_sides *renamed = hash_get(&m->one_sided, { image, base });

	return own->in[SIDE_OLD] != own->in[SIDE_NEW] && renamed->in[SIDE_OLD] &&
			       renamed->in[SIDE_NEW] ?
		       base :
		       name;
}

/* Lines take the very build that ran, and the old one is often gone. Each would then look new. */
static bool has_lost_its_lines(struct matcher *m, const struct facts *facts)
{
	uint64_t base = base_name(m, SIDE_NEW, facts->of[FIELD_IMAGE]);
	const struct matched_image *image = hash_get(&m->images, base);
	bool lost = image->in[SIDE_OLD] && image->in[SIDE_NEW] &&
		    image->has_lines[SIDE_OLD] != image->has_lines[SIDE_NEW];

	if (lost)
		note(m->diff->sides[SIDE_NEW]->notes,
		     "%s is compared by function, because the %s side has no lines. Pass that build with --image-path.",
		     profile_string(m->diff->sides[SIDE_NEW], base),
		     image->has_lines[SIDE_NEW] ? "old" : "new");
	return lost;
}

/* One side alone can have several: a daemon's sessions, or a fleet's hosts. */
static void add_builds(struct matcher *m, enum side side)
{
	vec_for_each(recorded, &m->diff->sides[side]->recording->images) {
		const struct image_info *info = &recorded->info;
		const char *build = info->build_id ?: info->checksum;
		struct matched_image *image =
			hash_get(&m->images,
				 profile_text(m->diff->sides[SIDE_NEW], path_basename(info->path)));

		image->build = image->build ?: build;
		image->has_other_builds |= build && !streq(build, image->build);
	}
}

void matcher_init(struct matcher *m, struct diff *diff, uint64_t by,
		  const struct result results[SIDE_COUNT])
{
	*m = (struct matcher){ .diff = diff };
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		add_builds(m, side);
		if (by & BIT(FIELD_IMAGE))
			list_images(m, side, &results[side]);
	}
	if (by & BIT(FIELD_SYMBOL))
		list_functions(m, results);
}

void matcher_deinit(struct matcher *m)
{
	hash_deinit(&m->images);
	hash_deinit(&m->functions);
	hash_deinit(&m->one_sided);
}

struct facts matcher_key(struct matcher *m, enum side side, uint64_t by, struct facts *facts)
{
	struct profile *profile = m->diff->sides[SIDE_NEW];

	for_each_field(field, by) {
		if (fields[field].is_text && !fields[field].names && side == SIDE_OLD)
			facts->of[field] = profile_text(
				profile, profile_string(m->diff->sides[side], facts->of[field]));
	}
	if (by & BIT(FIELD_SYMBOL))
		facts->of[FIELD_SYMBOL] = symbol_key(m, facts);
	if ((by & BIT(FIELD_LINE)) && has_lost_its_lines(m, facts))
		facts->of[FIELD_LINE] = NO_VALUE;
	facts->of[FIELD_UNNAMED] = NAMED;
	struct facts key = *facts;

	if (!streq(m->diff->sides[SIDE_OLD]->recording->uuid ?: "", profile->recording->uuid ?: ""))
		key.of[FIELD_PID] = key.of[FIELD_TID] = key.of[FIELD_PPID] = NO_VALUE;

	if (by & BIT(FIELD_LINE))
		key.of[FIELD_LINE] = base_name(m, SIDE_NEW, key.of[FIELD_LINE]);
	if (by & BIT(FIELD_IMAGE))
		key.of[FIELD_IMAGE] =
			(by & BIT(FIELD_SYMBOL) ? image_key : base_name)(m, SIDE_NEW,
									 key.of[FIELD_IMAGE]);
	return key;
}

void matcher_make_paths(struct matcher *m, struct result results[SIDE_COUNT])
{
	/* A row for each site, so that functions are matched as rows are. */
	struct result sites[SIDE_COUNT] = {};
	const uint64_t by = BIT(FIELD_IMAGE) | BIT(FIELD_SYMBOL);
	HASH_TABLE(struct { struct facts key; })
	matched = {}; /* in the order of the diff's sites */
	struct path_side sides[SIDE_COUNT] = { { &results[SIDE_OLD], .sites = {} },
					       { &results[SIDE_NEW], .sites = {} } };

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vec_for_each(site, &results[side].stacks.sites)
			vec_push(&sites[side].rows,
				 { .facts.of = { [FIELD_IMAGE] = site->key.image,
						 [FIELD_SYMBOL] = site->key.symbol,
						 [FIELD_UNNAMED] = site->is_unnamed } });
		list_images(m, side, &sites[side]);
	}
	list_functions(m, sites);
	/* The new side first, for its names. */
	for (enum side side = SIDE_COUNT; side-- > 0;) {
		vec_for_each(row, &sites[side].rows) {
			struct facts facts = row->facts;
			struct facts key = matcher_key(m, side, by, &facts);
			uint32_t site = hash_intern(&matched, key);

			if (site == m->diff->stacks.sites.len)
				stack_tree_site(&m->diff->stacks, facts.of[FIELD_IMAGE],
						facts.of[FIELD_SYMBOL], false);
			vec_push(&sides[side].sites, site);
		}
	}
	m->diff->paths_per_sample = call_paths_build(sides, &m->diff->stacks);
	hash_deinit(&matched);
	array_for_each(side, sides)
		vec_deinit(&side->sites);
	array_for_each(result, sites)
		result_deinit(result);
}
