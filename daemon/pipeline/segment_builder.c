// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/segment_builder.h"

#define MAX_BATCHES 300
#define MAX_ENTRIES (1 << 21)
/* Lanes repeat each other's entries, but a reader holds a whole segment's in memory. */
#define MAX_ENTRIES_GROWTH 4
#define MAX_CONTEXTS (1 << 15)
#define MAX_WAITING 128

_Static_assert(128 >= PLACE_ROLE_COUNT * UNNAMED_COUNT,
	       "a role and a reason must fit in the top bits of a frame's key");

void segment_builder_init(struct segment_builder *b, struct loader *loader, int64_t wall_offset,
			  size_t max_images)
{
	*b = (struct segment_builder){ loader, wall_offset, max_images, new0(struct batch),
				       .serial = 1 };
}

static void forget_ids(struct segment_builder *b)
{
	hash_deinit(&b->frames);
	id_table_deinit(&b->nodes);
	id_table_deinit(&b->flat);
	hash_deinit(&b->contexts);
	vec_for_each(image, &b->images)
		image_put(*image);
	vec_deinit(&b->images);
	vec_deinit(&b->waiting);
	for (size_t i = 0; i < ARRAY_SIZE(b->recent[0]); i++) {
		vec_deinit(&b->recent[0][i].frames);
		vec_deinit(&b->recent[1][i].frames);
	}
	b->nr_frames = b->nr_nodes = b->nr_batches = 0;
	b->serial++;
}

void segment_builder_deinit(struct segment_builder *b)
{
	forget_ids(b);
	batch_destroy(take(b->batch));
}

static void add_image(struct segment_builder *b, struct image *image)
{
	image->symbols = image->symbols ?:
				 shared_symbols_load(b->shared_symbols, b->loader, image->identity);
	image->segment = b->serial;
	image->position = b->images.len;
	vec_push(&b->images, image_get(image));
	vec_push(&b->batch->images, image_symbols_get(image->symbols));
	vec_for_each(address, &image->earlier_addresses) {
		vec_push(&b->batch->places, { .address = *address, .image = image->position });
		b->nr_frames++;
	}
	vec_deinit(&image->earlier_addresses);
}

/* The segment keeps its images alive, so their addresses can be used in keys. */
_inline_ uint32_t image_position(struct segment_builder *b, struct image *image)
{
	if (image->segment != b->serial)
		add_image(b, image);
	return image->position;
}

/* A symbol implies its image, and a pointer leaves its top bits free. */
static struct frame_key key_of(const struct place *place)
{
	uint64_t owner = place->symbol ? (uintptr_t)place->symbol : (uintptr_t)place->image;

	return (struct frame_key){
		place->address, owner ^ (uint64_t)(PLACE_ROLE_COUNT * place->unnamed + place->role)
						<< 57
	};
}

static const struct symbol *copy_symbol(struct batch *batch, const struct symbol *symbol)
{
	struct symbol *copy = symbol ? arena_copy(&batch->symbols, symbol, sizeof(*symbol)) : NULL;

	if (copy)
		copy->name = arena_strdup(&batch->symbols, copy->name);
	return copy;
}

static struct cursor copy_bytes(struct batch *batch, struct cursor c)
{
	return cursor_over(c.size ? arena_copy(&batch->symbols, c.data, c.size) : NULL, c.size);
}

static uint32_t add_body(struct batch *batch, const struct jit_body *body)
{
	if (!body || !(body->bytes.size + body->lines.size))
		return 0;
	size_t known = batch->bodies.len;
	uint32_t position = hash_intern(&batch->bodies, body->hash);

	if (position == known)
		batch->bodies.items[position].code =
			(struct saved_code){ body->machine, copy_bytes(batch, body->bytes),
					     copy_bytes(batch, body->lines) };
	return position + 1;
}

static struct batch_place batch_place_named(struct batch *batch, struct generated_name name)
{
	return (struct batch_place){
		.symbol = copy_symbol(batch, name.code ? &name.code->symbol : NULL),
		.unnamed = name.unnamed,
		.body = name.code ? add_body(batch, name.code->body) : 0,
		.serial = name.serial,
	};
}

