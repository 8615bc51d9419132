// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/annotate/annotation.h"

#include "base/text/escape.h"
#include "base/text/split.h"
#include "base/text/typed_file.h"
#include "base/text/width.h"
#include "report/analysis/explain.h"
#include "report/annotate/disassembly.h"
#include "symbols/names/function_name.h"

#define HOT_PERCENT 0.5
#define TAB_WIDTH 8
#define MAX_LINE_SPAN 20000

/* One function, though several runs or boots may have had it in different places. */
struct function {
	struct function_key {
		uint64_t domain, hosted, image, symbol, build, start, size;
	} key;
	struct frame frame;
	struct named_frame named;
	double percent; /* of the event that it has most of */
	VEC(struct hit {
		uint64_t offset;
		const struct row *row;
	}) hits;
};

struct annotator {
	struct profile *profile;
	const struct annotate_options *options;
	struct result result;
	struct source_files files;
	HASH_TABLE(struct function) functions;

	/* The function in hand. */
	const struct function *function;
	struct disassembly code;
	struct annotation annotation;
};

/* An instruction or, where those are not known, an address that was hit. */
struct piece {
	uint64_t start, end;
	const char *text, *file;
	uint32_t line;
	size_t amounts;
};

typedef VEC(struct piece) piece_list;

static void add_hit(struct annotator *a, const struct row *row)
{
	struct frame frame = result_frame(&a->result, row->facts.of[FIELD_FRAME]);
	struct named_frame named = symbolizer_name(a->profile->symbolizer, frame);
	const struct image_info *image = symbolizer_files(a->profile->symbolizer, frame).info;
	const uint64_t *of = row->facts.of;
	uint64_t base = image->kind == IMAGE_FILE ? 0 : image->anchor_address;
	struct function *function =
		hash_get(&a->functions,
			 { of[FIELD_DOMAIN], of[FIELD_HOSTED], of[FIELD_IMAGE], of[FIELD_SYMBOL],
			   profile_text(a->profile, image->build_id ?: image->checksum),
			   named.size ? named.start - base : 0, named.size });

	if (!function->hits.len) {
		function->frame = frame;
		function->named = named;
	}
	vec_push(&function->hits, { named.address - named.start, row });
}

static int compare_functions(const void *a, const void *b)
{
	const struct function *x = a, *y = b;

	/* Code with no name or bounds has little to show, so it comes last. */
	return COMPARE(!x->key.size, !y->key.size)     ?:
		       COMPARE(y->percent, x->percent) ?:
							 memcmp(&x->key, &y->key, sizeof(x->key));
}

static void rank_functions(struct annotator *a)
{
	vec_for_each(row, &a->result.rows) {
		if (row->weight)
			add_hit(a, row);
	}
	vec_for_each(function, &a->functions) {
		uint64_t weight = 0;

		/* The rows come by event, and the first event decides. */
		vec_for_each(hit, &function->hits)
			weight += hit->row->event == a->result.rows.items->event ?
					  hit->row->weight :
					  0;
		function->percent =
			percent_of(weight,
				   a->result.events.items[a->result.rows.items->event].weight);
		vec_sort_by_address(&function->hits);
	}
	vec_sort(&a->functions, compare_functions);
}

static size_t new_amounts(struct annotator *a)
{
	size_t first = a->annotation.amounts.len;

	vec_extend_to(&a->annotation.amounts, first + a->result.events.len);
	return first;
}

static void add_amounts(struct annotator *a, size_t to, size_t from)
{
	struct line_amount *amounts = a->annotation.amounts.items;

	for (size_t i = 0; i < a->result.events.len; i++) {
		amounts[to + i].samples += amounts[from + i].samples;
		amounts[to + i].weight += amounts[from + i].weight;
	}
}

static void add_piece(struct annotator *a, piece_list *pieces, uint64_t start, uint64_t end,
		      const char *text)
{
	const struct function *function = a->function;
	struct frame frame = { function->frame.address + (start - function->named.address),
			       function->frame.function };
	const struct source_frame *source = symbolizer_source(a->profile->symbolizer, frame)->items;

	vec_push(pieces, { start, end, text, source->line ? source->file : NULL, source->line,
			   new_amounts(a) });
}

static void cut_into_pieces(struct annotator *a, piece_list *ret)
{
	const struct function *function = a->function;

	vec_for_each(instruction, &a->code.instructions)
		add_piece(a, ret, instruction->start, instruction->end, instruction->text);
	vec_for_each(hit, &function->hits) {
		uint64_t address = function->named.start + hit->offset;
		const struct piece *piece = vec_find_range(ret, address);

		if (!piece) {
			add_piece(a, ret, address, address + 1, NULL);
			piece = vec_last(ret);
		}
		struct line_amount *amount =
			&a->annotation.amounts.items[piece->amounts + hit->row->event];

		/* NOLINTNEXTLINE(*NullDereference): every piece has its amounts */
		amount->samples += hit->row->samples;
		amount->weight += hit->row->weight;
	}
	vec_for_each(piece, ret)
		add_amounts(a, 0, piece->amounts);
}

