// SPDX-License-Identifier: GPL-2.0-or-later
/* The call tree, whose branches the user opens and closes. */
#include "cli/top/page.h"

#include "base/text/format.h"
#include "symbols/names/function_name.h"

#define OPEN_PERCENT 10.0 /* of the event: a branch this hot starts open */
#define COLD_PERCENT 2.0  /* of the parent: colder children share one line */
#define MAX_INDENT 12	  /* levels; a deeper line shows only the innermost */

struct node_state {
	bool is_sought;	  /* the search finds it, or it is the place's function */
	bool leads_there; /* it is above such a node */
	uint64_t path;	  /* the key of its fold, once it is shown */
	size_t line;
	uint32_t indent;
	bool has_branches; /* several lines are directly below it */
};

struct tree_printer {
	struct page_context *c;
	const struct call_tree *tree;
	const struct event_total *event;
	VEC(struct node_state) nodes;
	VEC(bool) continues; /* for each level of indentation: whether another branch follows */
	struct text_table table;
	size_t first_sought;
};

static struct error *load_tree(struct page_context *c)
{
	struct page_cache *cache = c->cache;
	struct profile *profile = c->view.profile;
	const char *const *function = c->place->function.of;
	bool callers = c->place->from_leaves;
	_cleanup_free_ char *key = xasprintf("%s\n%d\n%s\n%s", profile->filter.text ?: "", callers,
					     callers ? function[FIELD_IMAGE] ?: "" : "",
					     callers ? function[FIELD_SYMBOL] ?: "" : "");

	if (cache->tree_key && streq(cache->tree_key, key))
		return NULL;
	free(take(cache->tree_key));
	call_tree_deinit(&cache->tree);
	cache->tree = (struct call_tree){};
	if (callers && function[FIELD_SYMBOL]) {
		filter_narrow(&profile->filter, FIELD_IMAGE, function[FIELD_IMAGE]);
		filter_narrow(&profile->filter, FIELD_SYMBOL, function[FIELD_SYMBOL]);
	}
	TRY(call_tree_build(profile, (struct tree_options){ .callers = callers }, &cache->tree));
	cache->tree_key = take(key);
	return NULL;
}

/* A search finds every node whose name has the text. Otherwise, the function's heaviest node. */
static void mark_sought(struct tree_printer *p)
{
	const struct top_place *place = p->c->place;
	const struct tree_node *nodes = p->tree->nodes.items;
	uint32_t heaviest = 0;

	for (uint32_t id = 1; id < p->nodes.len; id++) {
		if (nodes[id].key.kind != NODE_FUNCTION)
			continue;
		struct facts facts = call_tree_facts(p->tree, &nodes[id]);
		const char *name = profile_string(p->c->view.profile, facts.of[FIELD_SYMBOL]);

		if (place->search)
			p->nodes.items[id].is_sought = name && strcasestr(name, place->search);
		else if (nodes[id].total.weight > nodes[heaviest].total.weight &&
			 page_is_about(p->c, &facts))
			heaviest = id;
	}
	if (heaviest)
		p->nodes.items[heaviest].is_sought = true;
	for (size_t id = p->nodes.len; id-- > 1;)
		p->nodes.items[nodes[id].key.parent].leads_there |= p->nodes.items[id].is_sought ||
								    p->nodes.items[id].leads_there;
}

static enum fold fold_of(const struct tree_printer *p, uint32_t id)
{
	const struct tree_node *node = &p->tree->nodes.items[id];
	const struct fold_entry *chosen = hash_find(p->c->folds, p->nodes.items[id].path);

	if (chosen)
		return chosen->fold;
	/* A chain with no branch opens as a whole. */
	if (!node->key.parent || p->nodes.items[id].leads_there ||
	    !p->nodes.items[node->key.parent].has_branches ||
	    percent_of(node->total.weight, p->event->weight) >= OPEN_PERCENT)
		return FOLD_OPEN;
	return FOLD_CLOSED;
}

