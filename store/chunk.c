// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/chunk.h"

#include <zstd.h>

#include "base/limits.h"

/* A blob is a run of columns, each a list of varints. Readers pass over tags they do not know. */
enum column {
	COLUMN_TIME,
	COLUMN_CPU,
	COLUMN_EVENT,
	COLUMN_WEIGHT,
	COLUMN_CONTEXT,
	COLUMN_STACK,
	COLUMN_FRAME_FUNCTION = COLUMN_READINGS + 1,
	COLUMN_FRAME_ADDRESS,
	COLUMN_NODE_PARENT,
	COLUMN_NODE_FRAME,
	COLUMN_CONTEXTS,
	COLUMN_NODE_TRUNCATION,
	COLUMN_FIRST_DETAIL,
	COLUMN_COUNT = COLUMN_LAST_PLAIN + 1,
};

_Static_assert(COLUMN_FIRST_DETAIL + DETAIL_COUNT <= COLUMN_FIRST_PLAIN,
	       "every detail must have a tag");

/* In a blob there are only two roots, STACK_WHOLE and STACK_TRUNCATED. */
#define STORED_ROOTS 2

#define MAX_COLUMN_SIZE (128 * MIB)
#define MAX_DICTIONARY_ENTRIES (1 << 25)
#define COMPRESSION_LEVEL 1

struct chunk_codec {
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *decompressor;
	buffer columns[COLUMN_COUNT];
	buffer packed;
};

void dictionary_deinit(struct dictionary *dictionary)
{
	vec_deinit(&dictionary->frames);
	vec_deinit(&dictionary->nodes);
	vec_deinit(&dictionary->contexts);
	string_pool_deinit(&dictionary->strings);
}

struct chunk_codec *chunk_codec_create(void)
{
	struct chunk_codec *codec = new0(struct chunk_codec);

	codec->compressor = ZSTD_createCCtx();
	codec->decompressor = ZSTD_createDCtx();
	if (!codec->compressor || !codec->decompressor)
		out_of_memory();
	ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	/* A damaged column must be an error, not other samples. */
	ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_checksumFlag, 1);
	return codec;
}

void chunk_codec_destroy(struct chunk_codec *codec)
{
	if (!codec)
		return;
	ZSTD_freeCCtx(codec->compressor);
	ZSTD_freeDCtx(codec->decompressor);
	array_for_each(column, codec->columns)
		vec_deinit(column);
	vec_deinit(&codec->packed);
	free(codec);
}

static buffer *empty_columns(struct chunk_codec *codec)
{
	array_for_each(column, codec->columns)
		column->len = 0;
	return codec->columns;
}

static void pack_columns(struct chunk_codec *codec, buffer *ret)
{
	ret->len = 0;
	for (enum column tag = 0; tag < COLUMN_COUNT; tag++) {
		const buffer *column = &codec->columns[tag];

		if (!column->len)
			continue;
		vec_reserve(&codec->packed, ZSTD_compressBound(column->len));
		size_t size = ZSTD_compress2(codec->compressor, codec->packed.items,
					     codec->packed.cap, column->items, column->len);
		if (ZSTD_isError(size))
			out_of_memory();
		buffer_varint(ret, tag);
		buffer_varint(ret, size);
		buffer_append(ret, codec->packed.items, size);
	}
}

static struct error *damaged(const char *what)
{
	return error_damaged("a chunk's %s are damaged", what);
}

static struct error *unpack_columns(struct chunk_codec *codec, struct cursor blob,
				    struct cursor ret[COLUMN_COUNT])
{
	while (cursor_left(&blob)) {
		uint64_t tag = cursor_varint(&blob);
		struct cursor packed = cursor_slice(&blob, cursor_varint(&blob));

		if (blob.bad)
			return damaged("columns");
		if (tag >= COLUMN_COUNT)
			continue;
		buffer *column = &codec->columns[tag];
		unsigned long long size = ZSTD_getFrameContentSize(packed.data, packed.size);

		if (size > MAX_COLUMN_SIZE || ret[tag].data)
			return damaged("columns");
		column->len = 0;
		vec_reserve(column, size);
		if (ZSTD_decompressDCtx(codec->decompressor, column->items, size, packed.data,
					packed.size) != size)
			return damaged("columns");
		ret[tag] = cursor_over(column->items, size);
	}
	return NULL;
}

