// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The grammar of -e. An event is HEAD[/TERMS/[MODIFIERS]], and the head is one of:
 *
 *   a PMU's name                          cpu/event=0x3c/
 *   mem:ADDRESS[/LENGTH][:ACCESS]         mem:0x401000:x
 *   NAME:COUNT[:MASK[:KERNEL[:USER]]]     OProfile's, known by the number after the name
 *   NAME[:MASK...][:MODIFIERS]            perf's, libpfm4's, a raw rNNNN or a tracepoint
 */
#include "daemon/events/parse.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "base/buffer.h"
#include "base/text/split.h"
#include "base/text/suggest.h"
#include "daemon/events/cpu_tables.h"
#include "daemon/events/generic.h"
#include "daemon/events/pmu.h"
#include "daemon/events/tracepoints.h"

#define MAX_UNIT_MASK 0xff
#define COUNTER_MASK_SHIFT 24

struct parser {
	const struct event_catalog *catalog;
	struct event event;
	bool names_pmu; /* the head is the name of the catalog's PMU */
	bool labelled;
};

static char *in_case(const char *text, int (*convert)(int))
{
	char *copy = xstrdup(text);

	for (char *s = copy; *s; s++)
		*s = (char)convert((uint8_t)*s);
	return copy;
}

static void extend_name(struct parser *p, const char *separator, const char *more)
{
	char *name = xasprintf("%s%s%s", p->event.name, separator, more);

	free(p->event.name);
	p->event.name = name;
}

#define MODIFIERS "ukhpUKPGHISDWe"

static bool are_modifiers(const char *text)
{
	return *text && !text[strspn(text, MODIFIERS)];
}

static void choose_modes(struct event *event, bool user, bool kernel, bool hypervisor)
{
	event->attr.exclude_user = !user;
	event->attr.exclude_kernel = !kernel;
	event->attr.exclude_hv = !hypervisor;
	event->modes_chosen = true;
}

/* A lone P asks for the highest precision. Otherwise each p counts, in either case. */
static void choose_precision(struct event *event, char *text)
{
	char *first = strpbrk(text, "pP");
	unsigned int precise = 0;

	if (!first)
		return;
	event->precise_max = *first == 'P' && !strpbrk(first + 1, "pP");
	for (char *s = first; !event->precise_max && (s = strpbrk(s, "pP")); *s++ = 'p')
		precise++;
	event->attr.precise_ip = MIN(precise, 3);
}

/* Those that change what is sampled become part of the name. */
static void add_modifiers_to_name(struct parser *p, const char *text)
{
	const char *colon = strrchr(p->event.name, ':');
	bool continues = p->names_pmu || (colon && are_modifiers(colon + 1));
	_cleanup_vec_ buffer kept = {};

	for (; *text; text++) {
		if (!strchr("SDWe", *text))
			vec_push(&kept, *text);
	}
	if (kept.len && !p->labelled)
		extend_name(p, continues ? "" : ":", buffer_string(&kept));
}

static struct error *apply_modifiers(struct parser *p, char *text)
{
	struct event *event = &p->event;
	struct perf_event_attr *attr = &event->attr;
	bool adds = event->modes_chosen;

	if (!are_modifiers(text))
		return error_remedy(
			error_usage("'%s' is not a modifier", text),
			"There are u, k and h for modes, G and H for guest and host, I to leave out idle time, "
			"p and P for precision, and S, W, D and e for groups.");
	for (char *s = text; (s = strpbrk(s, "UK"));)
		*s = (char)tolower((uint8_t)*s);
	choose_precision(event, text);
	if (strpbrk(text, "ukh"))
		choose_modes(event, strchr(text, 'u') || (adds && !attr->exclude_user),
			     strchr(text, 'k') || (adds && !attr->exclude_kernel),
			     strchr(text, 'h') || (adds && !attr->exclude_hv));
	attr->exclude_host |= strchr(text, 'G') && !strchr(text, 'H');
	attr->exclude_guest |= strchr(text, 'H') && !strchr(text, 'G');
	attr->exclude_idle |= strchr(text, 'I') != NULL;
	attr->pinned |= strchr(text, 'D') != NULL;
	attr->exclusive |= strchr(text, 'e') != NULL;
	event->reads_group |= strchr(text, 'S') != NULL;
	event->weak_group |= strchr(text, 'W') != NULL;
	add_modifiers_to_name(p, text);
	return NULL;
}

static struct error *parse_breakpoint(struct parser *p, char *rest)
{
	struct perf_event_attr *attr = &p->event.attr;
	char *length = text_field(&rest, ":"), *address = text_field(&length, "/");
	char *access = rest && (!are_modifiers(rest) || streq(rest, "W")) ? text_field(&rest, ":") :
									    NULL;
	uint64_t value;

