// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>

#include "base/os/sysfs.h"
#include "base/text/split.h"
#include "cli/oprofile/oprofile.h"
#include "config.h"
#include "store/session_dir.h"

#define SEPARATION_FILE "separate"

struct error *op_parse(struct invocation *invocation, struct command_line *line)
{
	char **args = invocation->args;

	if (*args && (streq(*args, "-v") || streq(*args, "--version"))) {
		printf("%s: " PACKAGE_STRING "\n", line->name);
		line->help = true;
		return NULL;
	}
	if (*args && (streq(*args, "-?") || streq(*args, "--usage")))
		*args = "--help";
	line->notes = &invocation->notes;
	return verb_parse(invocation, line);
}

void add_word(string_list *words, const char *format, ...)
{
	char *word;
	va_list args;

	va_start(args, format);
	if (vasprintf(&word, format, args) < 0)
		out_of_memory();
	va_end(args);
	vec_push(words, word);
}

struct error *run_verb(struct invocation *invocation, struct error *(*verb)(struct invocation *),
		       string_list *words)
{
	vec_push(words, NULL);
	invocation->args = words->items;
	struct error *err = verb(invocation);

	string_list_deinit(words);
	return err;
}

struct error *separation_parse(const char *list, struct op_separation *ret)
{
	_cleanup_free_ char *copy = xstrdup(list);

	for (char *rest = copy, *word; (word = text_field(&rest, ",\n"));) {
		bool all = strcaseeq(word, "all"), cpu = strcaseeq(word, "cpu");
		bool library = strcaseeq(word, "lib") || strcaseeq(word, "library") ||
			       strcaseeq(word, "kernel");
		bool thread = strcaseeq(word, "thread") || strcaseeq(word, "tid");

		if (strcaseeq(word, "none"))
			*ret = (struct op_separation){};
		else if (*word && !all && !cpu && !library && !thread && !strcaseeq(word, "tgid") &&
			 !strcaseeq(word, "unitmask"))
			return error_remedy(error_usage("cannot separate or merge by '%s'", word),
					    "Choose from: none, lib, kernel, thread, cpu and all.");
		ret->libraries |= all || library;
		ret->cpus |= all || cpu;
		ret->threads |= all || thread;
	}
	return NULL;
}

struct error *separation_save(const char *directory, const struct op_separation *separate)
{
	_cleanup_close_ int directory_fd = -1;

	TRY(session_dir_open(directory, &directory_fd));
	_cleanup_close_ int fd = openat(directory_fd, SEPARATION_FILE,
					O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
					0644);

	if (fd < 0 || dprintf(fd, "none%s%s%s\n", separate->libraries ? ",lib" : "",
			      separate->cpus ? ",cpu" : "", separate->threads ? ",thread" : "") < 0)
		return error_errno("cannot write in %s", directory);
	return NULL;
}

#define FIELD(name) offsetof(struct op_input, name)

const struct option_spec op_input_specs[] = {
	{ "session-dir", 0, OPTION_STRING, FIELD(options.session_dir), "DIR",
	  "by default ./" OPERF_SESSION_DIR ", or else\n" OPCONTROL_SESSION_DIR },
	{ "image-path", 'p', OPTION_LIST, FIELD(options.symbols.image_paths), "DIRS",
	  "also look for binaries in DIRS" },
	{ "root", 'R', OPTION_STRING, FIELD(options.symbols.root), "DIR",
	  "the profiled system's files are under DIR" },
	{ "exclude-dependent", 'x', OPTION_FLAG, FIELD(own_image_only), NULL,
	  "leave out libraries and the kernel" },
	VERBOSE,
	{},
};

const struct option_spec op_symbol_specs[] = {
	{ "include-symbols", 'i', OPTION_LIST, FIELD(included), "SYMBOLS", "only these" },
	{ "exclude-symbols", 'e', OPTION_LIST, FIELD(excluded), "SYMBOLS", "leave out these" },
	{ "merge", 'm', OPTION_LIST, FIELD(merged), "LIST",
	  "any of lib, cpu, tid, tgid, unitmask and all" },
	{ "demangle", 'D', OPTION_STRING, FIELD(demangle), "STYLE",
	  "normal or smart, which are the same" },
	{},
};

enum tag {
	TAG_EVENT,
	TAG_COUNT,
	TAG_UNIT_MASK,
	TAG_CPU,
	TAG_DOMAIN,
	TAG_VCPU,
	TAG_TID,
	TAG_TGID,
	TAG_SESSION,
	TAG_SESSION_EXCLUDE,
	/* ovprof's filter does not get the rest. */
	TAG_IMAGE,
	TAG_IMAGE_EXCLUDE,
	TAG_LIB_IMAGE,
	TAG_ARCHIVE,
	NR_TAGS,
};

static const char *const tags[NR_TAGS] = {
	"event", "count",   "unit-mask",       "cpu",	"domain",	 "vcpu",      "tid",
	"tgid",	 "session", "session-exclude", "image", "image-exclude", "lib-image", "archive"
};

