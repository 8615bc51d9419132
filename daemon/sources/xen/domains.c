// SPDX-License-Identifier: GPL-2.0-or-later
#include "config.h"

#ifdef HAVE_XEN
#include "daemon/sources/xen/domains.h"

#include <xenstore.h>

#include "daemon/system/xen.h"

#define SCAN_INTERVAL (200 * NS_PER_MS)
#define DOMAINS_AT_ONCE 64

typedef VEC(xc_domaininfo_t) domain_list;

/* A guest is listed from when it first runs, by when it has its name, until it shuts down. */
static struct error *list_guests(const struct xen_domains *d, domain_list *ret)
{
	xc_domaininfo_t infos[DOMAINS_AT_ONCE];

	for (uint32_t first = 1;; first = infos[DOMAINS_AT_ONCE - 1].domain + 1) {
		int count = xc_domain_getinfolist(d->control, first, DOMAINS_AT_ONCE, infos);

		if (count < 0)
			return error_remedy(
				error_errno("cannot list Xen's domains"),
				"Run as root, with an ovprof built for this version of Xen.");
		for (int i = 0; i < count; i++) {
			if (infos[i].cpu_time &&
			    !(infos[i].flags & (XEN_DOMINF_dying | XEN_DOMINF_shutdown)))
				vec_push(ret, infos[i]);
		}
		if (count < DOMAINS_AT_ONCE)
			return NULL;
	}
}

static char *name_of(const struct xen_domains *d, int32_t id)
{
	_cleanup_free_ char *path = xasprintf("/local/domain/%d/name", id);
	_cleanup_free_ char *name = d->store ? xs_read(d->store, XBT_NULL, path, NULL) : NULL;

	if (name && *name && !streq(name, "host") && !streq(name, "guest"))
		return take(name);
	return xasprintf("%s-%d", name && *name ? name : "domain", id);
}

static bool is_wanted_name(const struct xen_domains *d, const char *name)
{
	vec_for_each(wanted, &d->wanted_names) {
		if (streq(*wanted, name))
			return true;
	}
	return d->all;
}

static struct error *want(struct xen_domains *d, const domain_list *guests, const char *word)
{
	_cleanup_vec_ buffer known = {};
	char *found = NULL;
	uint64_t id = UINT64_MAX;

	d->all |= strcaseeq(word, "all");
	if (strcaseeq(word, "all") || (parse_u64(word, &id) && !id) ||
	    strcaseeq(word, "Domain-0") || strcaseeq(word, "dom0") || strcaseeq(word, "host"))
		return NULL;
	vec_for_each(guest, guests) {
		char *name = name_of(d, guest->domain);

		buffer_printf(&known, "%s%s (%d)", known.len ? ", " : "There is ", name,
			      guest->domain);
		if (guest->domain == id || streq(name, word) || (!found && strcaseeq(name, word))) {
			free(found);
			found = take(name);
		}
		free(name);
	}
	if (!found)
		return error_remedy(error_new("Xen has no running domain '%s'", word), "%s.",
				    known.len ? buffer_string(&known) : "No guest is running");
	vec_push(&d->wanted_names, found);
	return NULL;
}

static struct error *want_all_of(struct xen_domains *d, const domain_list *guests,
				 const word_list *lists)
{
	_cleanup_strings_ string_list words = {};

	word_list_split(lists, &words);
	vec_for_each(word, &words)
		TRY(want(d, guests, *word));
	return NULL;
}

static void be_silent(xentoollog_logger *logger _unused_, xentoollog_level level _unused_,
		      int errnum _unused_, const char *context _unused_,
		      const char *format _unused_, va_list args _unused_)
{
}

xentoollog_logger xen_silent_logger = { .vmessage = be_silent };

struct error *xen_domains_init(struct xen_domains *d, const struct source_request *request)
{
	const struct xen_options *options = &request->options->xen;
	_cleanup_vec_ domain_list guests = {};

	*d = (struct xen_domains){
		.request = request,
		.all = !options->passive.len && !options->active.len,
	};
	TRY(xen_check_control_domain());
	if (request->scope->kind != SCOPE_SYSTEM || !request->scope->all_cpus ||
	    request->scope->cgroup_fd >= 0)
		return error_remedy(
			error_usage(
				"Xen's sources sample whole domains, so they take no -p, -C or --cgroup"),
			"Choose guests with --passive-domains.");
	d->control = xc_interface_open(&xen_silent_logger, &xen_silent_logger, 0);
	if (!d->control)
		return error_remedy(error_errno("cannot open Xen's control interface"),
				    "Run as root, after: modprobe xen-privcmd");
	d->store = xs_open(0);
	TRY(list_guests(d, &guests));
	TRY(want_all_of(d, &guests, &options->passive));
	return want_all_of(d, &guests, &options->active);
}

void xen_domains_deinit(struct xen_domains *d)
{
	vec_for_each(guest, &d->guests)
		free(guest->name);
	hash_deinit(&d->guests);
	hash_deinit(&d->pins);
	string_list_deinit(&d->wanted_names);
	xs_close(d->store);
	if (d->control)
		xc_interface_close(d->control);
}

static bool add_guest(struct xen_domains *d, const xc_domaininfo_t *info, struct sink *sink)
{
	struct xen_domain *guest = hash_get(&d->guests, info->domain);
	_cleanup_vec_ buffer uuid = {};

	guest->name = name_of(d, info->domain);
	guest->nr_vcpus = MIN(info->max_vcpu_id + 1, MAX_CPUS);
	guest->is_hvm = info->flags & XEN_DOMINF_hvm_guest;
	guest->wanted = is_wanted_name(d, guest->name);
	for (size_t i = 0; i < sizeof(info->handle); i++)
		buffer_printf(&uuid, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
			      info->handle[i]);
	if (guest->wanted)
		emit(sink, RECORD_DOMAIN, monotonic_now(),
		     .domain = &(struct domain_record){ DOMAIN_OF_XEN, guest->key, guest->name,
							buffer_string(&uuid) });
	else
		note(d->request->notes,
		     "the guest %s is not sampled; --passive-domains all includes it", guest->name);
	return guest->wanted;
}

bool xen_domains_update(struct xen_domains *d, struct sink *sink)
{
	_cleanup_vec_ domain_list infos = {};
	bool changed = false;

	if (monotonic_now() < d->next_scan || failed(list_guests(d, &infos)))
		return false;
	d->next_scan = monotonic_now() + SCAN_INTERVAL;
	vec_for_each(guest, &d->guests)
		guest->listed = false;
	vec_for_each(info, &infos) {
		if (!hash_find(&d->guests, info->domain))
			changed |= add_guest(d, info, sink);
		hash_get(&d->guests, info->domain)->listed = true;
	}
	vec_for_each(guest, &d->guests)
		changed |= guest->wanted && !guest->listed;
	return changed;
}

void xen_domains_reap(struct xen_domains *d, struct sink *sink)
{
	for (size_t i = d->guests.len; i-- > 0;) {
		struct xen_domain *guest = &d->guests.items[i];

		if (guest->listed)
			continue;
		emit(sink, RECORD_DOMAIN, monotonic_now(),
		     .domain = &(struct domain_record){ .change = DOMAIN_GONE,
							.number = guest->key });
		xen_pins_forget(&d->pins, guest->key);
		free(guest->name);
		hash_remove(&d->guests, guest);
	}
}

void xen_domains_finish(const struct xen_domains *d)
{
	if (d->request->options->xen.active.len)
		note(d->request->notes,
		     "to name the programs of an active guest, add its own recording: ovprof merge THIS.db GUEST.db");
}
#endif
