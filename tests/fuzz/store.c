// SPDX-License-Identifier: GPL-2.0-or-later
/* What is stored: a recording's chunks, and a fleet's answers. */
#include <zstd.h>

#include "base/limits.h"
#include "report/fleet/push.h"
#include "report/formats/format.h"
#include "report/input.h"
#include "tests/fuzz/targets.h"
#include "tests/writers/recording.h"

/* A fuzzer cannot get past zstd's checksums, so columns come plain, unless their tag is large. */
static void pack(struct cursor columns, buffer *ret)
{
	while (cursor_left(&columns)) {
		uint8_t tag = cursor_u8(&columns);
		struct cursor column = cursor_slice(&columns, cursor_u8(&columns));
		char packed[ZSTD_COMPRESSBOUND(UINT8_MAX)];
		size_t size = ZSTD_compress(packed, sizeof(packed), column.data, column.size, 1);

		if (tag < 0x80) {
			buffer_varint(ret, tag);
			buffer_varint(ret, size);
		}
		buffer_append(ret, tag < 0x80 ? packed : (const char *)column.data,
			      tag < 0x80 ? size : column.size);
	}
}

struct error *fuzz_chunk(struct cursor input)
{
	_cleanup_(dictionary_deinit) struct dictionary d = {};
	_cleanup_(samples_deinit) struct samples samples = {};
	_cleanup_vec_ buffer blob = {};
	struct chunk_codec *codec = chunk_codec_create();

	pack(input, &blob);
	/* Twice, as a later chunk's ids go on from an earlier one's. */
	struct error *err =
		dictionary_decode(codec, buffer_cursor(&blob), &d)	   ?:
			dictionary_decode(codec, buffer_cursor(&blob), &d) ?:
			samples_decode(codec, buffer_cursor(&blob), CHUNK_TIME_UNIT, &d, &samples);

	chunk_codec_destroy(codec);
	TRY(err);
	vec_for_each(sample, &samples.list) {
		promise(sample->context < d.contexts.len);
		for (uint32_t id = sample->stack; id >= STACK_FIRST;) {
			promise(id - STACK_FIRST < d.nodes.len);
			const struct stack_node *node = &d.nodes.items[id - STACK_FIRST];

			promise(node->parent < id && node->frame < d.frames.len);
			id = node->parent;
		}
		struct readings readings = sample_readings(&samples, sample);

		promise(readings.len <= MAX_EVENTS);
	}
	return samples.list.len ? NULL : error_new("it has no samples");
}

static struct error *export_from(const char *url)
{
	_cleanup_(notes_deinit) struct notes notes = {};
	_cleanup_(profile_close) struct profile profile = {};
	FILE *out = fopen("page", "we");
	struct error *err =
		profile_open(&profile, &(struct input_options){ .input = url }, &(word_list){}, &notes) ?:
			html_format.export(&profile, out);

	fclose(out);
	return err;
}

struct error *fuzz_fleet(struct cursor input)
{
	_cleanup_free_ char *url = xasprintf("http://127.0.0.1:%u", fuzz_serve(input, true));
	struct error *err = export_from(url);

	fuzz_end_serving();
	return err;
}

static struct error *push_to(const char *url)
{
	_cleanup_(notes_deinit) struct notes notes = {};
	_cleanup_(profile_close) struct profile profile = {};
	struct http *http;

	TRY(profile_open(&profile, &(struct input_options){}, &(word_list){}, &notes));
	TRY(http_create(url, &(struct fleet_options){}, &notes, &http));
	struct fleet_writer *writer = fleet_writer_create(http, NULL, "");
	struct error *err = profile_push(&profile, writer, &(struct fleet_progress){});

	fleet_writer_destroy(writer);
	http_destroy(http);
	return err;
}

/* What a server says that it already has. */
struct error *fuzz_push(struct cursor input)
{
	if (access(DEFAULT_RECORDING, F_OK) < 0)
		promise(!make_recording(DEFAULT_RECORDING, "3 main;parse\nlost 1"));
	_cleanup_free_ char *url = xasprintf("http://127.0.0.1:%u", fuzz_serve(input, true));
	struct error *err = push_to(url);

	fuzz_end_serving();
	return err;
}
