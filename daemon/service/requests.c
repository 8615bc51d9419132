// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/service/requests.h"

#include "daemon/service/control.h"

#define MAX_QUEUED 64

void requests_accept(request_queue *queue, int listener)
{
	_cleanup_free_ char *text = NULL;
	_cleanup_close_ int connection = control_accept(listener, &text);

	if (connection < 0)
		return;
	char *argument = text, *verb = strsep(&argument, " ");
	bool is_quick = streq(verb, "status");

	if (!is_quick && queue->len >= MAX_QUEUED)
		control_answer(take_fd(connection),
			       error_remedy(error_new("the daemon has too many requests waiting"),
					    "Try again later."),
			       NULL);
	/* A client that has timed out has told its user that the request failed. */
	else if (is_quick || control_defer(connection))
		vec_push(queue, { take_fd(connection), take(text), argument ?: "" });
}

ssize_t requests_find(const request_queue *queue, const char *verb)
{
	vec_for_each(request, queue) {
		if (streq(request->verb, verb))
			return request - queue->items;
	}
	return -1;
}

struct request requests_take(request_queue *queue, size_t position)
{
	struct request request = queue->items[position];

	vec_remove(queue, position);
	return request;
}

void requests_deinit(request_queue *queue)
{
	vec_for_each(request, queue) {
		close(request->connection);
		free(request->verb);
	}
	vec_deinit(queue);
}
