// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/annotate/annotation.h"

#include "base/text/escape.h"
#include "base/text/split.h"
#include "base/text/typed_file.h"
#include "base/text/width.h"
#include "report/analysis/explain.h"
#include "report/analysis/frame_roles.h"
#include "report/annotate/disassembly.h"
#include "report/annotate/functions.h"
#include "symbols/names/function_name.h"

#define HOT_PERCENT 0.5
#define TAB_WIDTH 8
#define MAX_LINE_SPAN 20000
#define HOTTEST_LINES 5
/* Of the functions that a function is inlined into. The others show only sampled addresses. */
#define MAX_BODIES_DISASSEMBLED 16

/* Positions in the annotation's `amounts`. */
#define OF_FUNCTION 0
#define NO_FOLD 0

struct source_line {
	struct {
		uint64_t file; /* in the profile's strings, or NO_VALUE for code with no line */
		uint64_t number;
	} key;
	size_t amounts, fold;
};

/* An instruction or, where those are not known, an address that was hit. */
struct piece {
	uint64_t start, end;
	const char *text;
	size_t amounts, fold;
	size_t first, count; /* its lines in `piece_lines`, from the innermost; at least one */
	struct source_frame header; /* its innermost line, if that is in a system header */
};

typedef VEC(struct piece) piece_list;

/* The part of a body that belongs to the function in hand. */
struct copy {
	uint32_t key; /* the body */
	uint64_t weight;
	VEC(uint64_t) offsets; /* that were hit */
	struct disassembly code;
	piece_list pieces;
};

struct annotator {
	struct profile *profile;
	const struct annotate_options *options;
	struct function_set set;
	struct source_files files;
	code_files code_files;

	/* The function in hand. */
	const struct sampled_function *function;
	HASH_TABLE(struct copy) copies;
	VEC(struct copy *) ranked; /* the hottest first */
	HASH_TABLE(struct source_line) lines;
	VEC(uint32_t) piece_lines;
	uint64_t own_file; /* or NO_VALUE */
	bool is_script;
	int64_t built_at;
	size_t nothing; /* amounts that stay zero */
	struct annotation annotation;
};

static size_t new_amounts(struct annotator *a)
{
	size_t first = a->annotation.amounts.len;

	vec_extend_to(&a->annotation.amounts, first + a->set.result.events.len);
	return first;
}

static void add_piece_line(struct annotator *a, const char *file, uint32_t number)
{
	struct source_line *line = hash_get(&a->lines, { profile_text(a->profile, file), number });

	line->amounts = line->amounts ?: new_amounts(a);
	vec_push(&a->piece_lines, line - a->lines.items);
}

/* How many of @source's frames, from the innermost, are within the function in hand. */
static size_t count_own_frames(struct annotator *a, struct frame frame, const source_frames *source)
{
	const char *wanted = profile_string(a->profile, a->function->facts.of[FIELD_SYMBOL]);
	size_t count = source->len - a->function->is_inlined;

	while (a->function->is_inlined && count &&
	       !streq(symbolizer_inlined_name(a->profile->symbolizer, frame, source->items[count - 1].function) ?: "", wanted))
		count--;
	return count;
}

/* Adds nothing for code that belongs only to the function that this one is inlined into. */
static void add_piece(struct annotator *a, struct copy *copy, struct piece piece, bool was_hit)
{
	const struct body *body = &a->set.bodies.items[copy->key];
	struct frame frame = { body->frame.address + (piece.start - body->named.address),
			       body->frame.function };
	const source_frames *source = symbolizer_source(a->profile->symbolizer, frame);
	size_t count = count_own_frames(a, frame, source);

	if (!count && !was_hit)
		return;
	const char *own_file = count ? source->items[count - 1].file : NULL;

	if (a->own_file == NO_VALUE)
		a->own_file = profile_text(a->profile, own_file);
	piece.first = a->piece_lines.len;
	for (const struct source_frame *at = source->items; at < source->items + count; at++) {
		if (!at->file || !at->line)
			continue;
		if (!own_file || streq(at->file, own_file) || !is_system_header(at->file))
			add_piece_line(a, at->file, at->line);
		else if (at == source->items)
			piece.header = *at;
	}
	if (a->piece_lines.len == piece.first)
		add_piece_line(a, NULL, 0);
	piece.count = a->piece_lines.len - piece.first;
	piece.amounts = new_amounts(a);
	vec_push(&copy->pieces, piece);
}

