// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/parse.h"
#include "base/text/escape.h"
#include "base/text/format.h"
#include "cli/daemon.h"
#include "cli/oprofile/daemonrc.h"
#include "cli/oprofile/oprofile.h"
#include "daemon/service/control.h"

struct opcontrol {
	bool setup, start_daemon, start, dump, stop, shutdown, reset, status, lists, no_vmlinux;
	const char *save, *depth, *separate, *image, *vmlinux, *xen, *directory;
	const char *passive_domains, *passive_images, *active_domains;
	word_list events;
	struct daemonrc rc;
	const char *session_dir;
};

#define FIELD(name) offsetof(struct opcontrol, name)
#define RINGS_SIZE_THEMSELVES "the rings are sized for the rate"

static const struct option_spec specs[] = {
	{ "setup", 0, OPTION_FLAG, FIELD(setup), NULL, "only save the settings" },
	{ "start-daemon", 0, OPTION_FLAG, FIELD(start_daemon), NULL, "start the daemon, paused" },
	{ "start", 's', OPTION_FLAG, FIELD(start), NULL, "start sampling" },
	{ "dump", 'd', OPTION_FLAG, FIELD(dump), NULL,
	  "wait until the samples so far are written" },
	{ "stop", 't', OPTION_FLAG, FIELD(stop), NULL, "pause" },
	{ "shutdown", 0, OPTION_FLAG, FIELD(shutdown), NULL, "end the daemon; so does -h" },
	{ "deinit", 0, OPTION_FLAG, FIELD(shutdown), NULL, "likewise" },
	{ "reset", 0, OPTION_FLAG, FIELD(reset), NULL, "erase the current session" },
	{ "save", 0, OPTION_STRING, FIELD(save), "NAME", "save the current session as NAME" },
	{ "status", 0, OPTION_FLAG, FIELD(status), NULL, "show the state and the settings" },
	{ "list-events", 'l', OPTION_FLAG, FIELD(lists), NULL, "list the events" },
	{ "event", 'e', OPTION_LIST, FIELD(events), "EVENT", "what to sample, or default" },
	{ "callgraph", 'c', OPTION_STRING, FIELD(depth), "DEPTH",
	  "record whole stacks, unless the depth is 0" },
	{ "separate", 'p', OPTION_STRING, FIELD(separate), "LIST",
	  "none, lib, kernel, thread, cpu or all" },
	{ "image", 'i', OPTION_STRING, FIELD(image), "all", "every image is sampled" },
	{ "vmlinux", 0, OPTION_STRING, FIELD(vmlinux), "FILE", "the kernel" },
	{ "no-vmlinux", 0, OPTION_FLAG, FIELD(no_vmlinux), NULL, "name the kernel from kallsyms" },
	{ "xen", 0, OPTION_STRING, FIELD(xen), "FILE", "the hypervisor: xen-syms" },
	{ "passive-domains", 0, OPTION_STRING, FIELD(passive_domains), "IDS",
	  "Xen's guests to sample" },
	{ "passive-images", 0, OPTION_STRING, FIELD(passive_images), "FILES", "their kernels" },
	{ "active-domains", 0, OPTION_STRING, FIELD(active_domains), "IDS",
	  "Xen's guests that also record themselves" },
	{ "session-dir", 0, OPTION_STRING, FIELD(directory), "DIR",
	  "by default " OPCONTROL_SESSION_DIR },
	IGNORED("init", 0, NULL, "no module needs loading"),
	IGNORED("kernel-range", 0, "RANGE", "the kernel's bounds come from its symbols"),
	IGNORED("buffer-size", 0, "N", RINGS_SIZE_THEMSELVES),
	IGNORED("buffer-watershed", 0, "N", RINGS_SIZE_THEMSELVES),
	IGNORED("cpu-buffer-size", 0, "N", RINGS_SIZE_THEMSELVES),
	VERBOSE,
	{},
};

static void opcontrol_deinit(struct opcontrol *o)
{
	daemonrc_deinit(&o->rc);
}

static struct short_text event_key(size_t number)
{
	struct short_text key;