/* A path is made absolute, and any kernel's file stands for the kernel. */
static void add_images(string_list *globs, const char *list)
{
	_cleanup_free_ char *copy = xstrdup(list);

	for (char *rest = copy, *word; (word = text_field(&rest, ","));) {
		char *real = strchr(word, '/') ? realpath(word, NULL) : NULL;

		vec_push(globs, real ?: xstrdup(word));
		if (starts_with(path_basename(word), "vmlinu") || streq(word, "no-vmlinux"))
			vec_push(globs, xstrdup("vmlinux"));
		if (starts_with(path_basename(word), "xen-syms"))
			vec_push(globs, xstrdup("xen"));
	}
}

static struct error *choose_separation(const struct op_input *input, const char *directory,
				       struct op_separation *ret)
{
	_cleanup_free_ char *saved = read_small_file("%s/" SEPARATION_FILE, directory);
	struct op_separation merged = {};

	TRY(separation_parse(saved ?: "", ret));
	vec_for_each(list, &input->merged)
		TRY(separation_parse(*list, &merged));
	*ret = (struct op_separation){ ret->libraries && !merged.libraries,
				       ret->cpus && !merged.cpus, ret->threads && !merged.threads };
	return NULL;
}

struct error *op_select(const struct op_input *input, const word_list *words,
			struct op_selection *ret)
{
	struct op_request *request = &ret->request;
	const char *values[NR_TAGS] = {};

	if (input->demangle && strcaseeq(input->demangle, "none"))
		return error_usage("--demangle=none is not supported: names are saved demangled");
	vec_for_each(word, words) {
		_cleanup_free_ char *name = xstrndup(*word, strcspn(*word, ":"));
		unsigned int tag = strchr(*word, ':') ? name_lookup(tags, name, NR_TAGS) : NR_TAGS;

		if (tag == NR_TAGS)
			add_images(&request->images, *word);
		else
			values[tag] = *word + strlen(name) + 1;
		ret->is_restricted |= tag != TAG_ARCHIVE;
	}
	if (!values[TAG_SESSION] && !values[TAG_SESSION_EXCLUDE])
		values[TAG_SESSION] = CURRENT_SESSION;
	for (enum tag tag = 0; tag < TAG_IMAGE; tag++) {
		if (values[tag] && !strcaseeq(values[tag], "all"))
			add_word(&ret->terms, "%s:%s", tags[tag], values[tag]);
	}
	add_images(&request->images, values[TAG_IMAGE]);
	add_images(&request->excluded_images, values[TAG_IMAGE_EXCLUDE]);
	add_images(&request->libraries, values[TAG_LIB_IMAGE]);
	word_list_split(&input->included, &request->symbols);
	word_list_split(&input->excluded, &request->excluded_symbols);
	request->own_image_only = input->own_image_only;
	ret->is_restricted |= input->own_image_only;

	const char *directory = values[TAG_ARCHIVE]		   ?:
					input->options.session_dir ?:
					access(OPERF_SESSION_DIR, F_OK) == 0 ?
					OPERF_SESSION_DIR :
					OPCONTROL_SESSION_DIR;

	ret->options = input->options;
	ret->options.input = ret->path = session_dir_recording(directory);
	/* The usual remedy names -i, which means something else here. */
	if (access(ret->path, F_OK) && errno == ENOENT)
		return error_remedy(error_new("%s holds no recording", directory),
				    "Make one with operf or opcontrol, or use --session-dir.");
	ret->options.symbols.root = values[TAG_ARCHIVE] ?: input->options.symbols.root;
	ret->options.no_inline = true;
	return choose_separation(input, directory, &request->separate);
}

static bool is_from_xen(struct profile *profile)
{
	vec_for_each(run, &profile->recording->runs) {
		if (starts_with(run->info.source, "xen") &&
		    profile_selects_run(profile, &run->info))
			return true;
	}
	return false;
}

/* Xenoprof's CPUs were the vCPUs. */
static struct error *use_vcpus_as_cpus(struct op_selection *selection, struct profile *profile)
{
	struct filter *filter = &profile->filter;

	selection->request.cpus_are_vcpus = true;
	if ((filter->fields & BIT(FIELD_CPU)) && (filter->fields & BIT(FIELD_VCPU)))
		return error_remedy(
			error_usage("under Xen, cpu: selects the vCPU, just as vcpu: does"),
			"Give one of them. 'ovprof report cpu:N' selects a physical CPU.");
	filter_replace_field(filter, FIELD_CPU, FIELD_VCPU);
	return NULL;
}

struct error *op_selection_open(struct op_selection *selection, struct profile *profile,
				struct notes *notes)
{
	word_list terms = { (const char **)selection->terms.items, selection->terms.len, 0 };

	TRY(profile_open(profile, &selection->options, &terms, notes));
	return is_from_xen(profile) ? use_vcpus_as_cpus(selection, profile) : NULL;
}

void op_selection_deinit(struct op_selection *selection)
{
	string_list_deinit(&selection->terms);
	op_request_deinit(&selection->request);
	free(selection->path);
}
