// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/service/control.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define SOCKET_NAME "control"
#define MAX_PACKET 4096
#define REQUEST_WAIT_S 2
/* How long a client waits for the first packet, and then for an answer that was deferred. */
#define ANSWER_WAIT_S 10
#define DEFERRED_ANSWER_WAIT_S 600
#define BACKLOG 16

/* An answer starts with one of these. An error's cause and remedy follow, a line each. */
enum {
	ANSWER_OK = '0',
	ANSWER_FAILED,
	ANSWER_USAGE,
	ANSWER_DEFERRED, /* the real answer follows in another packet */
};

/* By descriptor, as a socket's own path must be short. */
static struct sockaddr_un address_in(int directory_fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" SOCKET_NAME,
		 directory_fd);
	return address;
}

void control_remove(int directory_fd)
{
	unlinkat(directory_fd, SOCKET_NAME, 0);
}

struct error *control_listen(int directory_fd, int *fd_ret)
{
	_cleanup_close_ int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = address_in(directory_fd);

	control_remove(directory_fd);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    fchmodat(directory_fd, SOCKET_NAME, 0600, 0) < 0 || listen(fd, BACKLOG) < 0)
		return error_errno("cannot make the control socket");
	*fd_ret = take_fd(fd);
	return NULL;
}

static void set_timeout(int fd, int option, int seconds)
{
	setsockopt(fd, SOL_SOCKET, option, &(struct timeval){ .tv_sec = seconds },
		   sizeof(struct timeval));
}

/* Returns NULL with errno set to EAGAIN if no packet comes in time. */
static char *receive(int fd, int seconds)
{
	char packet[MAX_PACKET];
	ssize_t got;

	set_timeout(fd, SO_RCVTIMEO, seconds);
	do
		got = recv(fd, packet, sizeof(packet), 0);
	while (got < 0 && errno == EINTR);
	if (!got)
		errno = ECONNRESET;
	return got > 0 ? xstrndup(packet, got) : NULL;
}

int control_accept(int listener, char **request_ret)
{
	_cleanup_close_ int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;

	if (fd < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0)
		return -1;
	_cleanup_free_ char *request = receive(fd, REQUEST_WAIT_S);

	if (peer.uid != 0 && peer.uid != geteuid())
		control_answer(take_fd(fd),
			       error_new("only its owner and root may control that daemon"), NULL);
	if (fd < 0 || !request)
		return -1;
	*request_ret = take(request);
	return take_fd(fd);
}

bool control_defer(int connection)
{
	return send(connection, &(char){ ANSWER_DEFERRED }, 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

void control_answer(int connection, struct error *err, const char *text)
{
	_cleanup_free_ char *packet = err ? xasprintf("%c%s\n%s",
						      err->usage ? ANSWER_USAGE : ANSWER_FAILED,
						      err->cause, err->remedy ?: "") :
					    xasprintf("%c%s", ANSWER_OK, text ?: "");

	send(connection, packet, strlen(packet), MSG_NOSIGNAL | MSG_DONTWAIT);
	close(connection);
	error_destroy(err);
}

static struct error *error_of(char *packet)
{
	char *remedy = packet + 1, *cause = strsep(&remedy, "\n");
	struct error *err = *packet == ANSWER_USAGE ? error_usage("%s", cause) :
						      error_new("%s", cause);

	return remedy && *remedy ? error_remedy(err, "%s", remedy) : err;
}

static struct error *no_answer(const char *directory, int seconds)
{
	return error_remedy(error_new("the daemon of %s did not answer within %d seconds",
				      directory, seconds),
			    "It may be busy or suspended. See its log, and try again.");
}

struct error *control_request(const char *directory, const char *verb, const char *argument,
			      char **answer_ret)
{
	_cleanup_close_ int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	_cleanup_free_ char *request = xasprintf("%s %s", verb, argument ?: "");
	_cleanup_close_ int directory_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct sockaddr_un address = address_in(directory_fd);
	int wait = ANSWER_WAIT_S;

	*answer_ret = NULL;
	set_timeout(fd, SO_SNDTIMEO, wait);
	if (directory_fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
		if (errno == ENOENT || errno == ECONNREFUSED)
			return NULL;
		if (errno == EAGAIN)
			return no_answer(directory, wait);
		return error_remedy(error_errno("cannot reach the daemon of %s", directory),
				    "Only its owner and root may: use sudo.");
	}
	send(fd, request, strlen(request), MSG_NOSIGNAL);
	_cleanup_free_ char *packet = receive(fd, wait);

	if (packet && *packet == ANSWER_DEFERRED) {
		free(packet);
		wait = DEFERRED_ANSWER_WAIT_S;
		packet = receive(fd, wait);
	}
	if (!packet && errno == EAGAIN)
		return no_answer(directory, wait);
	/* With no answer, it has ended meanwhile. */
	if (packet && *packet != ANSWER_OK)
		return error_of(packet);
	*answer_ret = xstrdup(packet ? packet + 1 : NULL);
	return NULL;
}