static struct batch_place batch_place_of(struct segment_builder *b, const struct place *place)
{
	struct batch_place copy =
		place->symbol && place->image->identity->kind == IMAGE_JIT ?
			batch_place_named(b->batch, generated_name_of(place)) :
			(struct batch_place){ .symbol = copy_symbol(b->batch, place->symbol),
					      .unnamed = place->unnamed };

	copy.address = place->address;
	copy.image = image_position(b, place->image);
	copy.role = place->role;
	return copy;
}

static uint32_t add_frame(struct segment_builder *b, const struct place *place)
{
	vec_push(&b->batch->places, batch_place_of(b, place));
	return b->nr_frames++;
}

static uint32_t add_node(struct segment_builder *b, uint32_t parent, uint32_t frame)
{
	vec_push(&b->batch->added.nodes, { parent, frame });
	return STACK_FIRST + b->nr_nodes++;
}

_inline_ uint32_t frame_of(struct segment_builder *b, const struct place *place)
{
	size_t known = b->frames.len;
	struct known_frame *frame = hash_get(&b->frames, key_of(place));

	if (b->frames.len > known)
		frame->id = add_frame(b, place);
	return frame->id;
}

static uint32_t node_of(struct segment_builder *b, uint32_t parent, uint32_t frame, uint32_t hash)
{
	uint32_t *stack = id_table_get(&b->nodes, (uint64_t)parent << 32 | frame, hash);

	if (!*stack)
		*stack = add_node(b, parent, frame);
	return *stack;
}

/* Their slots have been prefetched in the meantime. */
static void add_waiting_stacks(struct segment_builder *b)
{
	id_table_reserve(&b->flat, b->waiting.len);
	vec_for_each(w, &b->waiting) {
		uint32_t *stack = id_table_get(&b->flat, w->address, w->hash);

		if (!*stack) {
			struct place place = { .image = b->images.items[w->image],
					       .address = w->address };

			*stack = add_node(b, STACK_WHOLE, add_frame(b, &place));
		}
		b->batch->samples.list.items[w->position].stack = *stack;
	}
	b->waiting.len = 0;
}

static uint32_t stack_of(struct segment_builder *b, struct recent_stack *recent, struct stack stack)
{
	const struct place *outermost = &stack.places[stack.depth - 1];
	typeof(&recent->frames) frames = &recent->frames;
	size_t same = 0, limit = recent->end == stack.end ? MIN(stack.depth, frames->len) : 0;

	while (same < limit &&
	       memcmp(&frames->items[same].place, outermost - same, sizeof(*outermost)) == 0)
		same++;
	recent->end = stack.end;
	id_table_reserve(&b->nodes, stack.depth - same);
	/* A node's hash needs no ids, so the cache misses for all the new frames can overlap. */
	for (frames->len = same; frames->len < stack.depth;) {
		const struct place *place = outermost - frames->len;
		struct frame_key key = key_of(place);
		uint32_t hash = hash_bytes(&key, sizeof(key),
					   frames->len ? vec_last(frames)->hash : stack.end);

		hash_prefetch(&b->frames, key);
		id_table_prefetch(&b->nodes, hash);
		vec_push(frames, { *place, .hash = hash });
	}
	for (size_t i = same; i < stack.depth; i++)
		frames->items[i].stack = node_of(b, i ? frames->items[i - 1].stack : stack.end,
						 frame_of(b, &frames->items[i].place),
						 frames->items[i].hash);
	return vec_last(frames)->stack;
}

/* The leaf of @stack is the batch's newest node. */
static void add_precise_leaf(struct segment_builder *b, const struct recent_stack *stack)
{
	const typeof(stack->frames) *frames = &stack->frames;
	struct precise_leaf *leaf =
		vec_push(&b->batch->precise_leaves,
			 { .node = b->batch->added.nodes.len - 1,
			   .place = batch_place_of(b, &vec_last(frames)->place) });

	for (size_t i = frames->len - 1; i-- > 0 && leaf->nr_outer < ARRAY_SIZE(leaf->outer);)
		leaf->outer[leaf->nr_outer++] =
			(struct outer_frame){ batch_place_of(b, &frames->items[i].place),
					      i ? frames->items[i - 1].stack : stack->end };
}