static bool is_cold(const struct tree_printer *p, uint32_t id)
{
	const struct tree_node *node = &p->tree->nodes.items[id];

	return !p->nodes.items[id].is_sought && !p->nodes.items[id].leads_there &&
	       percent_of(node->total.weight, p->tree->nodes.items[node->key.parent].total.weight) <
		       COLD_PERCENT;
}

/* A line that has yet to be printed: a node, or the cold children of @parent together. */
struct pending {
	uint32_t parent, node;
	bool is_last;
	size_t cold;
	struct tree_amount amount;
};

typedef VEC(struct pending) pending_list;

/* Pushes the lines below the open node @id, so that the first is on top. */
static void push_children(struct tree_printer *p, uint32_t id, pending_list *stack)
{
	const struct tree_node *nodes = p->tree->nodes.items;
	_cleanup_vec_ pending_list children = {};
	struct pending rest = { id, .node = 0 };

	for (uint32_t child = nodes[id].first_child; child; child = nodes[child].next_sibling)
		rest.cold += is_cold(p, child);
	if (rest.cold == 1 || fold_of(p, id) == FOLD_ALL)
		rest.cold = 0;
	for (uint32_t child = nodes[id].first_child; child; child = nodes[child].next_sibling) {
		if (rest.cold && is_cold(p, child)) {
			rest.amount.samples += nodes[child].total.samples;
			rest.amount.weight += nodes[child].total.weight;
		} else {
			vec_push(&children, { id, child, .amount = nodes[child].total });
		}
	}
	if (rest.cold)
		vec_push(&children, rest);
	p->nodes.items[id].has_branches = children.len > 1;
	for (size_t i = children.len; i--;)
		vec_push(stack, children.items[i])->is_last = i + 1 == children.len;
}

/* Only branches are indented, so that a long chain of calls stays on the screen. */
static void put_indent(struct tree_printer *p, const struct pending *line, buffer *text)
{
	const struct node_state *parent = &p->nodes.items[line->parent];

	p->continues.len = parent->indent;
	if (p->continues.len > MAX_INDENT)
		buffer_puts(text, "..");
	for (size_t i = p->continues.len - MIN(p->continues.len, MAX_INDENT); i < p->continues.len;
	     i++)
		buffer_puts(text, p->continues.items[i] ? "│ " : "  ");
	if (parent->has_branches) {
		buffer_puts(text, line->is_last ? "└ " : "├ ");
		vec_push(&p->continues, !line->is_last);
	}
}

static void add_row(struct tree_printer *p, const struct pending *line, uint64_t self,
		    const struct facts *function, const char *text)
{
	page_add_amount(&p->table, p->event, line->amount.samples, line->amount.weight);
	text_table_text(&p->table, STYLE_PLAIN,
			self ? format_percent(percent_of(self, p->event->weight)).text : "");
	if (function)
		text_add_field(&p->c->view, &p->table, function, FIELD_IMAGE);
	else
		text_table_blanks(&p->table, 1);
	text_table_text(&p->table, function ? STYLE_PLAIN : STYLE_DIM, text);
}

static const char *node_name(const struct tree_printer *p, const struct tree_node *node,
			     const struct facts *facts)
{
	struct profile *profile = p->c->view.profile;
	enum field field = node->key.kind == NODE_GROUP ? FIELD_DOMAIN : FIELD_SYMBOL;
	const char *name = profile_string(profile, facts->of[field]) ?: "[unknown]";

	if (node->key.kind == NODE_CUT)
		return "[cut]";
	if (node->key.kind != NODE_GROUP || !facts->of[FIELD_HOSTED])
		return name;
	_cleanup_free_ char *label = xasprintf("%s" HOSTED_SUFFIX, name);

	return string_pool_intern(&profile->strings, label);
}

/* Ids change when a live recording grows, so a path is known by its names. */
static uint64_t extend_path(uint64_t path, const char *name)
{
	return hash_bytes(name, strlen(name) + 1, path);
}

