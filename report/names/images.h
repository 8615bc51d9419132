/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a report has learnt about each image of a recording from the files on this machine.
 * given_files.c, late_names.c and lines.c fill it in. Other folders use symbolizer.h.
 */
#ifndef OVPROF_REPORT_NAMES_IMAGES_H
#define OVPROF_REPORT_NAMES_IMAGES_H

#include "store/recording.h"
#include "symbols/jit/code.h"
#include "symbols/kernel/guest.h"
#include "symbols/names/namer.h"

struct image_state {
	struct image_info info; /* a copy of the recording's, which a given file can complete */
	bool searched_for_binary, searched_for_names, searched_for_dwarf;
	struct elf_file *binary;      /* or NULL */
	address_list function_starts; /* of the functions that the recording names, sorted */
	uint64_t bias; /* a run-time address minus this is an address in the image's files */

	/* Names that the recording lacks come from one of these three. */
	struct symtab symtab;	   /* a file that was given or found */
	struct kaslr_search kaslr; /* a guest's kernel file, verified against the samples */
	struct symtab saved; /* the functions saved for the same guest later, by run-time address */
	struct namer namer;  /* for `symtab` or `kaslr` */
	bool overrides;	     /* `symtab` matches by build id, so it replaces saved names too */

	struct image_lines *lines; /* or NULL; lines.c owns it */
};

struct image_set {
	struct recording *recording;
	struct finder finder;
	struct notes *notes;
	struct image_state *images; /* by position in the recording */
	bool searched_for_names;
	bool renames; /* some image has names that the recording lacks */
	struct string_pool names;
	HASH_TABLE(struct {
		uint32_t key;		    /* the id of some saved code */
		VEC(struct jit_line) lines; /* sorted */
	}) saved_lines;			    /* lines.c owns it */
	word_list releases;		    /* the kernel release of each run, and then NULL */
};

/* The arguments must outlive @set. Call image_set_deinit() even after a failure. */
struct error *image_set_init(struct image_set *set, struct recording *recording,
			     const struct symbol_options *options, struct notes *notes);
void image_set_deinit(struct image_set *set);

static inline struct image_state *image_of_frame(const struct image_set *set, struct frame frame)
{
	return &set->images[set->recording->functions.items[frame.function].image];
}

/* What to ask the finder for. */
struct wanted_image image_wanted(const struct image_set *set, const struct image_state *image);
/* Sets image->binary, if the file can be found. Only the first call searches. */
void image_find_binary(struct image_set *set, struct image_state *image);
/* Takes the symbols of @kernel, unless it lacks the symbol that gives the KASLR offset. */
void image_adopt_kernel(struct image_set *set, struct image_state *image,
			struct kernel_symbols *kernel);

#endif
