// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf/exit_format.h"

#include <ctype.h>
#include <inttypes.h>

/* The values of the field `isa`. */
#define ISA_VMX 1
#define ISA_SVM 2
/* The upper bits of Intel's reason are flags. */
#define VMX_BASIC_REASON 0xffff

/* The line is like "field:unsigned long guest_rip;	offset:16;	size:8;	signed:0;". */
static struct error *find_field(const char *text, const char *name, struct trace_field *ret)
{
	_cleanup_free_ char *start = xasprintf(" %s;\toffset:", name);
	char *rest = strstr(text, start);

	if (!rest)
		return error_new("it has no field %s", name);
	ret->offset = strtoull(rest + strlen(start), &rest, 10);
	const char *size = starts_with(rest, ";\tsize:");

	ret->size = size ? strtoull(size, NULL, 10) : 0;
	return ret->size && ret->size <= sizeof(uint64_t) ?
		       NULL :
		       error_new("its field %s is not a number", name);
}

/* Parses a sum such as "0x040 + 14" or "-1ull", which must end at a comma. */
static bool parse_sum(const char *text, uint64_t *ret)
{
	*ret = 0;
	for (char *end;; text = end + 1) {
		text += strspn(text, " (");
		if (!isdigit((uint8_t)text[*text == '-']))
			return false;
		*ret += strtoull(text, &end, 0);
		end += strspn(end, "uUlL) ");
		if (*end != '+')
			return *end == ',';
	}
}

static uint64_t reason_mask(const struct exit_format *format, uint64_t isa)
{
	return isa == ISA_VMX			      ? VMX_BASIC_REASON :
	       format->reason.size < sizeof(uint64_t) ? BIT(8 * format->reason.size) - 1 :
							UINT64_MAX;
}

/* Reads the entries of the next __print_symbolic(VALUE, { NUMBER, "NAME" }, ...), and returns their
 * end. */
static const char *parse_names(struct exit_format *format, uint64_t isa, const char *text)
{
	const char *call = strstr(text, "__print_symbolic");

	if (!call)
		return text;
	for (text = strchrnul(call, '{'); *text == '{'; text += strspn(text, "}, ")) {
		const char *entry = text + 1, *name = strchrnul(entry, '"');
		uint64_t reason;

		if (!*name)
			return name;
		text = strchrnul(++name, '"');
		if (!*text)
			break;
		_cleanup_free_ char *copy = xstrndup(name, text++ - name);

		if (!*copy || !parse_sum(entry, &reason))
			continue;
		typeof(format->reasons.items) known =
			hash_get(&format->reasons, { isa, reason & reason_mask(format, isa) });

		known->name = known->name ?: string_pool_intern(&format->names, copy);
	}
	return text;
}

struct error *exit_format_parse(const char *text, struct exit_format *ret)
{
	TRY(find_field(text, "exit_reason", &ret->reason));
	TRY(find_field(text, "guest_rip", &ret->address));
	TRY(find_field(text, "isa", &ret->isa));
	/* Under any other condition, we would not know which list is whose. */
	const char *choice = strstr(text, "(REC->isa == 1) ? __print_symbolic");

	if (choice)
		parse_names(ret, ISA_SVM, parse_names(ret, ISA_VMX, choice));
	return NULL;
}

void exit_format_deinit(struct exit_format *format)
{
	hash_deinit(&format->reasons);
	string_pool_deinit(&format->names);
}

static uint64_t read_field(struct cursor *raw, struct trace_field field)
{
	*raw = cursor_at(*raw, field.offset);
	return cursor_uint(raw, field.size);
}

const char *exit_format_decode(struct exit_format *format, struct cursor raw, uint64_t *address_ret)
{
	uint64_t isa = read_field(&raw, format->isa);
	uint64_t reason = read_field(&raw, format->reason) & reason_mask(format, isa);

	*address_ret = read_field(&raw, format->address);
	if (raw.bad)
		return NULL;
	typeof(format->reasons.items) known = hash_get(&format->reasons, { isa, reason });

	if (!known->name) {
		_cleanup_free_ char *number = xasprintf("0x%" PRIx64, reason);

		known->name = string_pool_intern(&format->names, number);
	}
	return known->name;
}
