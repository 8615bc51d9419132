// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pipeline/segment_builder.h"

#include "base/os/process.h"

#define MAX_BATCHES 300
#define MAX_ENTRIES (1 << 21)
#define MAX_CONTEXTS (1 << 15)
#define MAX_IMAGES 2048
#define MAX_WAITING 128

_Static_assert(PLACE_ROLE_COUNT *UNNAMED_COUNT <= 128,
	       "a reason must fit in the top bits of a frame's key");
/* Its own, one to unwind with, and a debug file. */
#define FILES_PER_IMAGE 3

void segment_builder_init(struct segment_builder *b)
{
	uint64_t files = raise_file_limit();

	*b = (struct segment_builder){
		.batch = new0(struct batch),
		.serial = 1,
		.max_images = MIN(files / 2 / FILES_PER_IMAGE, MAX_IMAGES),
	};
}

static void forget_ids(struct segment_builder *b)
{
	hash_deinit(&b->frames);
	hash_deinit(&b->nodes);
	flat_stacks_deinit(&b->lone);
	hash_deinit(&b->contexts);
	vec_deinit(&b->images);
	vec_deinit(&b->waiting);
	for (size_t i = 0; i < ARRAY_SIZE(b->recent[0]); i++) {
		vec_deinit(&b->recent[0][i]);
		vec_deinit(&b->recent[1][i]);
	}
	b->nr_frames = b->nr_nodes = 0;
}

void segment_builder_deinit(struct segment_builder *b)
{
	vec_for_each(image, &b->images)
		image_put(*image);
	forget_ids(b);
	batch_destroy(take(b->batch));
}

/* The segment keeps its images alive, so their addresses can serve in keys. */
static void hold_image(struct segment_builder *b, struct image *image)
{
	if (image->segment == b->serial)
		return;
	if (!image->segment)
		writer_preload(b->writer, image);
	image->segment = b->serial;
	image->position = b->images.len;
	vec_push(&b->images, image_get(image));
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

static uint32_t add_frame(struct segment_builder *b, const struct place *place)
{
	vec_push(&b->batch->places, *place);
	hold_image(b, place->image);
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

void segment_builder_mention(struct segment_builder *b, const struct place *place)
{
	frame_of(b, place);
}

static uint32_t node_of(struct segment_builder *b, uint32_t parent, uint32_t frame)
{
	uint32_t *stack = &hash_get(&b->nodes, { parent, frame })->stack;

	if (!*stack)
		*stack = add_node(b, parent, frame);
	return *stack;
}

/* Many at a time, so that their cache misses overlap. */
static void settle_waiting(struct segment_builder *b)
{
	flat_stacks_reserve(&b->lone, b->waiting.len);
	vec_for_each(w, &b->waiting)
		__builtin_prefetch(
			&b->lone.slots[flat_stacks_home(&b->lone, w->address, w->image)]);
	vec_for_each(w, &b->waiting) {
		struct flat_stack *slot = flat_stacks_slot(&b->lone, w->address, w->image);

		if (!slot->stack) {
			struct place place = { .image = b->images.items[w->image],
					       .address = w->address };

			*slot = (struct flat_stack){
				w->address, w->image, add_node(b, STACK_WHOLE, add_frame(b, &place))
			};
			b->lone.len++;
		}
		b->batch->samples.list.items[w->position].stack = slot->stack;
	}
	b->waiting.len = 0;
}

static uint32_t stack_of(struct segment_builder *b, recent_stack *recent,
			 const struct place *places, size_t depth, uint32_t root)
{
	size_t same = 0;

	while (same < MIN(depth, recent->len) &&
	       memcmp(&recent->items[same].place, &places[depth - 1 - same], sizeof(*places)) == 0)
		same++;
	for (recent->len = same; recent->len < depth;) {
		const struct place *place = &places[depth - 1 - recent->len];

		vec_push(recent, { *place, node_of(b, recent->len ? vec_last(recent)->stack : root,
						   frame_of(b, place)) });
	}
	return vec_last(recent)->stack;
}

/* The leaf of @stack is the batch's newest node. */
static void add_precise_leaf(struct segment_builder *b, const recent_stack *stack, uint32_t root)
{
	struct precise_leaf *leaf =
		vec_push(&b->batch->precise_leaves, { .node = b->batch->added.nodes.len - 1,
						      .place = vec_last(stack)->place });

	for (size_t i = stack->len - 1; i-- > 0 && leaf->nr_outer < ARRAY_SIZE(leaf->outer);)
		leaf->outer[leaf->nr_outer++] =
			(struct outer_frame){ stack->items[i].place,
					      i ? stack->items[i - 1].stack : root };
}

void segment_builder_set_stack(struct segment_builder *b, const struct place *places, size_t depth,
			       bool cut)
{
	struct sample *added = vec_last(&b->batch->samples.list);

	if (depth > 1 || cut || places->symbol || places->unnamed || places->role) {
		recent_stack *recent = &b->recent[cut][added->context % ARRAY_SIZE(b->recent[0])];
		uint32_t root = cut ? STACK_TRUNCATED : STACK_WHOLE,
			 first_new = STACK_FIRST + b->nr_nodes;

		added->stack = stack_of(b, recent, places, depth, root);
		if (places->role >= PLACE_BEFORE_INTERRUPT && added->stack >= first_new)
			add_precise_leaf(b, recent, root);
		return;
	}
	hold_image(b, places->image);
	vec_push(&b->waiting,
		 { places->address, places->image->position, b->batch->samples.list.len - 1 });
	if (b->waiting.len == MAX_WAITING)
		settle_waiting(b);
}

uint32_t segment_builder_context(struct segment_builder *b, const struct context_key *key,
				 bool *is_new_ret)
{
	size_t known = b->contexts.len;
	uint32_t id = hash_intern(&b->contexts, *key);

	*is_new_ret = id == known;
	return id;
}

bool segment_builder_is_full(const struct segment_builder *b)
{
	return b->nr_batches >= MAX_BATCHES || b->nr_frames + b->nr_nodes >= MAX_ENTRIES ||
	       b->contexts.len >= MAX_CONTEXTS || b->images.len >= b->max_images;
}

void segment_builder_flush(struct segment_builder *b, int64_t time, bool seal)
{
	struct batch *batch = b->batch;

	settle_waiting(b);
	b->batch = new0(struct batch);
	vec_reserve(&b->batch->samples.list, batch->samples.list.len);
	batch->time = time;
	batch->seals = seal;
	b->nr_batches++;
	if (seal) {
		vec_for_each(image, &b->images)
			vec_push(&batch->released, *image);
		forget_ids(b);
		b->serial++;
		b->nr_batches = 0;
	}
	writer_submit(b->writer, batch);
}