static void add_line(struct annotator *a, enum line_kind kind, uint64_t number, const char *text,
		     size_t amounts)
{
	vec_push(&a->annotation.lines, { kind, number, text, amounts });
}

static void add_file_line(struct annotator *a, const char *path)
{
	const struct source_file *file = source_files_get(&a->files, path);
	int64_t built_at = a->code.built_at ?: a->profile->recording->start_time;
	bool newer = file->written_at > built_at;
	_cleanup_free_ char *text = xasprintf("%s%s", file->path ?: path,
					      !file->path ? " (not found)" :
					      newer	  ? " (newer than the binary)" :
							    "");

	if (!file->path)
		note(a->profile->notes, "%s was not found; pass its directory with --source-path",
		     path);
	else if (newer)
		note(a->profile->notes, "%s is newer than the binary, so its lines may have moved",
		     file->path);
	if (file->has_nul)
		note(a->profile->notes,
		     "%s is not UTF-8 text, so its lines may be garbled. " SAVE_AS_UTF8,
		     file->path);
	add_line(a, LINE_FILE, 0, arena_strdup(&a->annotation.texts, text), new_amounts(a));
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

static void add_source_line(struct annotator *a, const char *path, uint32_t line, size_t amounts)
{
	const struct source_file *file = source_files_get(&a->files, path);
	_cleanup_vec_ buffer text = {};

	if (line <= file->lines.len)
		put_source_text(&text, file->lines.items[line - 1]);
	add_line(a, LINE_SOURCE, line, arena_strdup(&a->annotation.texts, buffer_string(&text)),
		 amounts);
}

static bool is_hot(const struct annotator *a, size_t amounts)
{
	const struct line_amount *all = a->annotation.amounts.items;

	for (size_t i = 0; i < a->result.events.len; i++) {
		if (percent_of(all[amounts + i].weight, all[i].weight) >= HOT_PERCENT)
			return true;
	}
	return false;
}

/* Adds a cold piece to the fold that the listing ends with, or starts one. */
static void fold(struct annotator *a, uint64_t count, size_t amounts)
{
	if (!a->annotation.lines.len || vec_last(&a->annotation.lines)->kind != LINE_FOLD)
		add_line(a, LINE_FOLD, 0, NULL, new_amounts(a));
	vec_last(&a->annotation.lines)->number += count;
	add_amounts(a, vec_last(&a->annotation.lines)->amounts, amounts);
}

/* Whether a hot one of @pieces is within the context of @at. */
static bool is_near_heat(const struct annotator *a, const piece_list *pieces, size_t at)
{
	size_t context = a->options->context;

	for (size_t i = at - MIN(at, context);
	     context != SIZE_MAX && i < pieces->len && (i <= at || i - at <= context); i++) {
		if (is_hot(a, pieces->items[i].amounts))
			return true;
	}
	return context == SIZE_MAX;
}

static void list_instructions(struct annotator *a, const piece_list *pieces)
{
	const struct piece *last = NULL; /* whose source line was shown last */

	vec_for_each(piece, pieces) {
		if (!is_near_heat(a, pieces, piece - pieces->items)) {
			fold(a, 1, piece->amounts);
			continue;
		}
		bool new_file = !last || !piece->file || !streq(piece->file, last->file);

		if (a->options->view == VIEW_BOTH && piece->file &&
		    (new_file || piece->line != last->line)) {
			if (new_file)
				add_file_line(a, piece->file);
			add_source_line(a, piece->file, piece->line, new_amounts(a));
			last = piece;
		}
		add_line(a, LINE_INSTRUCTION, piece->start, piece->text, piece->amounts);
	}
}

static bool has_samples(const struct annotator *a, const struct piece *piece)
{
	for (size_t i = 0; i < a->result.events.len; i++) {
		if (a->annotation.amounts.items[piece->amounts + i].weight)
			return true;
	}
	return false;
}

/* Lists the lines of one file, from the first that has code of this function to the last. */
static void list_file(struct annotator *a, piece_list *pieces, const char *path)
{
	size_t margin = a->options->context == SIZE_MAX ? 0 :
							  MIN(a->options->context, MAX_LINE_SPAN);
	size_t known = source_files_get(&a->files, path)->lines.len, nothing = new_amounts(a);
	_cleanup_vec_ piece_list lines = {}, own = {};

	vec_for_each(piece, pieces) {
		if (piece->file && streq(piece->file, path)) {
			/* Without its text, a line that has no samples says nothing. */
			if (known || has_samples(a, piece))
				vec_push(&own, { .start = piece->line, .amounts = piece->amounts });
			piece->file = NULL;
		}
	}
	vec_sort_by_address(&own);
	vec_for_each(piece, &own) {
		uint64_t next = lines.len ? vec_last(&lines)->start + 1 :
					    piece->start - MIN(piece->start - 1, margin);

		for (; next < MIN(piece->start, known + 1) && piece->start - next < MAX_LINE_SPAN;
		     next++)
			vec_push(&lines, { .start = next, .amounts = nothing });
		if (!lines.len || vec_last(&lines)->start != piece->start)
			vec_push(&lines, { .start = piece->start, .amounts = new_amounts(a) });
		add_amounts(a, vec_last(&lines)->amounts, piece->amounts);
	}
	for (size_t i = 0; lines.len && i < margin && vec_last(&lines)->start < known; i++)
		vec_push(&lines, { .start = vec_last(&lines)->start + 1, .amounts = nothing });
	add_file_line(a, path);
	vec_for_each(line, &lines) {
		if (is_near_heat(a, &lines, line - lines.items))
			add_source_line(a, path, line->start, line->amounts);
		else
			fold(a, 1, line->amounts);
	}
}

static void list_source(struct annotator *a, piece_list *pieces)
{
	size_t lineless = new_amounts(a);

	vec_for_each(piece, pieces) {
		if (!piece->file)
			add_amounts(a, lineless, piece->amounts);
	}
	vec_for_each(piece, pieces) {
		if (piece->file && has_samples(a, piece))
			list_file(a, pieces, piece->file);
	}
	if (has_samples(a, &(struct piece){ .amounts = lineless }))
		add_line(a, LINE_FILE, 0, "(no line)", lineless);
}

static void annotate_function(struct annotator *a, const struct function *function,
			      annotation_fn *fn, void *data)
{
	_cleanup_error_ struct error *no_code = disassembly_load(a->profile->symbolizer,
								 function->frame, &function->named,
								 &a->code);
	_cleanup_vec_ piece_list pieces = {};
	bool has_lines = false;

	a->function = function;
	a->annotation =
		(struct annotation){ function->hits.items->row->facts, &a->result, .lines = {} };
	new_amounts(a);
	cut_into_pieces(a, &pieces);
	vec_for_each(piece, &pieces)
		has_lines |= piece->file != NULL;
	if (function_name_is_shared(function->named.name ?: "") && a->options->view != VIEW_ASM)
		note(a->profile->notes, "%s has no source lines, because " SHARED_CODE_ADVICE,
		     function->named.name);
	else if (!has_lines && a->options->view != VIEW_ASM)
		note(a->profile->notes,
		     "%s has no source lines: they need the exact build that ran, compiled with -g, or its debug file",
		     path_basename(profile_string(a->profile, function->key.image)));
	if (has_lines && a->options->view == VIEW_SOURCE) {
		list_source(a, &pieces);
	} else {
		note_error(a->profile->notes, take(no_code));
		list_instructions(a, &pieces);
	}
	fn(&a->annotation, data);
	disassembly_deinit(&a->code);
	a->code.built_at = 0;
	vec_deinit(&a->annotation.lines);
	vec_deinit(&a->annotation.amounts);
	arena_deinit(&a->annotation.texts);
}

struct error *annotate(struct profile *profile, const struct annotate_options *options,
		       annotation_fn *fn, void *data)
{
	struct annotator a = { profile, options,
			       .files = { .directories = &options->source_paths,
					  .root = options->root } };
	struct query query = { .by = BIT(FIELD_DOMAIN) | BIT(FIELD_IMAGE) | BIT(FIELD_SYMBOL) |
				     BIT(FIELD_FRAME) };
	struct error *err = query_run(profile, &query, &a.result) ?:
				    explain_filter(profile, &a.result);

	if (!err)
		rank_functions(&a);
	for (size_t i = 0; i < MIN(a.functions.len, options->functions); i++) {
		if (a.functions.items[i].percent >= options->threshold)
			annotate_function(&a, &a.functions.items[i], fn, data);
	}
	if (!err && !a.functions.len)
		note(profile->notes, "%s has no samples, so there is nothing to annotate",
		     profile->recording->path);
	vec_for_each(function, &a.functions)
		vec_deinit(&function->hits);
	hash_deinit(&a.functions);
	source_files_deinit(&a.files);
	result_deinit(&a.result);
	return err;
}
