// SPDX-License-Identifier: GPL-2.0-or-later
/* The text output of `report --tree`. */
#include "base/text/escape.h"
#include "base/text/format.h"
#include "base/text/split.h"
#include "base/text/width.h"
#include "report/analysis/outline.h"
#include "report/formats/format.h"
#include "symbols/names/function_name.h"

/* Where the output has no width, chains are folded to this one. No name is cut. */
#define WIDTH_OF_PIPE 120
#define PERCENT_COLUMN_WIDTH 9
#define GUIDE_WIDTH 2

struct printer {
	const struct view *view;
	const struct call_tree *tree;
	struct text_table table;
	VEC(bool) has_more; /* for each fork above the row, whether more branches follow */
};

static const struct tree_node *node_at(const struct printer *p, uint32_t id)
{
	return &p->tree->nodes.items[id];
}

static void put_group(const struct printer *p, const struct facts *facts, buffer *text)
{
	const struct columns *columns = &p->view->columns;
	char space[24];

	for (size_t i = 0; i < columns->count; i++) {
		enum field field = columns->list[i];

		if ((BIT(field) & (SITE_FIELDS | BIT(FIELD_LINE) | BIT(FIELD_EVENT))) ||
		    (field == FIELD_DOMAIN && !profile_has_several_domains(p->view->profile)))
			continue;
		buffer_join(text, " ", fields[field].name);
		buffer_printf(text, ":%s",
			      profile_field_label(p->view->profile, facts, field, space) ?:
				      "[unknown]");
	}
	if (facts->of[FIELD_HOSTED])
		buffer_puts(text, HOSTED_SUFFIX);
}

/* Returns printable text, which the caller frees. */
static char *label_of(const struct printer *p, uint32_t id)
{
	const struct tree_node *node = node_at(p, id);
	struct facts facts = call_tree_facts(p->tree, node);
	const char *line = profile_string(p->view->profile, facts.of[FIELD_LINE]);
	_cleanup_free_ char *name = text_short_name(p->view, &facts);
	_cleanup_vec_ buffer text = {};

	if (node->key.kind == NODE_GROUP)
		put_group(p, &facts, &text);
	else
		buffer_puts(&text, node->key.kind == NODE_CUT ? "[cut]" : name);
	if (line)
		buffer_printf(&text, " %s", path_basename(line));
	if (node->is_recursive)
		buffer_puts(&text, " (recursive)");
	return text_printable(buffer_string(&text));
}

/* Drops namespaces from @last and then from @first, until the two fit in @room. */
static bool fit_ends(char *first, char *last, size_t room)
{
	while (text_width(first) + text_width(last) > room) {
		if (!function_name_drop_scope(last) && !function_name_drop_scope(first))
			return false;
	}
	return true;
}

/* The chain's names from its start, as far as they fit in @room, and always its last. */
static void put_chain(const struct printer *p, const struct outline_row *row, size_t room,
		      buffer *text)
{
	const char *arrow = p->tree->options.callers ? " < " : " > ";
	_cleanup_free_ char *last = label_of(p, row->last);
	size_t left = 0;

	for (uint32_t id = row->first; id != row->last; id = node_at(p, id)->first_child)
		left++;
	for (uint32_t id = row->first; left; id = node_at(p, id)->first_child, left--) {
		_cleanup_free_ char *name = label_of(p, id), *end = xstrdup(last);
		size_t joints = strlen(arrow) +
				(left > 1 ? snprintf(NULL, 0, "(%zu)%s", left - 1, arrow) : 0);
		size_t spare = room - MIN(room, joints);

		/* The first name often says the most, so both ends are shortened to keep it. */
		if (id == row->first ? !fit_ends(name, end, spare) :
				       text_width(name) + text_width(end) > spare)
			break;
		room -= text_width(name) + strlen(arrow);
		buffer_printf(text, "%s%s", name, arrow);
		free(last);
		last = take(end);
	}
	if (left)
		buffer_printf(text, "(%zu)%s", left, arrow);
	buffer_puts(text, last);
}