/* A string is 0 if it is unknown, or else 1, its bytes and a NUL. */
static void put_string(buffer *b, const char *s)
{
	buffer_varint(b, s != NULL);
	if (s)
		buffer_append(b, s, strlen(s) + 1);
}

static const char *get_string(struct cursor *c, struct string_pool *pool)
{
	return cursor_varint(c) ? string_pool_intern(pool, cursor_string(c)) : NULL;
}

/* The column stays empty if no context has the detail. */
static void encode_detail(const struct dictionary *added, enum detail detail, buffer *column)
{
	bool any = false;

	vec_for_each(context, &added->contexts) {
		put_string(column, context->details.of[detail]);
		any |= context->details.of[detail] != NULL;
	}
	if (!any)
		column->len = 0;
}

void dictionary_encode(struct chunk_codec *codec, const struct dictionary *added,
		       struct dictionary_base base, buffer *ret)
{
	buffer *columns = empty_columns(codec);
	uint64_t address = 0;
	int64_t last_frame = base.frames;
	uint32_t id = STACK_FIRST + base.nodes;

	vec_for_each(frame, &added->frames) {
		buffer_varint(&columns[COLUMN_FRAME_FUNCTION], frame->function);
		buffer_zigzag(&columns[COLUMN_FRAME_ADDRESS], (int64_t)(frame->address - address));
		address = frame->address;
	}
	/* Most new nodes hang from a root or from the node before, and hold the newest frame. */
	vec_for_each(node, &added->nodes) {
		bool is_root = node->parent < STACK_FIRST;

		buffer_varint(&columns[COLUMN_NODE_PARENT],
			      is_root ? node->parent != STACK_WHOLE : id - node->parent + 1);
		if (is_root && node->parent != STACK_WHOLE)
			buffer_varint(&columns[COLUMN_NODE_TRUNCATION], node->parent);
		buffer_varint(&columns[COLUMN_NODE_FRAME],
			      node->frame == last_frame ? 0 : node->frame + 1);
		last_frame += node->frame == last_frame;
		id++;
	}
	vec_for_each(context, &added->contexts) {
		buffer *column = &columns[COLUMN_CONTEXTS];

		buffer_varint(column, context->process);
		buffer_zigzag(column, context->tid);
		buffer_zigzag(column, context->vcpu);
		buffer_varint(column, context->mode);
		put_string(column, context->thread);
		put_string(column, context->cgroup);
	}
	for (enum detail detail = 0; detail < DETAIL_COUNT; detail++)
		encode_detail(added, detail, &columns[COLUMN_FIRST_DETAIL + detail]);
	pack_columns(codec, ret);
}

struct error *dictionary_functions(struct chunk_codec *codec, struct cursor blob, function_set *ret)
{
	struct cursor columns[COLUMN_COUNT] = {}, *functions = &columns[COLUMN_FRAME_FUNCTION];

	TRY(unpack_columns(codec, blob, columns));
	while (cursor_left(functions))
		hash_get(ret, cursor_varint(functions));
	return functions->bad ? damaged("frames") : NULL;
}

static bool decode_frames(struct cursor *columns, struct dictionary *d)
{
	struct cursor *functions = &columns[COLUMN_FRAME_FUNCTION];
	struct cursor *addresses = &columns[COLUMN_FRAME_ADDRESS];

	for (uint64_t address = 0; cursor_left(functions);) {
		address += cursor_zigzag(addresses);
		vec_push(&d->frames, { address, cursor_varint(functions) });
		if (addresses->bad || d->frames.len > MAX_DICTIONARY_ENTRIES)
			return false;
	}
	return !functions->bad;
}