	snprintf(key.text, sizeof(key.text), "CHOSEN_EVENTS_%zu", number);
	return key;
}

/* A setting outlives the directory that it was given in. */
static void set_path(struct daemonrc *rc, const char *key, const char *path)
{
	_cleanup_free_ char *here = path && *path != '/' ? realpath(".", NULL) : NULL;
	_cleanup_free_ char *whole =
		here && !strcaseeq(path, "none") ? xasprintf("%s/%s", here, path) : NULL;

	daemonrc_set(rc, key, whole ?: path);
}

static struct error *apply_settings(struct opcontrol *o)
{
	struct op_separation separate = {};
	struct daemonrc *rc = &o->rc;
	uint64_t depth;

	if (o->depth && !parse_u64(o->depth, &depth))
		return error_usage("--callgraph takes a depth, not '%s'", o->depth);
	if (o->vmlinux && access(o->vmlinux, R_OK) < 0)
		return error_errno("cannot read %s", o->vmlinux);
	TRY(separation_parse(o->separate ?: "", &separate));
	if (o->separate) {
		daemonrc_set(rc, "SEPARATE_LIB", separate.libraries ? "1" : "0");
		daemonrc_set(rc, "SEPARATE_KERNEL", separate.libraries ? "1" : "0");
		daemonrc_set(rc, "SEPARATE_THREAD", separate.threads ? "1" : "0");
		daemonrc_set(rc, "SEPARATE_CPU", separate.cpus ? "1" : "0");
	}
	size_t count = 0;

	vec_for_each(event, &o->events) {
		if (!strcaseeq(*event, "default"))
			daemonrc_set(rc, event_key(count++).text, *event);
	}
	_cleanup_free_ char *chosen = o->events.len ? xasprintf("%zu", count) : NULL;

	daemonrc_set(rc, "NR_CHOSEN", chosen);
	daemonrc_set(rc, "CALLGRAPH", o->depth);
	daemonrc_set(rc, "IMAGE_FILTER", o->image && strcaseeq(o->image, "all") ? "" : o->image);
	set_path(rc, "VMLINUX", o->no_vmlinux ? "none" : o->vmlinux);
	set_path(rc, "XENIMAGE", o->xen);
	set_path(rc, "SESSION_DIR", o->directory);
	return NULL;
}

static const char *session_dir_of(const struct daemonrc *rc)
{
	return daemonrc_get(rc, "SESSION_DIR") ?: OPCONTROL_SESSION_DIR;
}

/* While the daemon runs, changes wait in a second file. *@running_ret is its directory, or NULL. */
static struct error *settle(struct opcontrol *o, char **running_ret, struct notes *notes)
{
	_cleanup_free_ char *path = xasprintf("%s/.oprofile/daemonrc", getenv("HOME") ?: "/root");
	_cleanup_free_ char *waiting = xasprintf("%s_new", path), *answer = NULL;

	TRY(daemonrc_load(&o->rc, path));
	TRY(control_request(session_dir_of(&o->rc), "status", NULL, &answer));
	if (answer)
		*running_ret = xstrdup(session_dir_of(&o->rc));
	TRY(daemonrc_load(&o->rc, waiting));
	TRY(apply_settings(o));
	if (answer && o->rc.changed)
		note(notes, "the daemon is running, so the new settings apply after --shutdown");
	if (o->rc.changed)
		TRY(daemonrc_save(&o->rc, waiting));
	if (!answer)
		rename(waiting, path);
	return NULL;
}

static void add_option(string_list *words, const char *name, const char *value)
{
	if (value)
		add_word(words, "--%s=%s", name, value);
}

static struct error *start(const struct opcontrol *o, struct notes *notes)
{
	const struct daemonrc *rc = &o->rc;
	_cleanup_strings_ string_list words = {};
	uint64_t events = 0;

