// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/board/gdb_remote.h"

#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/text/split.h"

#define TIMEOUT (5 * NS_PER_S)
#define MAX_RESENDS 3
#define RUN_LENGTH_BIAS 29
#define MAX_STALE_READS 64
#define QUIET_MS 100

enum awaited {
	AWAIT_NOTHING,
	AWAIT_ACKNOWLEDGEMENT,
	AWAIT_REPLY,
	AWAIT_ANY_PACKET,
};

struct error *gdb_remote_init(struct gdb_remote *remote, const char *where)
{
	_cleanup_free_ char *copy = xstrdup(where);
	char *colon = strrchr(copy, ':'), *port = colon ? text_trim(colon + 1) : copy, *host = "";
	struct timeval timeout = { TIMEOUT / NS_PER_S, 0 };
	struct addrinfo *addresses;

	*remote = (struct gdb_remote){ .fd = -1 };
	if (colon) {
		*colon = '\0';
		host = text_trim(copy);
		host += *host == '[';
		host[strcspn(host, "]")] = '\0';
	}
	if (!isdigit((uint8_t)*port))
		return error_usage("--target takes gdb:HOST:PORT, such as gdb:localhost:3333");
	int status = getaddrinfo(*host ? host : "localhost", port,
				 &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &addresses);

	if (status)
		return error_new("cannot find %s: %s", where, gai_strerror(status));
	for (const struct addrinfo *a = addresses; a && remote->fd < 0; a = a->ai_next) {
		_cleanup_close_ int fd = socket(a->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

		setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
		if (connect(fd, a->ai_addr, a->ai_addrlen) == 0)
			remote->fd = take_fd(fd);
		status = errno == EINPROGRESS ? ETIMEDOUT : errno;
	}
	freeaddrinfo(addresses);
	errno = status;
	return remote->fd >= 0 ? NULL :
				 error_remedy(error_errno("cannot connect to %s", where),
					      "Start the probe's GDB server first.");
}

void gdb_remote_deinit(struct gdb_remote *remote)
{
	closep(&remote->fd);
	vec_deinit(&remote->reply);
	vec_deinit(&remote->console);
	vec_deinit(&remote->stray_stop);
	vec_deinit(&remote->sent);
}

struct error *gdb_remote_lost(struct gdb_remote *remote, const char *why)
{
	remote->broken = true;
	return error_remedy(error_new("the link to the target is lost: %s", why),
			    "Check the probe, and that no debugger is attached to it.");
}

static struct error *send_text(struct gdb_remote *remote, const char *text)
{
	if (remote->broken)
		return gdb_remote_lost(remote, "it failed earlier");
	for (size_t left = strlen(text); left;) {
		ssize_t sent = send(remote->fd, text, left, MSG_NOSIGNAL);

		if (sent < 0)
			return gdb_remote_lost(remote, strerror(errno));
		text += sent;
		left -= sent;
	}
	return NULL;
}

static struct error *next_byte(struct gdb_remote *remote, char *ret)
{
	if (remote->at == remote->len) {
		int64_t wait = remote->deadline - monotonic_now();

		if (wait <= 0 || poll(&(struct pollfd){ remote->fd, POLLIN, 0 }, 1,
				      (int)(wait / NS_PER_MS)) <= 0)
			return gdb_remote_lost(remote, "its GDB server does not answer");
		ssize_t got = read(remote->fd, remote->input, sizeof(remote->input));

		if (got <= 0)
			return gdb_remote_lost(remote,
					       got ? strerror(errno) :
						     "its GDB server closed the connection");
		remote->at = 0;
		remote->len = got;
	}
	*ret = remote->input[remote->at++];
	return NULL;
}

/* Reads from after the $ or % to the end of the checksum. */
static struct error *read_body(struct gdb_remote *remote, bool *intact_ret)
{
	char byte = 0, digits[3] = "";
	uint8_t sum = 0;

