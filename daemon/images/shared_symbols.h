/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lets several sampling threads use one copy of a file's symbols. Each thread has its own image of
 * the file, and would otherwise read them again.
 */
#ifndef OVPROF_DAEMON_IMAGES_SHARED_SYMBOLS_H
#define OVPROF_DAEMON_IMAGES_SHARED_SYMBOLS_H

#include <pthread.h>

#include "base/hash_table.h"
#include "daemon/images/symbols.h"

struct shared_symbols {
	pthread_mutex_t lock;
	HASH_TABLE(struct {
		struct {
			uint64_t device, inode, path_hash;
			int64_t change_time;
		} key;
		struct image_symbols *symbols;
	}) files;
};

void shared_symbols_init(struct shared_symbols *shared);
void shared_symbols_deinit(struct shared_symbols *shared);
/* As image_symbols_load(), for any thread. @shared may be NULL. */
struct image_symbols *shared_symbols_load(struct shared_symbols *shared, struct loader *loader,
					  const struct image_identity *identity);
/* Frees the symbols that nothing else refers to. */
void shared_symbols_trim(struct shared_symbols *shared);

#endif
