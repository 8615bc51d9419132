// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/machine/mapped_files.h"

#include "base/os/file.h"
#include "base/os/process.h"
#include "daemon/images/file_watch.h"
#include "daemon/system/procfs.h"

#define MAX_OPEN_IMAGES 2048
/* Bounds the memory that one file which never opens can take. */
#define MAX_WAITING 65536

struct open_job {
	struct job job;
	struct mapped_files *owner; /* or NULL, if that is gone */
	struct mapped_file_key key;
	struct image *placeholder;
	open_file_fn *open;
	struct file_request request;
	struct image_identity *identity; /* the result */
};

size_t mapped_files_limit(unsigned int nr_lanes)
{
	/* An image has one descriptor. The rest are for perf events, and for reading files. */
	return MIN(MAX(raise_file_limit() / 6 / nr_lanes, 1), MAX_OPEN_IMAGES);
}

/* @image is NULL for anonymous memory. */
static void resolve(struct open_job *j, struct image *image)
{
	struct mapped_files *files = take(j->owner);
	typeof(files->addresses.items) address =
		hash_get(&files->addresses, { j->request.map.pid, j->request.map.start });

	if (!--address->waiting)
		hash_remove(&files->addresses, address);
	j->placeholder->opened = image_get(image);
	j->placeholder->opened_offset = image ? image->identity->container.offset : 0;
	j->placeholder->opening = NULL;
	image_put(take(j->placeholder));
	j->job.finished = true;
	job_put(&j->job);
}

void mapped_files_deinit(struct mapped_files *files)
{
	vec_for_each(file, &files->known) {
		vec_for_each(job, &file->waiting)
			resolve(*job, NULL);
		vec_deinit(&file->waiting);
		image_put(file->image);
	}
	hash_deinit(&files->known);
	hash_deinit(&files->addresses);
}

void mapped_files_trim(struct mapped_files *files)
{
	for (size_t i = files->known.len; i-- > 0;) {
		struct mapped_file *file = &files->known.items[i];

		if (!file->waiting.len && file->image->references == 1) {
			image_put(file->image);
			hash_remove(&files->known, file);
		}
	}
	files->after_trim = files->known.len;
}

/* A JIT may keep its code in a file that exists only in memory. That counts as anonymous. */
static struct image *unless_anonymous(struct image *image)
{
	return image->identity->kind != IMAGE_ELF && starts_with(image->identity->path, "/memfd:") ?
		       NULL :
		       image;
}

/* A file that could not be opened is tried again, as another process may lead to it. */
static bool is_stale(const struct mapped_files *files, const struct image_identity *identity)
{
	if (!files->can_change || identity->path[0] != '/')
		return false;
	/* A rewrite can preserve the size and the modification time, but not the change time. */
	return identity->fd < 0 ||
	       identity_change_time(identity) != stat_time(identity_mapped_as(identity)->st_ctim);
}

/* A container can hold several files, and each has its own image. */
static bool holds_offset(const struct image_identity *identity, uint64_t offset)
{
	return identity->container.fd < 0 ||
	       offset - identity->container.offset < (uint64_t)identity->opened_as.st_size;
}

static void open_job_run(struct job *job, const struct finder *finder)
{
	struct open_job *j = container_of(job, struct open_job, job);

	j->open(&j->request, finder, j->identity);
	job->after_records = j->request.seen_mapped_at;
}

static bool may_have_been_replaced(const struct open_job *j)
{
	const struct file_request *request = &j->request;

	return request->seen_mapped_at &&
	       (j->job.records_missed ||
		hash_get(&j->owner->addresses, { request->map.pid, request->map.start })
				->last_mapped > request->time);
}