/* Returns whether the node is open. */
static bool add_node(struct tree_printer *p, const struct pending *line, buffer *text)
{
	const struct tree_node *node = &p->tree->nodes.items[line->node];
	const struct site *site = call_tree_site(p->tree, node);
	struct node_state *state = &p->nodes.items[line->node];
	struct facts facts = call_tree_facts(p->tree, node);
	const char *name = node_name(p, node, &facts);
	_cleanup_free_ char *short_name = function_name_shorten(name);

	state->path = extend_path(extend_path(p->nodes.items[line->parent].path, name),
				  profile_image_label(p->c->view.profile, &facts) ?: "");
	state->line = p->c->sheet->targets.len;
	state->indent = p->continues.len;
	bool is_closed = node->first_child && fold_of(p, line->node) == FOLD_CLOSED;

	buffer_printf(text, "%s%s%s%s", is_closed ? "+ " : "", short_name,
		      site && site->inlined_only ? " (inlined)" : "",
		      node->is_recursive ? " (recursive)" : "");
	/* A caller's `self` in the tree is that of the function at the top, which would mislead. */
	bool has_self = !p->tree->options.callers ||
			!call_tree_site(p->tree, &p->tree->nodes.items[line->parent]);

	add_row(p, line, has_self ? node->self.weight : 0, site ? &facts : NULL,
		buffer_string(text));
	page_add_target(p->c, &facts, site ? BIT(FIELD_SYMBOL) : 0)->branch =
		(struct top_branch){ state->path, p->nodes.items[line->parent].line,
				     is_closed ? FOLD_OPEN : FOLD_NONE,
				     node->first_child && !is_closed };
	if (state->is_sought)
		p->first_sought = MIN(p->first_sought, state->line);
	if (state->path == p->c->place->cursor_path)
		p->c->sheet->start = state->line;
	return node->first_child && !is_closed;
}

static void add_cold_nodes(struct tree_printer *p, const struct pending *line, buffer *text)
{
	const struct node_state *parent = &p->nodes.items[line->parent];

	buffer_printf(text, "+ %s more", format_count(line->cold).text);
	add_row(p, line, 0, NULL, buffer_string(text));
	vec_push(&p->c->sheet->targets,
		 { .branch = { parent->path, parent->line, .to_open = FOLD_ALL } });
}

static void add_lines(struct tree_printer *p, uint32_t root)
{
	_cleanup_vec_ pending_list stack = {};
	_cleanup_vec_ buffer text = {};

	p->nodes.items[root].path = p->c->place->visit;
	p->nodes.items[root].line = NO_CURSOR;
	push_children(p, root, &stack);
	while (stack.len) {
		struct pending line = stack.items[--stack.len];

		text.len = 0;
		put_indent(p, &line, &text);
		if (!line.node)
			add_cold_nodes(p, &line, &text);
		else if (add_node(p, &line, &text))
			push_children(p, line.node, &stack);
	}
}

struct error *print_tree_page(struct page_context *c)
{
	struct tree_printer p = { c, &c->cache->tree, .first_sought = NO_CURSOR };

	TRY(load_tree(c));
	vec_extend_to(&p.nodes, p.tree->roots.len ? p.tree->nodes.len : 0);
	if (!p.nodes.len)
		return error_new("There are no samples here.");
	uint32_t root = p.tree->roots.items[0];

	p.event = &p.tree->result.events.items[p.tree->nodes.items[root].event];
	mark_sought(&p);
	page_add_headings(c, &p.table, p.event->info,
			  &(struct columns){ { FIELD_IMAGE, FIELD_SYMBOL }, .count = 2 });
	/* Shortening a line in its middle would break the branches. */
	vec_last(&p.table.columns)->kind = COLUMN_CODE;
	c->sheet->start = NO_CURSOR;
	add_lines(&p, root);
	if (c->sheet->start == NO_CURSOR)
		c->sheet->start = p.first_sought == NO_CURSOR ? 0 : p.first_sought;
	c->sheet->search_failed = c->place->search && !p.nodes.items[root].leads_there;
	text_table_finish(&p.table, &c->view.terminal);
	vec_deinit(&p.nodes);
	vec_deinit(&p.continues);
	return NULL;
}
