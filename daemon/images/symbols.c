// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/images/symbols.h"

#include "daemon/images/keep.h"
#include "symbols/elf/symbols.h"

/* The files and findings of one load. */
struct load {
	const struct finder *finder;
	struct checksum checksum;
	struct elf_file *binary, *debug;
	struct notes problems;
};

static void read_symbols(struct image_symbols *s, struct load *load)
{
	struct wanted_image wanted = { s->identity->path, s->identity->build_id.hex,
				       .binary = load->binary,
				       .root = identity_guest_root(s->identity, load->finder) };

	if (!elf_has_all_symbols(load->binary))
		load->debug = finder_find(load->finder, &wanted, WANT_SYMBOLS, &load->problems);
	struct error *err = elf_symbols_load(load->binary, load->debug, &s->from_file);

	s->unnamed = err		   ? UNNAMED_BAD_FILE :
		     s->from_file.stripped ? UNNAMED_STRIPPED :
					     UNNAMED_NO_SYMBOL;
	note_error(&load->problems, err);
	s->info.symbol_file = load->debug ? load->debug->path : NULL;
}

static void load_file(struct image_symbols *s, struct load *load)
{
	bool has_build_id = *s->identity->build_id.hex;
	struct error *err = identity_open_elf(s->identity, &load->binary);

	if (!err && !has_build_id)
		err = elf_checksum(load->binary, &load->checksum);
	if (!err) {
		_cleanup_elf_ struct elf_file *still_the_same = NULL;

		read_symbols(s, load);
		err = identity_open_elf(s->identity, &still_the_same);
	}
	if (err) {
		symtab_deinit(&s->from_file);
		note_error(&load->problems, err);
		s->unnamed = has_build_id ? UNNAMED_NO_FILE : UNNAMED_NO_IDENTITY;
		s->info.kind = IMAGE_FILE;
		return;
	}
	s->info.checksum = *load->checksum.text ? load->checksum.text : NULL;
	vec_for_each(segment, &load->binary->segments)
		vec_push(&s->segments, *segment);
}

/* A live module comes with its symbols from kallsyms, and its file is found only for its path. */
static void load_module(struct image_symbols *s, struct load *load)
{
	const struct image_identity *module = s->identity;
	struct wanted_image wanted = { module->path, module->build_id.hex,
				       .kernel_releases =
					       (const char *[]){ module->kernel_release, NULL },
				       .root = identity_guest_root(module, load->finder) };

	load->binary = finder_find(load->finder, &wanted, WANT_SYMBOLS, NULL);
	if (module->symtab.symbols.len)
		s->info.path = load->binary ? load->binary->path : module->path;
	else if (load->binary)
		note_error(&load->problems, elf_symbols_load(load->binary, NULL, &s->from_file));
	else
		s->unnamed = UNNAMED_NO_FILE;
}

static void run(struct job *job, const struct finder *finder)
{
	struct image_symbols *s = container_of(job, struct image_symbols, job);
	const char **texts[] = { &s->info.path, &s->info.checksum, &s->info.symbol_file,
				 &s->info.problem };
	struct load load = { .finder = finder };

	if (s->identity->kind == IMAGE_ELF)
		load_file(s, &load);
	else
		load_module(s, &load);
	s->namer.symtab = s->symtab;
	namer_prepare(&s->namer);
	if (load.problems.lines.len)
		s->info.problem = load.problems.lines.items[0];
	array_for_each(text, texts)
		**text = arena_strdup(&s->strings, **text);
	elf_file_close(load.binary);
	elf_file_close(load.debug);
	notes_deinit(&load.problems);
}

static void destroy(struct job *job)
{
	struct image_symbols *s = container_of(job, struct image_symbols, job);

	identity_put(s->identity);
	namer_deinit(&s->namer);
	symtab_deinit(&s->from_file);
	vec_deinit(&s->segments);
	arena_deinit(&s->strings);
	free(s);
}

struct image_info identity_info(const struct image_identity *identity)
{
	return (struct image_info){
		.path = identity->path,
		.kind = identity->kind,
		.build_id = *identity->build_id.hex ? identity->build_id.hex : NULL,
		.anchor = identity->anchor,
		.anchor_address = identity->anchor_address,
		.symbol_file = identity->symbol_file,
		.problem = identity->problem,
	};
}

struct image_symbols *image_symbols_load(struct loader *loader,
					 const struct image_identity *identity)
{
	static const struct job_type type = { .run = run, .destroy = destroy };
	struct image_symbols *s = new0(struct image_symbols);

	*s = (struct image_symbols){
		.job = JOB_INIT(&type, identity->opened_as.st_dev),
		.identity = identity_get(identity),
		.info = identity_info(identity),
		.symtab = identity->symtab.symbols.len ? &identity->symtab : &s->from_file,
		.unnamed = identity->unnamed ?: UNNAMED_NO_SYMBOL,
	};
	if (identity->kind == IMAGE_ELF || (identity->kind == IMAGE_MODULE && !identity->unnamed))
		loader_submit(loader, &s->job);
	else
		s->job.has_run = true;
	image_keep(loader, identity);
	return s;
}