static void open_job_finish(struct job *job)
{
	struct open_job *j = container_of(job, struct open_job, job);
	struct mapped_files *files = j->owner;
	size_t done = 0;

	if (!files)
		return;
	struct mapped_file *file = hash_get(&files->known, j->key);

	if (may_have_been_replaced(j)) {
		identity_put(j->identity);
		j->identity = identity_create(IMAGE_FILE, j->request.map.path);
		identity_set_unnamed(j->identity, UNNAMED_NO_IDENTITY,
				     error_new("it was replaced before it could be opened"));
	}
	image_put(file->image);
	file->image = image_create(take(j->identity));
	if (files->can_change && file->image->identity->kind == IMAGE_ELF &&
	    j->request.map.path[0] == '/')
		file_watch_start(file->image, files->loader);
	bool can_be_shared = file->waiting.len > 1 && !is_stale(files, file->image->identity);

	do
		resolve(file->waiting.items[done++], unless_anonymous(file->image));
	while (can_be_shared && done < file->waiting.len &&
	       holds_offset(file->image->identity, file->waiting.items[done]->request.map.offset));
	file->waiting.len -= done;
	memmove(file->waiting.items, file->waiting.items + done,
		file->waiting.len * sizeof(struct open_job *));
	if (file->waiting.len)
		loader_submit(files->loader, &file->waiting.items[0]->job);
	else
		vec_deinit(&file->waiting);
}

static void open_job_destroy(struct job *job)
{
	struct open_job *j = container_of(job, struct open_job, job);

	identity_put(j->identity);
	free((char *)j->request.map.path);
	free(j);
}

static struct image *open_later(struct mapped_files *files, struct mapped_file *file,
				const struct map_record *map, int64_t time)
{
	static const struct job_type type = { open_job_run, open_job_finish, open_job_destroy,
					      true };
	struct image *placeholder = image_create_unread(map->path);

	if (file->waiting.len == MAX_WAITING)
		return placeholder;
	struct open_job *j = new0(struct open_job);

	*j = (struct open_job){
		.job = JOB_INIT(&type, map->identity.device),
		.owner = files,
		.key = file->key,
		.placeholder = image_get(placeholder),
		.open = files->open,
		.request = { *files->origin, *map, time, 0 },
		.identity = identity_create(IMAGE_FILE, map->path),
	};
	j->request.map.path = xstrdup(map->path);
	j->identity->closer = files->loader;
	placeholder->is_placeholder = true;
	placeholder->opening = &j->job;
	hash_get(&files->addresses, { map->pid, map->start })->waiting++;
	vec_push(&file->waiting, j);
	if (file->waiting.len == 1)
		loader_submit(files->loader, &j->job);
	return placeholder;
}

struct image *mapped_files_get(struct mapped_files *files, const struct map_record *record,
			       int64_t time, uint64_t *offset_ret)
{
	const struct file_identity *identity = &record->identity;
	typeof(files->addresses.items) address =
		hash_find(&files->addresses, { record->pid, record->start });

	*offset_ret = record->offset;
	if (address)
		address->last_mapped = MAX(address->last_mapped, time);
	if (mapped_path_is_anonymous(record->path))
		return NULL;
	size_t len = procfs_path_length(record->path);
	_cleanup_free_ char *path = xstrndup(record->path, len);
	struct map_record map = *record;
	struct mapped_file_key key = {
		.device = identity->device,
		.inode = identity->inode,
		.generation = identity->generation,
		.names = hash_bytes(identity->build_id.hex, strlen(identity->build_id.hex),
				    hash_bytes(path, len, len)),
	};

	map.path = path;
	/* A 32-bit vDSO is read from the process itself, so each process gets its own. */
	if (streq(path, "[vdso]") && map.start <= UINT32_MAX)
		key.inode = files->can_change ? map.pid : 1;
	struct mapped_file *file = hash_get(&files->known, key);

	if (file->image && !holds_offset(file->image->identity, map.offset)) {
		key.names = hash_bytes(&map.offset, sizeof(map.offset), key.names);
		file = hash_get(&files->known, key);
	}
	if (file->waiting.len || !file->image || is_stale(files, file->image->identity))
		return open_later(files, file, &map, time);
	*offset_ret -= file->image->identity->container.offset;
	return image_get(unless_anonymous(file->image));
}