/* Format 1 has no reasons, and a later version may have more. */
static enum stack_end decode_truncation(struct cursor *c)
{
	uint64_t reason = c->size ? cursor_varint(c) : STACK_TRUNCATED;

	return reason > STACK_TRUNCATED && reason < STACK_END_COUNT ? reason : STACK_TRUNCATED;
}

static bool decode_nodes(struct cursor *columns, uint64_t last_frame, struct dictionary *d)
{
	struct cursor *parents = &columns[COLUMN_NODE_PARENT],
		      *frames = &columns[COLUMN_NODE_FRAME];

	while (cursor_left(parents)) {
		uint64_t parent = cursor_varint(parents), frame = cursor_varint(frames);

		/* A parent comes before its child, so no stack has a loop. */
		if (parent > d->nodes.len + 1)
			return false;
		if (parent >= STORED_ROOTS)
			parent = STACK_FIRST + d->nodes.len + 1 - parent;
		else if (parent == STACK_TRUNCATED)
			parent = decode_truncation(&columns[COLUMN_NODE_TRUNCATION]);
		frame = frame ? frame - 1 : last_frame++;
		if (frames->bad || frame >= d->frames.len || d->nodes.len > MAX_DICTIONARY_ENTRIES)
			return false;
		vec_push(&d->nodes, { parent, frame });
	}
	return !parents->bad && !columns[COLUMN_NODE_TRUNCATION].bad;
}

static bool decode_contexts(struct cursor *c, struct dictionary *d)
{
	while (cursor_left(c) && d->contexts.len < MAX_DICTIONARY_ENTRIES) {
		struct context *context = vec_push(&d->contexts, {});

		context->process = cursor_varint(c);
		context->tid = (int32_t)cursor_zigzag(c);
		context->vcpu = (int32_t)cursor_zigzag(c);
		uint64_t mode = cursor_varint(c);

		context->mode = mode < MODE_COUNT ? mode : MODE_UNKNOWN;
		context->thread = get_string(c, &d->strings);
		context->cgroup = get_string(c, &d->strings);
	}
	return !c->bad && !cursor_left(c);
}

/* For the contexts from @first on. */
static bool decode_details(struct cursor *columns, size_t first, struct dictionary *d)
{
	for (enum detail detail = 0; detail < DETAIL_COUNT; detail++) {
		struct cursor *c = &columns[COLUMN_FIRST_DETAIL + detail];

		for (size_t i = first; c->size && i < d->contexts.len; i++)
			d->contexts.items[i].details.of[detail] = get_string(c, &d->strings);
		if (c->bad || cursor_left(c))
			return false;
	}
	return true;
}

struct error *dictionary_decode(struct chunk_codec *codec, struct cursor blob,
				struct dictionary *dictionary)
{
	struct cursor columns[COLUMN_COUNT] = {};
	size_t old_frames = dictionary->frames.len, old_contexts = dictionary->contexts.len;

	TRY(unpack_columns(codec, blob, columns));
	if (!decode_frames(columns, dictionary))
		return damaged("frames");
	if (!decode_nodes(columns, old_frames, dictionary))
		return damaged("stacks");
	if (!decode_contexts(&columns[COLUMN_CONTEXTS], dictionary) ||
	    !decode_details(columns, old_contexts, dictionary))
		return damaged("contexts");
	return NULL;
}

/* A column at a time, with its room reserved, is several times faster than a sample at a time. */
#define encode_column(column, samples, s, value)                                  \
	do {                                                                      \
		vec_reserve(column, (samples)->list.len *MAX_VARINT_SIZE);        \
		char *out_ = (column)->items;                                     \
		for (const struct sample *s = (samples)->list.items,              \
					 *end_ = s ? s + (samples)->list.len : s; \
		     s < end_; s++)                                               \
			out_ = put_varint(out_, value);                           \
		(column)->len = out_ - (column)->items;                           \
	} while (0)

_inline_ uint64_t delta_from(uint64_t *last, uint64_t value)
{
	uint64_t delta = zigzag((int64_t)(value - *last));

	*last = value;
	return delta;
}

