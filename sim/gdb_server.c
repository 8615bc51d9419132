// SPDX-License-Identifier: GPL-2.0-or-later
#include "sim/gdb_server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#define MAX_DATA 4096
#define HALTED_WAIT_MS 100
#define INTERRUPT 3

struct error *gdb_server_listen(struct gdb_server *server, unsigned int port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, {} };
	socklen_t size = sizeof(address);
	int fd = server->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, 1) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) < 0)
		return error_errno("cannot listen on port %u", port);
	server->port = ntohs(address.sin_port);
	return NULL;
}

static void hang_up(struct gdb_server *server)
{
	closep(&server->client);
	server->client = -1;
	server->halted = false;
	vec_deinit(&server->input);
}

void gdb_server_deinit(struct gdb_server *server)
{
	hang_up(server);
	closep(&server->listener);
}

static void reply(const struct gdb_server *server, const char *text)
{
	uint8_t sum = 0;

	for (const char *s = text; *s; s++)
		sum += *s;
	_cleanup_free_ char *packet = xasprintf("$%s#%02x", text, sum);

	send(server->client, packet, strlen(packet), MSG_NOSIGNAL);
}

static const char *access_memory(struct machine *machine, const char *packet, buffer *hex)
{
	uint8_t data[MAX_DATA];
	char *rest;
	uint64_t address = strtoull(packet + 1, &rest, 16),
		 len = *rest == ',' ? strtoull(rest + 1, &rest, 16) : 0;

	if (!len || len > MAX_DATA)
		return "E01";
	if (*packet == 'M') {
		if (*rest++ != ':' || strlen(rest) != 2 * len)
			return "E01";
		for (size_t i = 0; i < len; i++)
			data[i] = strtoul((char[]){ rest[2 * i], rest[2 * i + 1], '\0' }, NULL, 16);
		return machine_poke(machine, address, data, len) ? "OK" : "E14";
	}
	if (!machine_peek(machine, address, data, len))
		return "E14";
	for (size_t i = 0; i < 2 * len; i++)
		vec_push(hex, "0123456789abcdef"[data[i / 2] >> (i % 2 ? 0 : 4) & 15]);
	return buffer_string(hex);
}

/* GDB's usual order: r0 to r31, 32 floating-point registers, which read as 0 here, pc, msr, cr, lr.
 */
static const char *list_registers(struct machine *machine, buffer *hex)
{
	static const int after_pc[] = { UC_PPC_REG_MSR, UC_PPC_REG_CR, UC_PPC_REG_LR };
	uint64_t value = 0;

	for (int i = 0; i < 32; i++) {
		uc_reg_read(machine->core, UC_PPC_REG_0 + i, &value);
		buffer_printf(hex, "%08x", (uint32_t)value);
	}
	buffer_printf(hex, "%0*d%08x", 32 * 16, 0, machine->pc);
	array_for_each(name, after_pc) {
		uc_reg_read(machine->core, *name, &value);
		buffer_printf(hex, "%08x", (uint32_t)value);
	}
	return buffer_string(hex);
}

static void answer(struct gdb_server *server, struct machine *machine, const char *packet)
{
	_cleanup_vec_ buffer text = {};

	send(server->client, "+", 1, MSG_NOSIGNAL);
	if (*packet == 'c' || *packet == 'D')
		server->halted = false;
	if (*packet == 'm' || *packet == 'M')
		reply(server, server->halted ? access_memory(machine, packet, &text) : "E0e");
	else if (*packet == 'g')
		reply(server, server->halted ? list_registers(machine, &text) : "E0e");
	else if (starts_with(packet, "qSupported"))
		reply(server, "PacketSize=2000");
	else if (*packet != 'c')
		reply(server, *packet == '?' ? "S05" : *packet == 'D' ? "OK" : "");
}

static void take_packets(struct gdb_server *server, struct machine *machine)
{
	char *text = buffer_string(&server->input), *end = text + server->input.len;

	for (; text < end; text++) {
		if (*text == INTERRUPT && !server->halted) {
			server->halted = true;
			reply(server, "S02");
		} else if (*text == '$') {
			char *hash = memchr(text, '#', end - text);

			if (!hash || end - hash < 3)
				break;
			*hash = '\0';
			answer(server, machine, text + 1);
			text = hash + 2;
		}
	}
	server->input.len = end - text;
	memmove(server->input.items, text, server->input.len);
}

void gdb_server_serve(struct gdb_server *server, struct machine *machine)
{
	struct pollfd fd = { server->client >= 0 ? server->client : server->listener, POLLIN, 0 };
	char bytes[MAX_DATA];

	if (poll(&fd, 1, server->halted ? HALTED_WAIT_MS : 0) <= 0)
		return;
	if (server->client < 0) {
		server->client = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
		server->halted = server->client >= 0;
		setsockopt(server->client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
		return;
	}
	ssize_t got = read(server->client, bytes, sizeof(bytes));

	if (got <= 0 || server->input.len > 4 * MAX_DATA) {
		hang_up(server);
		return;
	}
	buffer_append(&server->input, bytes, got);
	take_packets(server, machine);
}