static void cut_into_pieces(struct annotator *a, struct copy *copy)
{
	uint64_t start = a->set.bodies.items[copy->key].named.start;

	vec_for_each(instruction, &copy->code.instructions)
		add_piece(a, copy,
			  (struct piece){ instruction->start, instruction->end,
					  .text = instruction->text },
			  false);
	piece_list known = copy->pieces;

	vec_sort_by_address(&copy->offsets);
	vec_for_each(offset, &copy->offsets) {
		known.items = copy->pieces.items;
		if ((offset == copy->offsets.items || *offset != offset[-1]) &&
		    !vec_find_range(&known, start + *offset))
			add_piece(a, copy,
				  (struct piece){ .start = start + *offset,
						  .end = start + *offset + 1 },
				  true);
	}
	vec_sort_by_address(&copy->pieces);
}

static int compare_copies(const void *a, const void *b)
{
	const struct copy *x = *(struct copy *const *)a, *y = *(struct copy *const *)b;

	return COMPARE(y->weight, x->weight) ?: COMPARE(x, y);
}

/* Returns why some of the function's code could not be disassembled, or NULL. */
static struct error *load_copies(struct annotator *a)
{
	struct error *no_code = NULL;

	vec_for_each(hit, &a->function->hits) {
		struct copy *copy = hash_get(&a->copies, hit->body);

		copy->weight += a->set.result.rows.items[hit->row].weight;
		vec_push(&copy->offsets, hit->offset);
	}
	vec_for_each(copy, &a->copies)
		vec_push(&a->ranked, copy);
	vec_sort(&a->ranked, compare_copies);
	for (size_t i = 0; i < a->ranked.len; i++) {
		struct copy *copy = a->ranked.items[i];
		const struct body *body = &a->set.bodies.items[copy->key];

		a->is_script = symbolizer_files(a->profile->symbolizer, body->frame).info->kind ==
			       IMAGE_SCRIPT;
		if (!no_code && i < MAX_BODIES_DISASSEMBLED)
			no_code = disassembly_load(&a->code_files, a->profile->symbolizer,
						   body->frame, &body->named, &copy->code);
		a->built_at = a->built_at ?: copy->code.built_at;
		cut_into_pieces(a, copy);
	}
	return no_code;
}

static struct source_line *line_of(const struct annotator *a, const struct piece *piece,
				   size_t depth)
{
	return &a->lines.items[a->piece_lines.items[piece->first + depth]];
}

static void add_hit(struct annotator *a, size_t amounts, const struct row *row, bool is_self)
{
	struct line_amount *amount = &a->annotation.amounts.items[amounts + row->event];

	amount_count_once(&amount->total, &a->set.result, row);
	amount->samples += is_self ? row->samples : 0;
	amount->weight += is_self ? row->weight : 0;
}

/*
 * Computes all amounts afresh. A recursive stack can be on several instructions of one line, or on
 * several lines of one fold, so no total is the sum of others.
 */
static void tally(struct annotator *a)
{
	vec_for_each(amount, &a->annotation.amounts)
		*amount = (struct line_amount){};
	vec_for_each(hit, &a->function->hits) {
		const struct row *row = &a->set.result.rows.items[hit->row];
		const piece_list *pieces = &hash_get(&a->copies, hit->body)->pieces;
		const struct piece *piece =
			vec_find_range(pieces,
				       a->set.bodies.items[hit->body].named.start + hit->offset);

		add_hit(a, OF_FUNCTION, row, hit->is_self);
		if (!piece)
			continue;
		add_hit(a, piece->amounts, row, hit->is_self);
		if (piece->fold != NO_FOLD)
			add_hit(a, piece->fold, row, hit->is_self);
		for (size_t depth = 0; depth < piece->count; depth++) {
			const struct source_line *line = line_of(a, piece, depth);

			add_hit(a, line->amounts, row, hit->is_self && !depth);
			if (line->fold != NO_FOLD)
				add_hit(a, line->fold, row, hit->is_self && !depth);
		}
	}
}