	parse_u64(daemonrc_get(rc, "NR_CHOSEN") ?: "0", &events);
	for (size_t i = 0; i < events; i++) {
		const char *event = daemonrc_get(rc, event_key(i).text);

		if (!event)
			return error_remedy(
				error_new("daemonrc has no %s, which its NR_CHOSEN calls for",
					  event_key(i).text),
				"Choose the events again with --event.");
		add_option(&words, "event", event);
	}
	add_option(&words, "stacks", daemonrc_get(rc, "CALLGRAPH") ? "yes" : NULL);
	add_option(&words, "vmlinux", daemonrc_get(rc, "VMLINUX"));
	add_option(&words, "xen", daemonrc_get(rc, "XENIMAGE"));
	add_option(&words, "passive-domains", o->passive_domains);
	add_option(&words, "passive-images", o->passive_images);
	add_option(&words, "active-domains", o->active_domains);
	add_option(&words, "paused", o->start ? NULL : "yes");
	vec_push(&words, NULL);
	if (daemonrc_get(rc, "IMAGE_FILTER"))
		note(notes,
		     "--image is ignored, because every image is sampled. Select images in opreport instead");
	TRY(daemon_start(o->session_dir, words.items, false, notes));
	return separation_save(o->session_dir,
			       &(struct op_separation){ daemonrc_get(rc, "SEPARATE_LIB") ||
								daemonrc_get(rc, "SEPARATE_KERNEL"),
							daemonrc_get(rc, "SEPARATE_CPU"),
							daemonrc_get(rc, "SEPARATE_THREAD") });
}

static struct error *show_status(const struct opcontrol *o)
{
	_cleanup_free_ char *answer = NULL;

	TRY(control_request(o->session_dir, "status", NULL, &answer));
	printf("Daemon %s\n%s",
	       !answer			   ? "not running" :
	       strstr(answer, " paused\n") ? "paused" :
					     "running",
	       answer ?: "");
	vec_for_each(line, &o->rc.lines) {
		_cleanup_free_ char *text = text_printable(*line);

		puts(text);
	}
	return NULL;
}

static struct error *act(const struct opcontrol *o, bool running, struct notes *notes)
{
	const struct {
		bool asked;
		const char *verb;
	} orders[] = { { o->stop, "stop" },
		       { o->dump, "dump" },
		       { o->save, "save" },
		       { o->reset, "reset" },
		       { o->start && running, "start" } };

	array_for_each(order, orders) {
		if (order->asked)
			TRY(daemon_order(o->session_dir, order->verb,
					 streq(order->verb, "save") ? o->save : NULL, notes));
	}
	if ((o->start || o->start_daemon) && !running)
		TRY(start(o, notes));
	else if (o->passive_domains || o->passive_images || o->active_domains)
		note(notes,
		     "domains are not saved in the settings. Pass them with the --start or --start-daemon that starts the daemon");
	if (o->shutdown)
		TRY(daemon_order(o->session_dir, "shutdown", NULL, notes));
	return o->status ? show_status(o) : NULL;
}

struct error *command_opcontrol(struct invocation *invocation)
{
	_cleanup_(opcontrol_deinit) struct opcontrol o = {};
	_cleanup_line_ struct command_line line = {
		.name = "opcontrol",
		.synopsis = "OPTIONS",
		.description =
			"Control ovprof's daemon with OProfile's options. Settings are kept in\n~/.oprofile/daemonrc.",
		.examples =
			"  opcontrol --no-vmlinux --separate=cpu --start\n  opcontrol --dump && opreport -l\n",
		.groups = { { specs, &o } },
	};
	_cleanup_free_ char *running = NULL;

	for (char **arg = invocation->args; *arg; arg++)
		*arg = streq(*arg, "-h") ? "--shutdown" : *arg;
	TRY(op_parse(invocation, &line));
	if (line.help)
		return NULL;
	if (!line.given)
		return error_remedy(error_usage("opcontrol needs an option"),
				    "'opcontrol --help' lists them.");
	if (o.lists)
		return run_verb(invocation, verb_events, &(string_list){});
	TRY(settle(&o, &running, &invocation->notes));
	o.session_dir = running ?: session_dir_of(&o.rc);
	return act(&o, running, &invocation->notes);
}
