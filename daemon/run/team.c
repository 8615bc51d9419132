// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/run/team.h"

#include <pthread.h>
#include <semaphore.h>

struct member {
	struct team *team;
	pthread_t id;
	sem_t go;
};

struct team {
	team_fn *fn; /* or NULL, to exit */
	void *data;
	sem_t done;
	unsigned int size;
	struct member members[MAX_TEAM_SIZE];
};

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore) < 0)
		;
}

static void *thread_main(void *data)
{
	struct member *member = data;
	struct team *team = member->team;

	for (wait_for(&member->go); team->fn; wait_for(&member->go)) {
		team->fn(member - team->members, team->data);
		sem_post(&team->done);
	}
	return NULL;
}

struct error *team_create(unsigned int size, struct team **ret)
{
	struct team *team = *ret = new0(struct team);

	sem_init(&team->done, 0, 0);
	for (team->size = 1; team->size < size; team->size++) {
		struct member *member = &team->members[team->size];
		_cleanup_free_ char *name = xasprintf("ovprof-lane%u", team->size);

		member->team = team;
		sem_init(&member->go, 0, 0);
		errno = pthread_create(&member->id, NULL, thread_main, member);
		if (errno)
			return error_errno("cannot start %u sampling threads", size);
		pthread_setname_np(member->id, name);
	}
	return NULL;
}

void team_destroy(struct team *team)
{
	if (!team)
		return;
	team->fn = NULL;
	for (unsigned int i = 1; i < team->size; i++) {
		sem_post(&team->members[i].go);
		pthread_join(team->members[i].id, NULL);
	}
	free(team);
}

void team_run(struct team *team, uint64_t members, team_fn *fn, void *data)
{
	unsigned int started = 0;

	team->fn = fn;
	team->data = data;
	for (unsigned int i = 1; i < team->size; i++) {
		if (!(members & BIT(i)))
			continue;
		sem_post(&team->members[i].go);
		started++;
	}
	if (members & 1)
		fn(0, data);
	while (started--)
		wait_for(&team->done);
}
