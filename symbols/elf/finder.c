// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/finder.h"

#include <fts.h>
#include <sys/stat.h>

#include "base/os/regular_file.h"
#include "base/os/sysfs.h"
#include "base/parse.h"
#include "base/text/split.h"
#include "symbols/elf/debuginfod.h"
#include "symbols/elf/symbols.h"

#define MAX_INDEXED_FILES 500000

const struct option_spec symbol_option_specs[] = {
	{ "vmlinux", 0, OPTION_SINGLE, offsetof(struct symbol_options, vmlinux), "FILE",
	  "the kernel: vmlinux, vmlinuz, System.map or a\nsaved /proc/kallsyms" },
	{ "xen", 0, OPTION_SINGLE, offsetof(struct symbol_options, xen), "FILE",
	  "the hypervisor: xen-syms" },
	{ "firmware", 0, OPTION_SINGLE, offsetof(struct symbol_options, firmware), "FILE",
	  "a bare-metal target's ELF file" },
	{ "guest-image", 0, OPTION_LIST, offsetof(struct symbol_options, guest_images),
	  "GUEST=FILE", "a guest's vmlinuz, vmlinux or kallsyms; GUEST is\na name, an id or all" },
	{ "guest-root", 0, OPTION_LIST, offsetof(struct symbol_options, guest_roots), "GUEST=DIR",
	  "that guest's files are under DIR" },
	{ "image-path", 0, OPTION_LIST, offsetof(struct symbol_options, image_paths), "DIRS",
	  "also look for binaries and debug files in DIRS" },
	{ "root", 0, OPTION_SINGLE, offsetof(struct symbol_options, root), "DIR",
	  "the profiled system's files are under DIR" },
	{},
};

static int compare_base_names(const void *a, const void *b)
{
	return strcmp(path_basename(*(char *const *)a), path_basename(*(char *const *)b));
}

