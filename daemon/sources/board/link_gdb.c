// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A link over GDB's remote protocol, to a JTAG probe or a simulator. The core must be halted while
 * its memory is accessed.
 */
#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/buffer.h"
#include "base/text/split.h"
#include "daemon/sources/board/link.h"

#define TIMEOUT (5 * NS_PER_S)
#define USUAL_PACKET_SIZE 400
#define MAX_PACKET_SIZE (64 * KIB)
#define COMMAND_OVERHEAD 32
#define MAX_RESENDS 3
#define INTERRUPT "\3"
#define RUN_LENGTH_BIAS 29

struct gdb {
	struct link link;
	int fd;
	bool halted, broken;
	int64_t halted_at, deadline;
	size_t chunk; /* the bytes of memory that fit in a packet */
	char input[4 * KIB];
	size_t at, len;
	buffer sent, reply;
};

static struct gdb *gdb_of(struct link *link)
{
	return container_of(link, struct gdb, link);
}

static struct error *lost(struct gdb *g, const char *why)
{
	g->broken = true;
	return error_remedy(error_new("the link to the target is lost: %s", why),
			    "Check the probe, and that no debugger is attached to it.");
}

static struct error *send_text(struct gdb *g, const char *text)
{
	for (size_t left = strlen(text); left;) {
		ssize_t sent = send(g->fd, text, left, MSG_NOSIGNAL);

		if (sent < 0)
			return lost(g, strerror(errno));
		text += sent;
		left -= sent;
	}
	return NULL;
}

static struct error *next_byte(struct gdb *g, char *ret)
{
	if (g->at == g->len) {
		int64_t wait = g->deadline - monotonic_now();

		if (wait <= 0 ||
		    poll(&(struct pollfd){ g->fd, POLLIN, 0 }, 1, (int)(wait / NS_PER_MS)) <= 0)
			return lost(g, "its GDB server does not answer");
		ssize_t got = read(g->fd, g->input, sizeof(g->input));

		if (got <= 0)
			return lost(g,
				    got ? strerror(errno) : "its GDB server closed the connection");
		g->at = 0;
		g->len = got;
	}
	*ret = g->input[g->at++];
	return NULL;
}

/* Reads from after the $ to the end of the checksum. */
static struct error *read_body(struct gdb *g, bool *intact_ret)
{
	char byte = 0, digits[3] = "";
	uint8_t sum = 0;

	g->reply.len = 0;
	for (bool repeats = false;; repeats = !repeats && byte == '*') {
		TRY(next_byte(g, &byte));
		if (byte == '#')
			break;
		if (g->reply.len > 2 * MAX_PACKET_SIZE)
			return lost(g, "it does not speak GDB's protocol");
		sum += byte;
		if (!repeats && byte != '*')
			vec_push(&g->reply, byte);
		for (int i = RUN_LENGTH_BIAS; repeats && g->reply.len && i < byte; i++)
			vec_push(&g->reply, *vec_last(&g->reply));
	}
	TRY(next_byte(g, &digits[0]));
	TRY(next_byte(g, &digits[1]));
	*intact_ret = strtoul(digits, NULL, 16) == sum;
	return send_text(g, *intact_ret ? "+" : "-");
}

/* With @only_ack, it returns at the acknowledgement of what was sent. */
static struct error *receive(struct gdb *g, bool only_ack)
{
	g->deadline = monotonic_now() + TIMEOUT;
	for (int resends = 0;;) {
		bool intact = false;
		char byte = 0;

		TRY(next_byte(g, &byte));
		if (byte == '+' && only_ack)
			return NULL;
		if (byte == '-')
			TRY(resends++ < MAX_RESENDS ? send_text(g, buffer_string(&g->sent)) :
						      lost(g, "it keeps garbling packets"));
		if (byte == '$')
			TRY(read_body(g, &intact));
		const char *reply = buffer_string(&g->reply);

		/* The target's console output can come at any time. */
		if (intact && !only_ack && (reply[0] != 'O' || streq(reply, "OK")))
			return NULL;
	}
}

/* Anything that comes before the acknowledgement, such as news of a stop, is not the answer. */
static struct error *command(struct gdb *g, const char *text, bool has_answer)
{
	uint8_t sum = 0;

	if (g->broken)
		return lost(g, "it failed earlier");
	for (const char *s = text; *s; s++)
		sum += *s;
	g->sent.len = 0;
	buffer_printf(&g->sent, "$%s#%02x", text, sum);
	TRY(send_text(g, buffer_string(&g->sent)));
	TRY(receive(g, true));
	return has_answer ? receive(g, false) : NULL;
}