	if (!parse_u64(address, &value) && !parse_hex(address, &value))
		return error_usage("'%s' is not an address", address);
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->bp_addr = value;
	for (const char *s = access ?: "rw"; *s; s++) {
		int c = tolower((uint8_t)*s);

		if (!strchr("rwx", c))
			return error_usage("the access is some of r, w and x, not '%s'", access);
		attr->bp_type |= c == 'r' ? HW_BREAKPOINT_R :
				 c == 'w' ? HW_BREAKPOINT_W :
					    HW_BREAKPOINT_X;
	}
	if (length && (!parse_u64(length, &value) || !value || value > 8))
		return error_usage("the length is 1, 2, 4 or 8, not '%s'", length);
	attr->bp_len = length					       ? value :
		       HOST_IS_X86 && attr->bp_type == HW_BREAKPOINT_X ? sizeof(long) :
									 4;
	_cleanup_free_ char *typed = xasprintf("mem:%s%s%s%s%s", address, length ? "/" : "",
					       length ?: "", access ? ":" : "", access ?: "");

	p->event.name = in_case(typed, tolower);
	return rest ? apply_modifiers(p, rest) : NULL;
}

static void offer_name(const struct event_name *name, void *data)
{
	suggestions_offer(data, name->name);
}

static struct error *unknown_event(const struct parser *p, const char *name)
{
	struct suggestions near = { .word = name };

	event_catalog_list(p->catalog, offer_name, &near);
	_cleanup_free_ char *hint = suggestions_text(&near);

	return error_remedy(error_usage("no event has the name '%s'", name),
			    "%s'ovprof events' lists them.", hint);
}

static bool resolve_perf_name(struct parser *p, const char *name)
{
	uint64_t raw;

	p->event.name = generic_event_find(name, &p->event.attr);
	if (strcaseeq(name, EXITS_EVENT)) {
		p->event.name = xstrdup(EXITS_EVENT);
		p->event.unit = xstrdup("ns");
		p->event.attr.type = PERF_TYPE_TRACEPOINT;
		p->event.is_exits = true;
	}
	if (strcaseeq(name, WALL_CLOCK_EVENT)) {
		p->event.name = xstrdup(WALL_CLOCK_EVENT);
		p->event.attr.type = PERF_TYPE_SOFTWARE;
		p->event.attr.config = PERF_COUNT_SW_CPU_CLOCK;
		p->event.is_wall_clock = true;
	}
	if (!p->event.name && tolower((uint8_t)name[0]) == 'r' && parse_hex(name + 1, &raw)) {
		p->event.name = in_case(name, tolower);
		p->event.attr.type = PERF_TYPE_RAW;
		p->event.attr.config = raw;
		if (p->catalog->is_intel)
			p->event.unit_mask = (int64_t)(raw >> 8 & MAX_UNIT_MASK);
	}
	return p->event.name != NULL;
}

static struct error *resolve_architectural(struct parser *p,
					   const struct architectural_event *known,
					   uint64_t unit_mask)
{
	struct event *event = &p->event;

	event->name = xstrdup(known->name);
	event->unit_mask = (int64_t)unit_mask;
	if (unit_mask != known->unit_mask && cpu_tables_know(p->catalog, known->name))
		return cpu_tables_encode_mask(p->catalog, known->name, unit_mask, event);
	if (!p->catalog->is_intel && unit_mask != known->unit_mask)
		return error_usage("on this CPU its only unit mask is 0x%02x", known->unit_mask);
	event->attr.type = p->catalog->is_intel ? PERF_TYPE_RAW : PERF_TYPE_HARDWARE;
	event->attr.config = p->catalog->is_intel ? known->code | unit_mask << 8 : known->generic;
	return NULL;
}

static struct error *check_unit_mask(uint64_t unit_mask)
{
	if (unit_mask <= MAX_UNIT_MASK)
		return NULL;
	struct error *err =
		error_usage("a unit mask has 8 bits, and %#" PRIx64 " has more", unit_mask);

	if (unit_mask % 256 || unit_mask >> 8 > MAX_UNIT_MASK)
		return err;
	return error_remedy(err,
			    "That is its place in the register. The unit mask is 0x%02" PRIx64 ".",
			    unit_mask >> 8);
}

/* OProfile's meaning of a name comes before libpfm4's here. */
static struct error *resolve_with_mask(struct parser *p, const char *name, const char *mask)
{
	const struct architectural_event *known = architectural_event_find(name);
	uint64_t number = known ? known->unit_mask : 0;
	bool by_name = mask && !parse_u64(mask, &number);

