// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/images/shared_symbols.h"

#include "base/os/file.h"

void shared_symbols_init(struct shared_symbols *shared)
{
	*shared = (struct shared_symbols){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

void shared_symbols_deinit(struct shared_symbols *shared)
{
	vec_for_each(file, &shared->files)
		image_symbols_put(file->symbols);
	hash_deinit(&shared->files);
}

struct image_symbols *shared_symbols_load(struct shared_symbols *shared, struct loader *loader,
					  const struct image_identity *identity)
{
	const struct stat *st = &identity->opened_as;

	/* A copy in memory is one thread's own. */
	if (!shared || identity->kind != IMAGE_ELF || identity->fd < 0 || identity->reserved)
		return image_symbols_load(loader, identity);
	pthread_mutex_lock(&shared->lock);
	struct image_symbols **known =
		&hash_get(&shared->files, { st->st_dev, st->st_ino,
					    hash_bytes(identity->path, strlen(identity->path), 0),
					    stat_time(st->st_ctim) })
			 ->symbols;

	*known = *known ?: image_symbols_load(loader, identity);
	struct image_symbols *symbols = image_symbols_get(*known);

	pthread_mutex_unlock(&shared->lock);
	return symbols;
}

void shared_symbols_trim(struct shared_symbols *shared)
{
	pthread_mutex_lock(&shared->lock);
	for (size_t i = shared->files.len; i-- > 0;) {
		typeof(shared->files.items) file = &shared->files.items[i];

		if (file->symbols->job.references > 1)
			continue;
		image_symbols_put(file->symbols);
		hash_remove(&shared->files, file);
	}
	pthread_mutex_unlock(&shared->lock);
}