static struct error *check_stop(struct gdb *g)
{
	/* A semihosting call, which is told that it was interrupted. */
	if (*buffer_string(&g->reply) == 'F')
		TRY(command(g, "F-1,4,C", true));
	const char *reply = buffer_string(&g->reply);

	g->halted = true;
	g->halted_at = monotonic_now();
	g->link.halts++;
	return *reply == 'S' || *reply == 'T' ? NULL : lost(g, "its program has ended");
}

static struct error *gdb_hold(struct link *link, bool held)
{
	struct gdb *g = gdb_of(link);

	if (g->broken)
		return lost(g, "it failed earlier");
	if (held == g->halted)
		return NULL;
	if (held)
		return send_text(g, INTERRUPT) ?: receive(g, false) ?: check_stop(g);
	g->halted = false;
	link->halted_time += monotonic_now() - g->halted_at;
	return command(g, "c", false);
}

static struct error *connect_to(struct gdb *g, const char *where)
{
	_cleanup_free_ char *copy = xstrdup(where);
	char *colon = strrchr(copy, ':'), *port = colon ? text_trim(colon + 1) : copy, *host = "";
	struct timeval timeout = { TIMEOUT / NS_PER_S, 0 };
	struct addrinfo *addresses;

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
	for (const struct addrinfo *a = addresses; a && g->fd < 0; a = a->ai_next) {
		_cleanup_close_ int fd = socket(a->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

		setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
		if (connect(fd, a->ai_addr, a->ai_addrlen) == 0)
			g->fd = take_fd(fd);
		status = errno == EINPROGRESS ? ETIMEDOUT : errno;
	}
	freeaddrinfo(addresses);
	errno = status;
	return g->fd >= 0 ? NULL :
			    error_remedy(error_errno("cannot connect to %s", where),
					 "Start the probe's GDB server first.");
}

static struct error *gdb_open(const char *where, struct link **ret)
{
	struct gdb *g = new0(struct gdb);

	*ret = &g->link;
	g->fd = -1;
	TRY(connect_to(g, where));
	TRY(command(g, "qSupported", true));
	const char *offer = strstr(buffer_string(&g->reply), "PacketSize=");
	uint64_t size = offer ? strtoull(strchr(offer, '=') + 1, NULL, 16) : USUAL_PACKET_SIZE;

	g->chunk =
		(MIN(MAX(size, 2 * COMMAND_OVERHEAD), MAX_PACKET_SIZE) - COMMAND_OVERHEAD) / 8 * 4;
	/* A server halts the core as a client connects. */
	return command(g, "?", true) ?: check_stop(g);
}

/*
 * Some probes leave the core halted after a detach, so we resume the core and close the connection.
 */
static void gdb_close(struct link *link)
{
	struct gdb *g = gdb_of(link);

	if (g->fd >= 0 && !g->broken)
		error_destroy(gdb_hold(link, false));
	closep(&g->fd);
	vec_deinit(&g->sent);
	vec_deinit(&g->reply);
	free(g);
}

static uint8_t digit_value(char digit)
{
	return (digit & 15) + (digit > '9' ? 9 : 0);
}

static struct error *gdb_read(struct link *link, uint32_t address, void *data, size_t len)
{
	struct gdb *g = gdb_of(link);

	for (size_t done = 0; done < len;) {
		size_t wanted = MIN(len - done, g->chunk);
		_cleanup_free_ char *text = xasprintf("m%zx,%zx", address + done, wanted);

		TRY(command(g, text, true));
		const char *hex = buffer_string(&g->reply);

		/* An error is an E and two digits. An answer may be shorter than was asked for. */
		if (!g->reply.len || g->reply.len % 2 || g->reply.len > 2 * wanted ||
		    strspn(hex, "0123456789abcdefABCDEF") != g->reply.len)
			return link_out_of_reach(link, address + done);
		for (; *hex; hex += 2)
			((uint8_t *)data)[done++] = digit_value(hex[0]) << 4 | digit_value(hex[1]);
	}
	return NULL;
}

static struct error *gdb_write(struct link *link, uint32_t address, const void *data, size_t len)
{
	struct gdb *g = gdb_of(link);

	for (size_t done = 0; done < len;) {
		size_t end = MIN(len, done + g->chunk);
		_cleanup_vec_ buffer text = {};

		buffer_printf(&text, "M%zx,%zx:", address + done, end - done);
		while (done < end)
			buffer_printf(&text, "%02x", ((const uint8_t *)data)[done++]);
		TRY(command(g, buffer_string(&text), true));
		if (!streq(buffer_string(&g->reply), "OK"))
			return link_out_of_reach(link, address);
	}
	return NULL;
}

const struct link_type gdb_link = {
	"gdb", true, gdb_open, gdb_close, gdb_hold, gdb_read, gdb_write
};