/* The greatest share of the function's total that @amounts have in any event. */
static double heat_of(const struct annotator *a, size_t amounts)
{
	const struct line_amount *all = a->annotation.amounts.items;
	double heat = 0;

	for (size_t i = 0; i < a->set.result.events.len; i++)
		heat = MAX(heat, percent_of(all[amounts + i].total.weight,
					    all[OF_FUNCTION + i].total.weight));
	return heat;
}

static const char *keep_text(struct annotator *a, const char *text)
{
	return arena_strdup(&a->annotation.texts, text);
}

static void add_line(struct annotator *a, struct annotated_line line)
{
	line.amounts = line.amounts ?: a->nothing;
	vec_push(&a->annotation.lines, line);
}

static void add_file_line(struct annotator *a, const char *path)
{
	const struct source_file *file = source_files_get(&a->files, path);
	int64_t built_at = a->built_at ?: a->profile->recording->start_time;
	const char *newer = file->written_at <= built_at ? NULL :
			    a->is_script		 ? "recording" :
							   "binary";
	_cleanup_free_ char *text = !file->path ? xasprintf("%s (not found)", path) :
				    newer ? xasprintf("%s (newer than the %s)", file->path, newer) :
					    xstrdup(file->path);

	if (!file->path)
		note(a->profile->notes, "%s was not found; pass its directory with --source-path",
		     path);
	else if (newer)
		note(a->profile->notes, "%s is newer than the %s, so its lines may have moved",
		     file->path, newer);
	if (file->has_nul)
		note(a->profile->notes,
		     "%s is not UTF-8 text, so its lines may be garbled. " SAVE_AS_UTF8,
		     file->path);
	add_line(a, (struct annotated_line){ LINE_FILE, .text = keep_text(a, text) });
}

/* Appends @line with its tabs expanded, and with its NULs escaped like other control characters. */
static void put_source_text(buffer *text, struct cursor line)
{
	size_t tab_stop = 0;

	while (cursor_left(&line)) {
		char byte = (char)cursor_u8(&line);

		if (byte != '\t') {
			buffer_append(text, byte ? &byte : "\\x00", byte ? 1 : 4);
			continue;
		}
		_cleanup_free_ char *shown = text_printable(buffer_string(text) + tab_stop);

		buffer_printf(text, "%*s", (int)(TAB_WIDTH - text_width(shown) % TAB_WIDTH), "");
		tab_stop = text->len;
	}
}

static struct annotated_line source_line(struct annotator *a, const char *path, uint32_t number,
					 size_t amounts)
{
	const struct source_file *file = source_files_get(&a->files, path);
	_cleanup_vec_ buffer text = {};

	if (number <= file->lines.len)
		put_source_text(&text, file->lines.items[number - 1]);
	return (struct annotated_line){ LINE_SOURCE, number, keep_text(a, buffer_string(&text)),
					amounts,     path,   number };
}

/* Adds a cold line to the fold that the listing ends with, or starts one. Returns its amounts. */
static size_t fold(struct annotator *a)
{
	if (!a->annotation.lines.len || vec_last(&a->annotation.lines)->kind != LINE_FOLD)
		add_line(a, (struct annotated_line){ LINE_FOLD, .amounts = new_amounts(a) });
	vec_last(&a->annotation.lines)->number++;
	return vec_last(&a->annotation.lines)->amounts;
}

/* Whether a hot one of @pieces is within the context of @at. */
static bool is_near_heat(const struct annotator *a, const piece_list *pieces, size_t at)
{
	size_t context = a->options->context;

	for (size_t i = at - MIN(at, context);
	     context != SIZE_MAX && i < pieces->len && (i <= at || i - at <= context); i++) {
		if (heat_of(a, pieces->items[i].amounts) >= HOT_PERCENT)
			return true;
	}
	return context == SIZE_MAX;
}