static void index_directory(struct finder *finder, char *directory)
{
	FTS *tree = fts_open((char *[]){ directory, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	for (FTSENT *entry;
	     tree && finder->files.len < MAX_INDEXED_FILES && (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
			vec_push(&finder->files, xstrdup(entry->fts_path));
	}
	if (tree)
		fts_close(tree);
}

static struct error *check_directory(const char *option, const char *path)
{
	struct stat st;

	if (stat(path, &st) < 0)
		return error_errno("%s %s", option, path);
	if (!S_ISDIR(st.st_mode))
		return error_remedy(error_new("%s %s: not a directory", option, path),
				    "Name the directory that holds the file.");
	return NULL;
}

bool guest_path_is_for(const struct guest_path *option, const char *name, int64_t number)
{
	uint64_t id;

	return strcaseeq(option->domain, "all") || strcaseeq(option->domain, name) ||
	       (parse_u64(option->domain, &id) && id == (uint64_t)number);
}

static const struct guest_path *find_guest_path(const guest_paths *options, const char *name,
						int64_t number)
{
	const struct guest_path *found = NULL;

	vec_for_each(option, options) {
		if (guest_path_is_for(option, name, number) &&
		    (!found || !strcaseeq(option->domain, "all")))
			found = option;
	}
	return found;
}

const struct guest_path *finder_guest_image(const struct finder *finder, const char *name,
					    int64_t number)
{
	return find_guest_path(&finder->guest_images, name, number);
}

const char *finder_guest_root(const struct finder *finder, const char *name, int64_t number)
{
	const struct guest_path *option = find_guest_path(&finder->guest_roots, name, number);

	return option ? option->path : NULL;
}

struct error *finder_add_guest_image(struct finder *finder, const char *domain, const char *path)
{
	if (access(path, R_OK) < 0)
		return error_errno("cannot open %s, the kernel for %s", path, domain);
	vec_push(&finder->guest_images, { xstrdup(domain), xstrdup(path) });
	return NULL;
}

static struct error *add_guest_root(struct finder *finder, const char *domain, const char *path)
{
	TRY(check_directory("--guest-root", path));
	vec_push(&finder->guest_roots, { xstrdup(domain), xstrdup(path) });
	return NULL;
}

/* @text is GUEST=PATH, or a path for all guests. */
static struct error *add_guest_option(struct finder *finder, const char *text, const char *usage,
				      struct error *(*add)(struct finder *finder,
							   const char *domain, const char *path))
{
	_cleanup_free_ char *copy = xstrdup(text);
	char *path = copy, *domain = text_field(&path, "=");

	if (!path || access(text, F_OK) == 0)
		return add(finder, "all", path ? text : domain);
	if (!*domain || !*text_trim(path))
		return error_usage("%s, not '%s'", usage, text);
	return add(finder, domain, text_trim(path));
}

struct error *finder_init(struct finder *finder, const struct symbol_options *options,
			  enum elf_access access)
{
	*finder = (struct finder){ .root = options->root ?: "",
				   .vmlinux = options->vmlinux,
				   .xen = options->xen,
				   .firmware = options->firmware,
				   .access = access };
	if (options->root)
		TRY(check_directory("--root", options->root));
	vec_for_each(text, &options->guest_images)
		TRY(add_guest_option(finder, *text, "--guest-image takes GUEST=FILE",
				     finder_add_guest_image));
	vec_for_each(text, &options->guest_roots)
		TRY(add_guest_option(finder, *text, "--guest-root takes GUEST=DIR",
				     add_guest_root));
	vec_for_each(list, &options->image_paths) {
		_cleanup_free_ char *copy = xstrdup(*list);

		for (char *rest = copy, *directory; (directory = text_field(&rest, ":,"));) {
			if (!*directory)
				continue;
			TRY(check_directory("--image-path", directory));
			vec_push(&finder->directories, xstrdup(directory));
			index_directory(finder, directory);
		}
	}
	vec_sort(&finder->files, compare_base_names);
	return elf_cache_init(&finder->cache);
}

static void guest_paths_deinit(guest_paths *options)
{
	vec_for_each(option, options) {
		free(option->domain);
		free(option->path);
	}
	vec_deinit(options);
}

void finder_deinit(struct finder *finder)
{
	guest_paths_deinit(&finder->guest_images);
	guest_paths_deinit(&finder->guest_roots);
	string_list_deinit(&finder->directories);
	string_list_deinit(&finder->files);
	elf_cache_deinit(&finder->cache);
}

#define add_path(paths, ...) vec_push(paths, xasprintf(__VA_ARGS__))

void finder_indexed_paths(const struct finder *finder, const char *name, string_list *ret)
{
	size_t low = 0, high = finder->files.len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(path_basename(finder->files.items[middle]), name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < finder->files.len; low++) {
		const char *suffix = starts_with(path_basename(finder->files.items[low]), name);

		if (!suffix)
			break;
		if (!*suffix || *suffix == '.' || *suffix == '-')
			vec_push(ret, xstrdup(finder->files.items[low]));
	}
}

void finder_kernel_paths(const struct finder *finder, const struct wanted_image *wanted,
			 string_list *ret)
{
	static const char *const places[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
		{ "/boot/vmlinuz-", "" },
		{ "/lib/modules/", "/vmlinuz" },
	};

	if (wanted->symbol_file)
		vec_push(ret, xstrdup(wanted->symbol_file));
	finder_indexed_paths(finder, "vmlinux", ret);
	finder_indexed_paths(finder, "vmlinuz", ret);
	for (const char *const *release = wanted->kernel_releases; release && *release; release++) {
		array_for_each(place, places)
			add_path(ret, "%s%s%s%s", finder->root, (*place)[0], *release, (*place)[1]);
	}
}

/* The kernel spells a dash in a module's name as an underscore. */
static bool is_module_file(const char *path, const char *module)
{
	const char *file = path_basename(path);

	for (; *module && *module != '.'; file++, module++) {
		if (*file != *module && !(strchr("-_", *module) && (*file == '-' || *file == '_')))
			return false;
	}
	return starts_with(file, ".ko");
}

static void add_installed_module(const struct finder *finder, const char *release,
				 const char *module, string_list *paths)
{
	_cleanup_free_ char *list =
		read_small_file("%s/lib/modules/%s/modules.dep", finder->root, release);

	for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
		char *file = strsep(&line, ":");

		if (!is_module_file(file, module))
			continue;
		add_path(paths, "%s/lib/modules/%s/%s", finder->root, release, file);
		add_path(paths, "%s/usr/lib/debug/lib/modules/%s/%.*s.ko", finder->root, release,
			 (int)(strstr(path_basename(file), ".ko") - file), file);
	}
}

static void add_module_paths(const struct finder *finder, const struct wanted_image *wanted,
			     string_list *paths)
{
	const char *module = path_basename(wanted->path);

	vec_for_each(file, &finder->files) {
		if (is_module_file(*file, module))
			vec_push(paths, xstrdup(*file));
	}
	for (const char *const *release = wanted->kernel_releases; *release; release++)
		add_installed_module(finder, *release, module, paths);
}

static void add_build_id_paths(const struct finder *finder, const char *id, string_list *paths)
{
	const char *home = getenv("HOME");

	add_path(paths, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", finder->root, id, id + 2);
	add_path(paths, "%s/usr/lib/.build-id/%.2s/%s", finder->root, id, id + 2);
	vec_for_each(directory, &finder->directories)
		add_path(paths, "%s/.build-id/%.2s/%s.debug", *directory, id, id + 2);
	if (home) { /* perf's cache */
		add_path(paths, "%s/.debug/.build-id/%.2s/%s/elf", home, id, id + 2);
		add_path(paths, "%s/.debug/.build-id/%.2s/%s/debug", home, id, id + 2);
	}
}

struct debug_link {
	const char *name; /* or NULL */
	uint32_t crc;
};

static struct debug_link debug_link_of(struct elf_file *binary)
{
	if (!binary)
		return (struct debug_link){};
	struct cursor c = elf_section_cursor(binary, elf_section_named(binary, ".gnu_debuglink"));
	struct debug_link link = { .name = cursor_string(&c) };

	cursor_align(&c, 4);
	link.crc = cursor_u32(&c);
	return c.bad || strchr(link.name, '/') ? (struct debug_link){} : link;
}

static void list_candidates(const struct finder *finder, const struct wanted_image *wanted,
			    struct debug_link link, string_list *paths)
{
	const char *root = finder->root, *path = wanted->path;
	int directory = (int)(path_basename(path) - path);

	if (streq(path, "vmlinux")) {
		if (finder->vmlinux)
			vec_push(paths, xstrdup(finder->vmlinux));
		finder_kernel_paths(finder, wanted, paths);
	} else {
		if (finder->firmware)
			vec_push(paths, xstrdup(finder->firmware));
		if (path[0] == '/') {
			add_path(paths, "%s%s", root, path);
			add_path(paths, "%s/usr/lib/debug%s", root, path);
			add_path(paths, "%s/usr/lib/debug%s.debug", root, path);
		}
		if (wanted->symbol_file)
			vec_push(paths, xstrdup(wanted->symbol_file));
		if (wanted->kernel_releases)
			add_module_paths(finder, wanted, paths);
		else
			finder_indexed_paths(finder, path_basename(path), paths);
	}
	if (build_id_valid(wanted->build_id))
		add_build_id_paths(finder, wanted->build_id, paths);
	if (link.name) {
		add_path(paths, "%s%.*s%s", root, directory, path, link.name);
		add_path(paths, "%s%.*s.debug/%s", root, directory, path, link.name);
		add_path(paths, "%s/usr/lib/debug%.*s%s", root, directory, path, link.name);
		finder_indexed_paths(finder, link.name, paths);
	}
	elf_cache_paths(&finder->cache,
			wanted->build_id && *wanted->build_id ? wanted->build_id : wanted->checksum,
			paths);
}

static bool has_part(struct elf_file *file, enum wanted_part part)
{
	switch (part) {
	case WANT_SYMBOLS:
		return elf_has_all_symbols(file);
	case WANT_DWARF:
		return elf_section_named(file, ".debug_info") ||
		       elf_section_named(file, ".zdebug_info") ||
		       elf_section_named(file, ".debug_str");
	case WANT_FRAMES:
		return elf_section_named(file, ".debug_frame") ||
		       elf_section_named(file, ".zdebug_frame");
	default:
		/* A debug file has the sections, but not their contents. */
		vec_for_each(section, &file->sections) {
			if (section->header.sh_flags & SHF_EXECINSTR)
				return section->header.sh_type != SHT_NOBITS;
		}
		return file->sections_are_inferred;
	}
}

static bool is_same_build(const struct elf_file *file, const struct wanted_image *wanted,
			  struct debug_link link)
{
	struct checksum checksum;

	if (wanted->build_id && *wanted->build_id)
		return build_id_equal(file->build_id.hex, wanted->build_id);
	if ((!wanted->checksum && !link.name) || failed(elf_checksum(file, &checksum)))
		return false;
	return (wanted->checksum && streq(checksum.text, wanted->checksum)) ||
	       (link.name && checksum.crc == link.crc);
}

/* A debug file has other offsets than its binary, so only code is compared with a mapping. */
static bool is_same_layout(struct elf_file *file, const struct wanted_image *wanted,
			   enum wanted_part part)
{
	return (part != WANT_CODE || elf_fits_mapping(file, wanted->mapping)) &&
	       (!wanted->binary || elf_fits_binary(file, wanted->binary)) &&
	       (!wanted->function_starts || elf_fits_functions(file, wanted->function_starts));
}

static struct elf_file *try_candidate(const struct finder *finder, const char *path,
				      const struct wanted_image *wanted, enum wanted_part part,
				      struct notes *notes)
{
	_cleanup_elf_ struct elf_file *file = NULL;
	/* A user's debug link must not have the daemon unpack gigabytes, only to refuse them. */
	bool may_unpack = finder->access == ELF_ACCESS_MAP || wanted->kernel_releases;
	_cleanup_error_ struct error *err =
		may_unpack ? elf_file_open(path, finder->access, &file) :
			     elf_file_adopt(open_regular(path, 0), path, finder->access, &file);

	if (err) {
		/* Most candidates do not exist, or are not ELF, and that is no news. */
		if (notes && (err->errnum == ERRNUM_DAMAGED || err->errnum == EMFILE ||
			      err->errnum == ENFILE))
			note_error(notes, take(err));
		return NULL;
	}
	if (!has_part(file, part))
		return NULL;
	bool same_build = is_same_build(file, wanted, debug_link_of(wanted->binary));

	if (same_build && is_same_layout(file, wanted, part))
		return take(file);
	if (notes && same_build)
		note(notes,
		     "not using %s: it has the build id of the %s that ran, but its code is at other addresses",
		     path, path_basename(wanted->path));
	else if (notes && wanted->build_id && *wanted->build_id)
		note(notes, "not using %s: its build id is %s, but the %s that ran had %s", path,
		     *file->build_id.hex ? file->build_id.hex : "missing",
		     path_basename(wanted->path), wanted->build_id);
	else if (notes && wanted->checksum)
		note(notes, "not using %s: it does not match the %s that ran", path,
		     path_basename(wanted->path));
	return NULL;
}

struct elf_file *finder_find(const struct finder *finder, const struct wanted_image *wanted,
			     enum wanted_part part, struct notes *notes)
{
	_cleanup_strings_ string_list paths = {};
	struct notes refusals = {};
	struct elf_file *file = NULL;

	if (wanted->root) {
		struct finder rooted = *finder;

		rooted.root = wanted->root;
		list_candidates(&rooted, wanted, debug_link_of(wanted->binary), &paths);
	}
	list_candidates(finder, wanted, debug_link_of(wanted->binary), &paths);
	for (size_t i = 0; !file && i < paths.len; i++)
		file = try_candidate(finder, paths.items[i], wanted, part, &refusals);
	if (!file && finder->debuginfod && build_id_valid(wanted->build_id)) {
		_cleanup_free_ char *path =
			debuginfod_fetch(finder->debuginfod, wanted->build_id, part == WANT_CODE);

		if (path)
			file = try_candidate(finder, path, wanted, part, &refusals);
	}
	/* Wrong files are worth a word only when the right one is missing. */
	for (size_t i = 0; !file && notes && i < refusals.lines.len; i++)
		note(notes, "%s", refusals.lines.items[i]);
	notes_deinit(&refusals);
	return file;
}