	TRY(check_unit_mask(number));
	if (resolve_perf_name(p, name))
		return by_name || number ? error_usage("it takes no unit mask") : NULL;
	if (known && !by_name)
		return resolve_architectural(p, known, number);
	if (!cpu_tables_know(p->catalog, name))
		return known ? error_usage("it has no unit mask '%s'", mask) :
			       unknown_event(p, name);
	p->event.name = in_case(name, toupper);
	if (mask && !by_name)
		return cpu_tables_encode_mask(p->catalog, name, number, &p->event);
	_cleanup_free_ char *text = xasprintf("%s%s%s", name, mask ? ":" : "", mask ?: "");

	/* Several qualifiers share the one field. */
	for (char *s = text; (s = strpbrk(s, "+|"));)
		*s = ':';
	return cpu_tables_encode(p->catalog, text, &p->event);
}

static struct error *parse_oprofile(struct parser *p, const char *name, char *rest)
{
	const char *count = text_field(&rest, ":"), *mask = text_field(&rest, ":");
	const char *kernel = text_field(&rest, ":"), *user = text_field(&rest, ":");
	uint64_t in_kernel = 1, in_user = 1;

	if (!parse_u64(count, &p->event.period) || !p->event.period)
		return error_usage("the count is a number of events above 0, not '%s'", count);
	if (rest || (kernel && !parse_u64(kernel, &in_kernel)) ||
	    (user && !parse_u64(user, &in_user)) || in_kernel > 1 || in_user > 1 ||
	    (!in_kernel && !in_user))
		return error_remedy(error_usage("KERNEL and USER are each 0 or 1, and not both 0"),
				    "The form is NAME:COUNT[:UNITMASK[:KERNEL[:USER]]].");
	TRY(resolve_with_mask(p, name, mask && *mask ? mask : NULL));
	if (kernel)
		choose_modes(&p->event, in_user, in_kernel, in_kernel);
	return NULL;
}

static struct error *resolve_name(struct parser *p, char *text)
{
	const struct architectural_event *known = architectural_event_find(text);

	if (resolve_perf_name(p, text))
		return NULL;
	if (cpu_tables_know(p->catalog, text)) {
		struct error *err = cpu_tables_encode(p->catalog, text, &p->event);

		if (!err || !known) {
			p->event.name = in_case(text, toupper);
			return err;
		}
		error_destroy(err);
	}
	if (known)
		return resolve_architectural(p, known, known->unit_mask);
	if (p->catalog->pmu && pmu_has_event(p->catalog, p->catalog->pmu, text)) {
		p->event.name = in_case(text, tolower);
		p->event.attr.type = PERF_TYPE_RAW;
		return pmu_apply_term(p->catalog, p->catalog->pmu, text, NULL, &p->event);
	}
	const char *name = text_field(&text, ":");

	if (text && resolve_perf_name(p, name))
		return apply_modifiers(p, text);
	if (text && tracepoint_find(p->catalog, name, text, &p->event))
		return NULL;
	if (text && tracepoints_are_listed(p->catalog))
		return error_remedy(error_usage("there is no event or tracepoint '%s:%s'", name,
						text),
				    "%s/available_events lists the tracepoints.",
				    p->catalog->tracing_directory);
	struct error *err = unknown_event(p, name);

	return text ? error_remedy(
			      err,
			      "%s A tracepoint needs root, and tracefs mounted on /sys/kernel/tracing.",
			      err->remedy) :
		      err;
}

/*
 * Some of libpfm4's unit masks and modifiers, such as SW and e, are spelled like perf's modifiers.
 */
static bool ends_in_modifiers(const struct parser *p, const char *head, const char *last)
{
	struct event ignored = {};

	if (!last || !are_modifiers(last + 1))
		return false;
	return !strpbrk(last + 1, "ISDWe") || !cpu_tables_know(p->catalog, head) ||
	       failed(cpu_tables_encode(p->catalog, head, &ignored));
}

static struct error *parse_head(struct parser *p, char *head)
{
	char *colon = strchr(head, ':'), *last = strrchr(head, ':');

	if (strncasecmp(head, "mem:", 4) == 0)
		return parse_breakpoint(p, head + 4);
	if (colon && isdigit((uint8_t)colon[1 + strspn(colon + 1, " ")])) {
		const char *name = text_field(&head, ":");

		return parse_oprofile(p, name, head);
	}
	char *modifiers = ends_in_modifiers(p, head, last) ? last + 1 : NULL;

	if (modifiers)
		*last = '\0';
	TRY(resolve_name(p, head));
	return modifiers ? apply_modifiers(p, modifiers) : NULL;
}

static struct error *number_term(const char *name, const char *value, uint64_t *ret)
{
	if (value && parse_count(value, ret) && *ret)
		return NULL;
	return error_usage("'%s' takes a number above 0, as in %s=1000", name, name);
}

static struct error *apply_threshold(struct parser *p, const char *value)
{
	uint64_t threshold;

