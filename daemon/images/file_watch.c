// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/images/file_watch.h"

#include "base/os/file.h"

struct check_job {
	struct job job;
	struct image *image; /* or NULL, if that is gone */
	struct image_identity *identity;
	int64_t started, change_time;
	enum file_state state;
};

struct file_watch {
	struct loader *loader;
	int64_t change_time; /* at which the contents were last known to be the same; or 0 */
	bool has_changed;
	struct check_job *checking;
};

void file_watch_start(struct image *image, struct loader *loader)
{
	image->watch = new0(struct file_watch);
	*image->watch = (struct file_watch){
		loader, .change_time = stat_time(identity_mapped_as(image->identity)->st_ctim)
	};
	image->unchanged_until = 0;
}

void file_watch_destroy(struct file_watch *watch)
{
	if (watch && watch->checking) {
		watch->checking->image = NULL;
		job_put(&watch->checking->job);
	}
	free(watch);
}

static void check_job_run(struct job *job, const struct finder *finder _unused_)
{
	struct check_job *j = container_of(job, struct check_job, job);

	j->state = identity_file_state(j->identity);
}

static void check_job_finish(struct job *job)
{
	struct check_job *j = container_of(job, struct check_job, job);

	if (!j->image)
		return;
	struct file_watch *watch = j->image->watch;

	watch->has_changed = j->state == FILE_CHANGED;
	if (j->state == FILE_UNCHANGED)
		watch->change_time = j->change_time;
	/* A file that is out of reach has most likely been deleted. The next drain tries again. */
	if (!watch->has_changed)
		j->image->unchanged_until = j->started;
	job_put(&take(watch->checking)->job);
}

static void check_job_destroy(struct job *job)
{
	struct check_job *j = container_of(job, struct check_job, job);

	identity_put(j->identity);
	free(j);
}

enum unnamed file_watch_check(struct image *image, struct job **awaited_ret)
{
	static const struct job_type type = { check_job_run, check_job_finish, check_job_destroy,
					      true };
	struct file_watch *watch = image->watch;

	if (watch->has_changed)
		return UNNAMED_CHANGED;
	if (!watch->checking) {
		int64_t now = monotonic_now(), change_time = identity_change_time(image->identity);

		if (change_time && change_time == watch->change_time) {
			image->unchanged_until = now;
			return NAMED;
		}
		watch->checking = new0(struct check_job);
		*watch->checking =
			(struct check_job){ JOB_INIT(&type, image->identity->opened_as.st_dev),
					    image,
					    identity_get(image->identity),
					    now,
					    change_time,
					    FILE_UNCHANGED };
		loader_submit(watch->loader, &watch->checking->job);
	}
	*awaited_ret = &watch->checking->job;
	return UNNAMED_SLOW_FILE;
}
