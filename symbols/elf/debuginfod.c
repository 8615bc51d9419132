// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>

/* The part of libdebuginfod.so.1 that is used here. */
struct client_library {
	void *(*begin)(void);
	void (*end)(void *client);
	int (*find[2])(void *client, const char *build_id, int id_len, char **path_ret);
};

struct debuginfod {
	struct notes *notes;
	struct client_library library;
	void *client;
	bool given_up;
};

struct debuginfod *debuginfod_create(struct notes *notes)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	if (!urls || !urls[strspn(urls, " \t")])
		return NULL;
	struct debuginfod *d = new0(struct debuginfod);

	d->notes = notes;
	return d;
}

void debuginfod_destroy(struct debuginfod *d)
{
	if (d && d->client)
		d->library.end(d->client);
	free(d);
}

static bool start_client(struct debuginfod *d)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);

	if (!handle) {
		note(d->notes, "DEBUGINFOD_URLS is set, but libdebuginfod is not installed");
		return false;
	}
	d->library = (struct client_library){
		.begin = dlsym(handle, "debuginfod_begin"),
		.end = dlsym(handle, "debuginfod_end"),
		.find = { dlsym(handle, "debuginfod_find_debuginfo"),
			  dlsym(handle, "debuginfod_find_executable") },
	};
	/* The library's own defaults are three tries of 90 seconds. */
	setenv("DEBUGINFOD_TIMEOUT", "3", 0);
	setenv("DEBUGINFOD_RETRY_LIMIT", "0", 0);
	d->client = d->library.begin ? d->library.begin() : NULL;
	return d->client != NULL;
}

char *debuginfod_fetch(struct debuginfod *d, const char *build_id, bool executable)
{
	char *path = NULL;

	if (d->given_up || (!d->client && !start_client(d))) {
		d->given_up = true;
		return NULL;
	}
	int fd = d->library.find[executable](d->client, build_id, 0, &path);

	if (fd >= 0) {
		close(fd);
		return path;
	}
	if (fd != -ENOENT) {
		note(d->notes,
		     "debuginfod: %s: %s. Continuing without it; DEBUGINFOD_TIMEOUT sets the timeout",
		     getenv("DEBUGINFOD_URLS"), fd == -ETIME ? "no answer" : strerror(-fd));
		d->given_up = true;
	}
	return NULL;
}