/* Shows where @piece comes from, unless that is the same for @last, which may be NULL. */
static void add_origin(struct annotator *a, const struct piece *piece, const struct piece *last)
{
	const struct source_line *line = line_of(a, piece, 0),
				 *before = last ? line_of(a, last, 0) : NULL;
	const char *path = profile_string(a->profile, line->key.file);

	if (!before || before->key.file != line->key.file)
		add_file_line(a, path);
	if (before != line)
		add_line(a, source_line(a, path, line->key.number, a->nothing));
	if (piece->header.file && (before != line || piece->header.file != last->header.file ||
				   piece->header.line != last->header.line)) {
		add_line(a, source_line(a, piece->header.file, piece->header.line, a->nothing));
		vec_last(&a->annotation.lines)->kind = LINE_HEADER;
	}
}

static void list_instructions(struct annotator *a, struct copy *copy)
{
	const struct piece *last = NULL; /* whose source line was shown last */
	bool has_title = !a->function->is_inlined;

	vec_for_each(piece, &copy->pieces) {
		const struct source_line *line = line_of(a, piece, 0);
		const char *path = profile_string(a->profile, line->key.file);

		if (!is_near_heat(a, &copy->pieces, piece - copy->pieces.items)) {
			piece->fold = fold(a);
			continue;
		}
		if (!has_title) {
			_cleanup_free_ char *name = function_name_shorten(
				a->set.bodies.items[copy->key].named.name ?: "[unknown]");
			_cleanup_free_ char *title = xasprintf("inlined into %s", name);

			add_line(a,
				 (struct annotated_line){ LINE_FILE, .text = keep_text(a, title) });
			has_title = true;
		}
		if (a->options->view == VIEW_BOTH && path) {
			add_origin(a, piece, last);
			last = piece;
		}
		add_line(a, (struct annotated_line){ LINE_INSTRUCTION, piece->start, piece->text,
						     piece->amounts, path, line->key.number });
	}
}

/* Lists the lines of one file, from the first that has code of this function to the last. */
static void list_file(struct annotator *a, uint64_t file)
{
	const char *path = profile_string(a->profile, file);
	size_t margin = a->options->context == SIZE_MAX ? 0 :
							  MIN(a->options->context, MAX_LINE_SPAN);
	size_t known = source_files_get(&a->files, path)->lines.len;
	_cleanup_vec_ piece_list lines = {}, own = {};

	vec_for_each(line, &a->lines) {
		/* Without its text, a line that has no samples says nothing. */
		if (line->key.file == file && (known || heat_of(a, line->amounts) > 0))
			vec_push(&own, { .start = line->key.number, .amounts = line->amounts });
	}
	vec_sort_by_address(&own);
	vec_for_each(piece, &own) {
		uint64_t next = lines.len ? vec_last(&lines)->start + 1 :
					    piece->start - MIN(piece->start - 1, margin);

		for (; next < MIN(piece->start, known + 1) && piece->start - next < MAX_LINE_SPAN;
		     next++)
			vec_push(&lines, { .start = next, .amounts = a->nothing });
		vec_push(&lines, *piece);
	}
	for (size_t i = 0; lines.len && i < margin && vec_last(&lines)->start < known; i++)
		vec_push(&lines, { .start = vec_last(&lines)->start + 1, .amounts = a->nothing });
	add_file_line(a, path);
	vec_for_each(line, &lines) {
		struct source_line *code = hash_find(&a->lines, { file, line->start });

		if (is_near_heat(a, &lines, line - lines.items))
			add_line(a, source_line(a, path, line->start, line->amounts));
		else if (code)
			code->fold = fold(a);
		else
			fold(a);
	}
}

/* The function's own file comes first, and then those that it has inlined code from. */
static void list_source(struct annotator *a)
{
	const struct source_line *lineless = hash_find(&a->lines, { NO_VALUE, 0 });
	HASH_TABLE(struct { uint64_t key; }) files = {};

	if (a->own_file != NO_VALUE)
		hash_get(&files, a->own_file);
	vec_for_each(line, &a->lines) {
		if (line != lineless && heat_of(a, line->amounts) > 0)
			hash_get(&files, line->key.file);
	}
	vec_for_each(file, &files)
		list_file(a, file->key);
	hash_deinit(&files);
	if (lineless && heat_of(a, lineless->amounts) > 0)
		add_line(a, (struct annotated_line){ LINE_FILE, .text = "(no line)",
						     .amounts = lineless->amounts });
}