static uint32_t add_stack(struct segment_builder *b, uint32_t context, struct stack stack)
{
	struct recent_stack *recent =
		&b->recent[stack.end != STACK_WHOLE][context % ARRAY_SIZE(b->recent[0])];
	uint32_t first_new = STACK_FIRST + b->nr_nodes, id = stack_of(b, recent, stack);

	if (stack.places->role >= PLACE_BEFORE_INTERRUPT && id >= first_new)
		add_precise_leaf(b, recent);
	return id;
}

void segment_builder_add_sample(struct segment_builder *b, const struct sample_record *sample,
				int64_t time, uint32_t context, struct stack stack)
{
	struct samples *samples = &b->batch->samples;
	const struct place *leaf = stack.places;

	vec_reserve(&samples->list, 1);
	struct sample *stored = &samples->list.items[samples->list.len++];

	stored->time = time + b->wall_offset;
	stored->weight = sample->weight;
	stored->event = sample->event;
	stored->cpu = sample->cpu;
	stored->context = context;
	samples_add_readings(samples, sample->readings);
	if (stack.depth > 1 || stack.end || leaf->symbol || leaf->unnamed || leaf->role) {
		stored->stack = add_stack(b, context, stack);
		return;
	}
	uint32_t image = image_position(b, leaf->image), hash = id_hash(leaf->address, image);

	id_table_prefetch(&b->flat, hash);
	vec_push(&b->waiting, { leaf->address, hash, image, samples->list.len - 1 });
	if (b->waiting.len == MAX_WAITING)
		add_waiting_stacks(b);
}

uint32_t segment_builder_context(struct segment_builder *b, const struct context_facts *facts)
{
	struct batch *batch = b->batch;
	struct string_pool *strings = &batch->added.strings;
	size_t known = b->contexts.len;
	uint32_t id = hash_intern(&b->contexts, facts->key);

	if (id < known)
		return id;
	struct context_owner *owner = vec_push(&batch->owners, { *facts->domain, facts->process });

	owner->process.name = string_pool_intern(strings, owner->process.name);
	owner->process.command = string_pool_intern(strings, owner->process.command);
	owner->domain.name = string_pool_intern(strings, owner->domain.name);
	owner->domain.uuid = string_pool_intern(strings, owner->domain.uuid);
	struct context *context =
		vec_push(&batch->added.contexts,
			 {
				 .tid = facts->tid,
				 .vcpu = facts->key.vcpu,
				 .mode = facts->key.mode,
				 .thread = string_pool_intern(strings, facts->thread),
				 .cgroup = string_pool_intern(strings, facts->cgroup),
			 });

	for (enum detail detail = 0; detail < DETAIL_COUNT; detail++)
		context->details.of[detail] =
			string_pool_intern(strings, facts->key.details.of[detail]);
	return id;
}

void segment_builder_add_loss(struct segment_builder *b, struct loss loss)
{
	loss.first_time += b->wall_offset;
	loss.last_time += b->wall_offset;
	batch_add_loss(b->batch, &loss);
}

void segment_builder_add_count(struct segment_builder *b, struct count count)
{
	count.first_time += b->wall_offset;
	count.last_time += b->wall_offset;
	vec_push(&b->batch->counts, count);
}

void segment_builder_rename(struct segment_builder *b, const struct generated_name *name)
{
	struct batch_place place = batch_place_named(b->batch, *name);

	vec_push(&b->batch->renames, place);
}

void segment_builder_add_note(struct segment_builder *b, const char *text)
{
	vec_push(&b->batch->notes, xstrdup(text));
}

bool segment_builder_is_full(const struct segment_builder *b, unsigned int nr_lanes)
{
	size_t max_entries = MAX_ENTRIES * MIN(nr_lanes, MAX_ENTRIES_GROWTH) / nr_lanes;

	return b->nr_batches >= MAX_BATCHES || b->nr_frames + b->nr_nodes >= max_entries ||
	       b->contexts.len >= MAX_CONTEXTS || b->images.len >= b->max_images;
}

struct batch *segment_builder_take_batch(struct segment_builder *b, int64_t time,
					 int64_t complete_until, bool seal)
{
	struct batch *batch = b->batch;

	add_waiting_stacks(b);
	batch->time = time + b->wall_offset;
	batch->complete_until = complete_until + b->wall_offset;
	batch->seals = seal;
	b->batch = new0(struct batch);
	vec_reserve(&b->batch->samples.list, batch->samples.list.len);
	b->nr_batches++;
	if (batch->seals)
		forget_ids(b);
	return batch;
}