static void put_guides(struct printer *p, const struct outline_row *row, buffer *text)
{
	bool styled = p->view->terminal.styled;

	p->has_more.len = row->indent;
	vec_for_each(has_more, &p->has_more)
		buffer_puts(text, !*has_more ? "  " : styled ? "│ " : "| ");
	if (!row->is_branch)
		return;
	if (row->is_last_branch)
		buffer_puts(text, styled ? "└─" : "`-");
	else
		buffer_puts(text, styled ? "├─" : "|-");
	vec_push(&p->has_more, !row->is_last_branch);
}

/* Names the image where it changes, unless the function's name already does. */
static void put_image(const struct printer *p, const struct outline_row *row, buffer *text)
{
	struct profile *profile = p->view->profile;
	struct facts facts = call_tree_facts(p->tree, node_at(p, row->last));
	const char *label = profile_image_label(profile, &facts);

	if (label &&
	    facts.of[FIELD_IMAGE] !=
		    call_tree_facts(p->tree, node_at(p, row->above)).of[FIELD_IMAGE] &&
	    !(starts_with(
		    starts_with(profile_string(profile, facts.of[FIELD_SYMBOL]) ?: "", path_basename(label)) ?:
			    "",
		    "+0x")))
		buffer_printf(text, "  in %s", path_basename(label));
}

static void add_row(struct printer *p, const struct outline_row *row, uint64_t whole)
{
	const struct tree_node *node = node_at(p, row->last);
	bool has_self = !p->tree->options.callers;
	_cleanup_vec_ buffer text = {}, tail = {};

	put_guides(p, row, &text);
	if (!row->last) {
		text_table_text(&p->table, STYLE_DIM,
				format_percent(percent_of(row->cold_weight, whole)).text);
		text_table_blanks(&p->table, has_self);
		text_table_cell(&p->table, STYLE_DIM, "%s%s more", buffer_string(&text),
				format_count(row->cold_branches).text);
		return;
	}
	text_add_percent(&p->table, percent_of(node->total.weight, whole));
	if (has_self && node->self.weight)
		text_add_percent(&p->table, percent_of(node->self.weight, whole));
	else
		text_table_blanks(&p->table, has_self);
	buffer_puts(&tail, row->cold_branches ? " ..." : "");
	put_image(p, row, &tail);
	size_t width = p->view->terminal.width ?: WIDTH_OF_PIPE;
	size_t taken =
		(1 + has_self) * PERCENT_COLUMN_WIDTH + p->has_more.len * GUIDE_WIDTH + tail.len;

	put_chain(p, row, width - MIN(taken, width), &text);
	text_table_cell(&p->table, STYLE_PLAIN, "%s%s", buffer_string(&text), buffer_string(&tail));
}

static void print_event(struct printer *p, uint32_t root)
{
	const struct view *view = p->view;
	bool callers = p->tree->options.callers;
	struct outline outline = {};

	outline_build(view->profile, p->tree, root, view->limit, view->threshold, &outline);
	for (int i = 0; i < 2 - callers; i++)
		text_table_column(&p->table, COLUMN_NUMBER);
	text_table_column(&p->table, COLUMN_NAME);
	text_table_text(&p->table, STYLE_BOLD, "total");
	if (!callers)
		text_table_text(&p->table, STYLE_BOLD, "self");
	text_table_text(&p->table, STYLE_BOLD,
			callers ? "functions, and below each its callers" : "calls");
	vec_for_each(row, &outline.rows)
		add_row(p, row, p->tree->result.events.items[node_at(p, root)->event].weight);
	text_table_finish(&p->table, &view->terminal);
	if (outline.is_folded && !view->bare) {
		_cleanup_free_ char *text = xasprintf(
			"(N) stands for N functions, and branches under %s are folded. To see more, name a function to start at, or raise -n.",
			format_percent(outline.threshold).text);

		putc('\n', view->terminal.out);
		terminal_paragraph(&view->terminal, "", 0, text);
	}
	vec_deinit(&outline.rows);
}

void print_text_tree(const struct view *view, const struct call_tree *tree)
{
	struct printer p = { .view = view, .tree = tree };

	print_text_header(view, &tree->result);
	vec_for_each(root, &tree->roots) {
		print_event_heading(view, &tree->result, node_at(&p, *root)->event,
				    root == tree->roots.items);
		print_event(&p, *root);
	}
	vec_deinit(&p.has_more);
}