	remote->reply.len = 0;
	for (bool repeats = false;; repeats = !repeats && byte == '*') {
		TRY(next_byte(remote, &byte));
		if (byte == '#')
			break;
		if (remote->reply.len > 2 * GDB_MAX_PACKET_SIZE)
			return gdb_remote_lost(remote, "it does not speak GDB's protocol");
		sum += byte;
		if (!repeats && byte != '*')
			vec_push(&remote->reply, byte);
		for (int i = RUN_LENGTH_BIAS; repeats && remote->reply.len && i < byte; i++)
			vec_push(&remote->reply, *vec_last(&remote->reply));
	}
	TRY(next_byte(remote, &digits[0]));
	TRY(next_byte(remote, &digits[1]));
	*intact_ret = strtoul(digits, NULL, 16) == sum;
	return NULL;
}

static bool has_input(const struct gdb_remote *remote)
{
	return remote->at < remote->len ||
	       poll(&(struct pollfd){ remote->fd, POLLIN, 0 }, 1, 0) > 0;
}

/* Returns whether the packet in `reply` is the one that is awaited. Otherwise files it away. */
static bool sort_packet(struct gdb_remote *remote, bool is_notification, enum awaited awaited)
{
	const char *text = buffer_string(&remote->reply);
	/* Memory and registers can start with F too, but only a semihosting call has a comma. */
	bool is_stop = (*text && strchr("STWX", *text) && isxdigit((uint8_t)text[1])) ||
		       (*text == 'F' && strchr(text, ','));
	const char *stop = is_notification ? starts_with(text, "Stop:") : is_stop ? text : NULL;

	if (*text == 'O' && !streq(text, "OK")) {
		if (remote->console.len < GDB_MAX_PACKET_SIZE)
			buffer_puts(&remote->console, text + 1);
		return false;
	}
	if (!is_notification && (awaited == AWAIT_ANY_PACKET || (awaited == AWAIT_REPLY && !stop)))
		return true;
	if (stop && !remote->stray_stop.len)
		buffer_puts(&remote->stray_stop, stop);
	return false;
}

static struct error *receive(struct gdb_remote *remote, enum awaited awaited)
{
	remote->deadline = monotonic_now() + TIMEOUT;
	for (int resends = 0;
	     awaited != AWAIT_NOTHING || (!remote->stray_stop.len && has_input(remote));) {
		bool intact = false;
		char byte = 0;

		TRY(next_byte(remote, &byte));
		if (byte == '+' && awaited == AWAIT_ACKNOWLEDGEMENT)
			break;
		if (byte == '-')
			TRY(resends++ < MAX_RESENDS ?
				    send_text(remote, buffer_string(&remote->sent)) :
				    gdb_remote_lost(remote, "it keeps garbling packets"));
		if (byte == '$' || byte == '%')
			TRY(read_body(remote, &intact));
		if (byte == '$')
			TRY(send_text(remote, intact ? "+" : "-"));
		if (intact && sort_packet(remote, byte == '%', awaited))
			break;
	}
	return NULL;
}

struct error *gdb_remote_send(struct gdb_remote *remote, const char *command)
{
	uint8_t sum = 0;

	for (const char *s = command; *s; s++)
		sum += *s;
	remote->sent.len = remote->console.len = 0;
	buffer_printf(&remote->sent, "$%s#%02x", command, sum);
	return send_text(remote, buffer_string(&remote->sent)) ?:
		       receive(remote, AWAIT_ACKNOWLEDGEMENT);
}

struct error *gdb_remote_ask(struct gdb_remote *remote, const char *command)
{
	return gdb_remote_send(remote, command) ?: receive(remote, AWAIT_REPLY);
}

struct error *gdb_remote_receive(struct gdb_remote *remote)
{
	return receive(remote, AWAIT_ANY_PACKET);
}

struct error *gdb_remote_poll(struct gdb_remote *remote)
{
	return receive(remote, AWAIT_NOTHING);
}

struct error *gdb_remote_interrupt(struct gdb_remote *remote)
{
	return send_text(remote, "\3");
}

/* Closing a socket that has unread input resets it, and the server might then lose the command. */
void gdb_remote_continue_blindly(int fd)
{
	static const char command[] = "+$c#63";
	char ignored[4 * KIB];

	send(fd, command, sizeof(command) - 1, MSG_NOSIGNAL);
	for (int i = 0;
	     i < MAX_STALE_READS && poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, QUIET_MS) > 0 &&
	     read(fd, ignored, sizeof(ignored)) > 0;
	     i++) {
	}
}

static uint8_t digit_value(char digit)
{
	return (digit & 15) + (digit > '9' ? 9 : 0);
}

bool gdb_decode_hex(const char *hex, uint8_t *data, size_t len)
{
	for (size_t i = 0; i < len; i++, hex += 2) {
		if (!isxdigit((uint8_t)hex[0]) || !isxdigit((uint8_t)hex[1]))
			return false;
		data[i] = digit_value(hex[0]) << 4 | digit_value(hex[1]);
	}
	return true;
}