/* A sample's values in an optional column come after a count of groups of this many. */
static size_t group_size(unsigned int tag)
{
	return tag == COLUMN_READINGS ? VALUES_PER_READING : 1;
}

static void encode_optional(const struct optional_column *column, size_t nr_samples, buffer *ret)
{
	for (size_t i = 0; i < nr_samples; i++) {
		struct values values = column_values(column, i);

		buffer_varint(ret, values.len / group_size(column->tag));
		vec_for_each(value, &values)
			buffer_varint(ret, *value);
	}
}

void samples_encode(struct chunk_codec *codec, const struct samples *samples, buffer *ret)
{
	buffer *columns = empty_columns(codec);

	uint64_t weights[MAX_EVENTS] = {}, ticks = 0;

	encode_column(&columns[COLUMN_TIME], samples, s,
		      delta_from(&ticks, s->time / CHUNK_TIME_UNIT));
	encode_column(&columns[COLUMN_CPU], samples, s, s->cpu + 1);
	encode_column(&columns[COLUMN_EVENT], samples, s, s->event);
	encode_column(&columns[COLUMN_WEIGHT], samples, s,
		      delta_from(&weights[s->event % MAX_EVENTS], s->weight));
	encode_column(&columns[COLUMN_CONTEXT], samples, s, s->context);
	encode_column(&columns[COLUMN_STACK], samples, s, s->stack - STACK_FIRST + STORED_ROOTS);
	vec_for_each(column, &samples->columns)
		encode_optional(column, samples->list.len, &columns[column->tag]);
	pack_columns(codec, ret);
}

static void decode_optional(struct cursor *c, unsigned int tag, struct samples *samples)
{
	struct optional_column *column = samples_column(samples, tag);

	for (size_t i = 0; i < samples->list.len && !c->bad; i++) {
		uint64_t groups = cursor_varint(c);

		if (groups > MAX_EVENTS)
			cursor_fail(c);
		for (size_t left = groups * group_size(tag); left && !c->bad; left--)
			vec_push(&column->values, cursor_varint(c));
		vec_push(&column->ends, column->values.len);
	}
}

struct error *samples_decode(struct chunk_codec *codec, struct cursor blob, int64_t time_unit,
			     const struct dictionary *dictionary, struct samples *ret)
{
	struct cursor columns[COLUMN_COUNT] = {};
	uint64_t weights[MAX_EVENTS] = {}, ticks = 0;

	TRY(unpack_columns(codec, blob, columns));
	samples_clear(ret);
	while (cursor_left(&columns[COLUMN_TIME])) {
		uint64_t cpu = cursor_varint(&columns[COLUMN_CPU]);
		uint64_t context = cursor_varint(&columns[COLUMN_CONTEXT]);
		uint64_t node = cursor_varint(&columns[COLUMN_STACK]) - STORED_ROOTS;
		uint32_t event = cursor_varint(&columns[COLUMN_EVENT]);

		if (cpu > MAX_CPUS || context >= dictionary->contexts.len ||
		    node >= dictionary->nodes.len || ret->list.len == CHUNK_MAX_SAMPLES)
			return damaged("samples");
		ticks += cursor_zigzag(&columns[COLUMN_TIME]);
		weights[event % MAX_EVENTS] += cursor_zigzag(&columns[COLUMN_WEIGHT]);
		vec_push(&ret->list, {
					     .time = (int64_t)((ticks * time_unit) & INT64_MAX),
					     .weight = weights[event % MAX_EVENTS],
					     .stack = STACK_FIRST + node,
					     .context = context,
					     .event = event,
					     .cpu = (int32_t)cpu - 1,
				     });
	}
	for (unsigned int tag = 0; tag < COLUMN_COUNT; tag++) {
		if (columns[tag].size && (tag == COLUMN_READINGS || tag >= COLUMN_FIRST_PLAIN))
			decode_optional(&columns[tag], tag, ret);
	}
	array_for_each(column, columns) {
		if (column->bad)
			return damaged("samples");
	}
	return NULL;
}