	if (!value || !parse_u64(value, &threshold) || threshold > 0xff)
		return error_usage("'threshold' takes a number up to 255");
	if (p->event.attr.type != PERF_TYPE_RAW)
		return error_remedy(error_usage("it has no threshold"),
				    "Give the CPU's own name for it, or a raw event.");
	p->event.attr.config |= threshold << COUNTER_MASK_SHIFT;
	return NULL;
}

static struct error *apply_term(struct parser *p, const char *name, const char *value)
{
	struct event *event = &p->event;

	if (strcaseeq(name, "period"))
		return number_term(name, value, &event->period);
	if (strcaseeq(name, "freq"))
		return number_term(name, value, &event->frequency);
	if (strcaseeq(name, "threshold"))
		return apply_threshold(p, value);
	if (strcaseeq(name, "chain"))
		return error_usage(
			"'chain' is for 32-bit counters; Linux counts in 64 bits already");
	if (strcaseeq(name, "count") && !value) {
		event->counted = true;
	} else if (strcaseeq(name, "name") && value && *value) {
		free(event->name);
		event->name = xstrdup(value);
		p->labelled = true;
	} else if (p->names_pmu) {
		_cleanup_free_ char *generic = value ? NULL :
						       generic_event_find(name, &event->attr);
		_cleanup_free_ char *term =
			xasprintf("%s%s%s", name, value ? "=" : "", value ?: "");
		_cleanup_free_ char *lower = in_case(term, tolower);

		if (!p->labelled)
			extend_name(p, ends_with(event->name, "/") ? "" : ",", lower);
		return generic ? NULL :
				 pmu_apply_term(p->catalog, p->catalog->pmu, name, value, event);
	} else {
		return error_remedy(
			error_usage("unknown term '%s'", name),
			"There are period=N, freq=N, threshold=N, count and name=LABEL.");
	}
	return NULL;
}

static struct error *apply_terms(struct parser *p, char *terms, char *modifiers)
{
	for (char *term; (term = text_field(&terms, ","));) {
		const char *name = text_field(&term, "=");

		if (*name)
			TRY(apply_term(p, name, term ? text_trim(term) : NULL));
	}
	if (p->names_pmu && !p->labelled)
		extend_name(p, "", "/");
	modifiers += *modifiers == ':';
	return *modifiers ? apply_modifiers(p, modifiers) : NULL;
}

/* It is not the slash before a breakpoint's length. */
const char *event_find_terms(const char *text)
{
	const char *slash = strpbrk(text, "/,}");

	if (slash && *slash == '/' && strncasecmp(text, "mem:", 4) == 0 &&
	    isdigit((uint8_t)slash[1]))
		slash = strpbrk(slash + 1, "/,}");
	return slash && *slash == '/' ? slash : NULL;
}

static struct error *parse_event(struct parser *p, char *text)
{
	_cleanup_strings_ string_list pmus = {};
	char *terms = (char *)event_find_terms(text);

	if (!terms)
		return parse_head(p, text);
	*terms++ = '\0';
	char *end = strchr(terms, '/'), *head = text_trim(text);

	if (!end)
		return error_usage("its terms need a / after them");
	*end = '\0';
	pmu_list_named(p->catalog, head, &pmus);
	p->names_pmu = pmus.len && p->catalog->pmu;
	if (p->names_pmu) {
		_cleanup_free_ char *typed = in_case(head, tolower);

		p->event.name = xasprintf("%s/", pmus.len == 1 ? pmus.items[0] : typed);
		p->event.attr.type = PERF_TYPE_RAW;
	} else if (strcaseeq(head, "cpu")) {
		return error_remedy(error_new("this machine has no PMU named cpu"),
				    "'ovprof events' lists what it can count.");
	} else {
		TRY(parse_head(p, head));
	}
	return apply_terms(p, terms, text_trim(end + 1));
}

static struct error *parse_and_bind(struct parser *p, char *text, char *group_modifiers)
{
	TRY(parse_event(p, text_trim(text)));
	if (*group_modifiers)
		TRY(apply_modifiers(p, group_modifiers));
	if (!p->catalog->pmu || !event_is_hardware(&p->event.attr))
		return NULL;
	TRY(pmu_bind(p->catalog, p->catalog->pmu, &p->event));
	if (p->names_pmu || p->event.cpus)
		p->event.pmu = xstrdup(p->catalog->pmu);
	return NULL;
}

struct error *event_parse(const struct event_catalog *catalog, const char *text,
			  const char *group_modifiers, struct event *ret)
{
	_cleanup_free_ char *copy = xstrdup(text), *modifiers = xstrdup(group_modifiers);
	struct parser p = { catalog, .event.unit_mask = UNKNOWN };
	struct error *err = parse_and_bind(&p, copy, modifiers);

	*ret = p.event;
	return err;
}