static void find_hottest(struct annotator *a)
{
	typeof(a->annotation.hottest) *hottest = &a->annotation.hottest;

	vec_for_each(line, &a->lines) {
		double heat = heat_of(a, line->amounts);
		size_t at = hottest->len;

		while (at && heat > heat_of(a, hottest->items[at - 1].amounts))
			at--;
		if (line->key.file == NO_VALUE || heat < HOT_PERCENT || at == HOTTEST_LINES)
			continue;
		vec_insert(hottest, at,
			   source_line(a, profile_string(a->profile, line->key.file),
				       line->key.number, line->amounts));
		hottest->len = MIN(hottest->len, HOTTEST_LINES);
	}
}

static void explain_no_lines(struct annotator *a)
{
	const uint64_t *of = a->function->facts.of;
	const char *name = profile_string(a->profile, of[FIELD_SYMBOL]) ?: "";

	if (function_name_is_shared(name))
		note(a->profile->notes, "%s has no source lines, because " SHARED_CODE_ADVICE,
		     name);
	else if (streq(profile_string(a->profile, of[FIELD_IMAGE]) ?: "", "[jit]"))
		note(a->profile->notes,
		     "%s has no source lines: generated code has them only if a jitdump gives them",
		     *name ? name : "[jit]");
	else
		note(a->profile->notes,
		     "%s has no source lines: they need the exact build that ran, compiled with -g, or its debug file",
		     path_basename(profile_string(a->profile, of[FIELD_IMAGE])));
}

static void forget_function(struct annotator *a)
{
	vec_for_each(copy, &a->copies) {
		vec_deinit(&copy->offsets);
		vec_deinit(&copy->pieces);
		disassembly_deinit(&copy->code);
	}
	hash_deinit(&a->copies);
	hash_deinit(&a->lines);
	vec_deinit(&a->ranked);
	vec_deinit(&a->piece_lines);
	vec_deinit(&a->annotation.lines);
	vec_deinit(&a->annotation.hottest);
	vec_deinit(&a->annotation.amounts);
	arena_deinit(&a->annotation.texts);
}

static void annotate_function(struct annotator *a, const struct sampled_function *function)
{
	bool has_lines = false;

	a->function = function;
	a->own_file = NO_VALUE;
	a->built_at = 0;
	a->annotation = (struct annotation){ function->facts, function->is_inlined, &a->set.result,
					     .lines = {} };
	new_amounts(a);
	a->nothing = new_amounts(a);
	_cleanup_error_ struct error *no_code = load_copies(a);
	enum annotation_view view = a->is_script ? VIEW_SOURCE : a->options->view;

	tally(a);
	vec_for_each(line, &a->lines)
		has_lines |= line->key.file != NO_VALUE;
	if (view != VIEW_ASM && !has_lines)
		explain_no_lines(a);
	if (view != VIEW_ASM)
		find_hottest(a);
	if (has_lines && view == VIEW_SOURCE) {
		list_source(a);
	} else {
		note_error(a->profile->notes, take(no_code));
		vec_for_each(copy, &a->ranked)
			list_instructions(a, *copy);
	}
	tally(a);
}

struct error *annotate(struct profile *profile, const struct annotate_options *options,
		       annotation_fn *fn, void *data)
{
	struct annotator a = { profile, options,
			       .files = { .directories = &options->source_paths,
					  .root = options->root } };
	struct error *err =
		function_set_find(profile, options->functions, options->threshold, &a.set);

	vec_for_each(function, &a.set.chosen) {
		annotate_function(&a, *function);
		fn(&a.annotation, data);
		forget_function(&a);
	}
	function_set_deinit(&a.set);
	source_files_deinit(&a.files);
	code_files_deinit(&a.code_files);
	return err;
}
