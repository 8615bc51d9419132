// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/images/keep.h"

struct keep_job {
	struct job job;
	struct image_identity *identity;
};

static void run(struct job *job, const struct finder *finder)
{
	const struct image_identity *identity = container_of(job, struct keep_job, job)->identity;
	_cleanup_elf_ struct elf_file *binary = NULL;
	const char *build_id = identity->build_id.hex;
	struct checksum checksum = {};
	struct stat st;

	if (failed(identity_open_elf(identity, &binary)) ||
	    (!*build_id && failed(elf_checksum(binary, &checksum))))
		return;
	const char *id = *build_id ? build_id : checksum.text;
	struct wanted_image wanted = { identity->path, build_id, checksum.text, .binary = binary };

	elf_cache_add(&finder->cache, id, false, binary, &identity->opened_as);
	if (elf_section_named(binary, ".debug_info"))
		return;
	_cleanup_elf_ struct elf_file *debug = finder_find(finder, &wanted, WANT_DWARF, NULL);

	/* The file that was found may be the cache's own, from before the binary was stripped. */
	if (debug && !starts_with(debug->path, finder->cache.base) && fstat(debug->fd, &st) == 0)
		elf_cache_add(&finder->cache, id, true, debug, &st);
}

static void destroy(struct job *job)
{
	struct keep_job *j = container_of(job, struct keep_job, job);

	identity_put(j->identity);
	free(j);
}

void image_keep(struct loader *loader, const struct image_identity *identity)
{
	static const struct job_type type = { .run = run, .destroy = destroy };
	const struct finder *finder = loader_finder(loader);

	/* A guest's file, or one within another file, is only a copy in memory. */
	if (!finder->fills_cache || identity->kind != IMAGE_ELF || identity->domain.name ||
	    identity->reserved ||
	    !elf_cache_wants(&finder->cache, identity->path, &identity->opened_as))
		return;
	struct keep_job *j = new0(struct keep_job);

	*j = (struct keep_job){ JOB_INIT(&type, identity->opened_as.st_dev),
				identity_get(identity) };
	loader_submit(loader, &j->job);
	job_put(&j->job);
}
