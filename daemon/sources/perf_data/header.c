// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/sources/perf_data/header.h"

#include <sys/utsname.h>

#include "base/limits.h"
#include "base/os/file.h"
#include "daemon/events/event.h"

#define FILE_HEADER_SIZE 104
#define NR_FEATURE_WORDS 4
#define MAX_SECTION_SIZE (256 * MIB)
#define MISC_BUILD_ID_SIZE (1 << 15)
#define BUILD_ID_SIZE 20
/* The word of flags in an attr, and a bit of it that older headers lack. */
#define ATTR_FLAGS_OFFSET 40
#define ATTR_DEFER_CALLCHAIN BIT(38)

enum {
	UPDATE_UNIT,
	UPDATE_SCALE,
	UPDATE_NAME,
};

enum {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_CLOCK_DATA = 29,
};

enum {
	RECORD_HEADER_ATTR = 64,
	RECORD_HEADER_BUILD_ID = 67,
	RECORD_EVENT_UPDATE = 78,
	RECORD_TIME_CONV = 79,
	RECORD_HEADER_FEATURE = 80,
};

void perf_header_deinit(struct perf_header *header)
{
	perf_decoder_deinit(&header->decoder);
	vec_deinit(&header->labels);
	hash_deinit(&header->pmus);
	hash_deinit(&header->build_ids);
	string_pool_deinit(&header->strings);
}

static struct error *add_event(struct perf_header *header, struct cursor attr_bytes,
			       struct cursor ids)
{
	struct perf_decoder *decoder = &header->decoder;
	struct perf_event_attr attr = {};
	int32_t event = 0;

	if (attr_bytes.size < PERF_ATTR_SIZE_VER0 || ids.bad)
		return error_new("its list of events is damaged");
	memcpy(&attr, attr_bytes.data, MIN(attr_bytes.size, sizeof(attr)));
	vec_for_each(layout, &decoder->layouts)
		event += layout->event != UNKNOWN;
	if (decoder->layouts.len > (size_t)2 * MAX_EVENTS || event == MAX_EVENTS)
		return error_new("it has more than the limit of %d events", MAX_EVENTS);
	/* In nanoseconds, a clock's rate is its period. */
	if (event_is_clock(&attr) && attr.freq && attr.sample_freq) {
		attr.sample_period = NS_PER_S / attr.sample_freq;
		attr.freq = 0;
	}
	bool is_dummy = attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY;
	uint32_t layout = perf_decoder_add_layout(decoder, &attr, is_dummy ? UNKNOWN : event);

	while (cursor_left(&ids) >= sizeof(uint64_t))
		perf_decoder_add_id(decoder, layout, cursor_u64(&ids));
	vec_push(&header->labels, {});
	attr_bytes = cursor_at(attr_bytes, ATTR_FLAGS_OFFSET);
	header->defers_chains |= cursor_u64(&attr_bytes) & ATTR_DEFER_CALLCHAIN;
	return NULL;
}

static const char *read_string(struct perf_header *header, struct cursor *c)
{
	struct cursor text = cursor_slice(c, cursor_u32(c));
	const char *s = cursor_string(&text);

	return *s && strlen(s) <= MAX_NAME ? string_pool_intern(&header->strings, s) : NULL;
}

static void read_build_ids(struct perf_header *header, struct cursor c)
{
	while (cursor_left(&c)) {
		cursor_u32(&c);
		uint16_t misc = cursor_u16(&c), mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
		struct cursor entry =
			cursor_slice(&c, cursor_u16(&c) - sizeof(struct perf_event_header));

		cursor_u32(&entry);
		const void *bytes = cursor_bytes(&entry, BUILD_ID_SIZE);
		size_t size = cursor_u32(&entry) & 0xff;
		const char *path = cursor_string(&entry);

		if (entry.bad || (mode != PERF_RECORD_MISC_KERNEL && mode != PERF_RECORD_MISC_USER))
			continue;
		struct build_id id = build_id_from_bytes(bytes, misc & MISC_BUILD_ID_SIZE ?
									MIN(size, BUILD_ID_SIZE) :
									BUILD_ID_SIZE);
		size_t known = header->build_ids.len;
		struct perf_build_id *slot =
			hash_get(&header->build_ids, string_pool_id(&header->strings, path));

		/* Two builds under one path cannot be distinguished. */
		slot->id = header->build_ids.len > known || streq(slot->id.hex, id.hex) ?
				   id :
				   (struct build_id){};
	}
}

struct build_id perf_header_build_id(struct perf_header *header, const char *path)
{
	const struct perf_build_id *known =
		hash_find(&header->build_ids, string_pool_id(&header->strings, path));

	return known ? known->id : (struct build_id){};
}

static void read_event_names(struct perf_header *header, struct cursor c)
{
	uint32_t count = cursor_u32(&c), attr_size = cursor_u32(&c);

	for (size_t i = 0; i < MIN(count, header->labels.len); i++) {
		cursor_bytes(&c, attr_size);
		uint32_t nr_ids = cursor_u32(&c);

		header->labels.items[i].name = read_string(header, &c);
		cursor_array(&c, nr_ids, sizeof(uint64_t));
	}
}

static void read_pmus(struct perf_header *header, struct cursor c)
{
	for (uint32_t left = cursor_u32(&c); left && !c.bad; left--) {
		uint32_t type = cursor_u32(&c);
		const char *name = read_string(header, &c);

		hash_get(&header->pmus, type)->name = name;
	}
}

static void read_command(struct perf_header *header, struct cursor c)
{
	_cleanup_vec_ buffer text = {};

	for (uint32_t left = cursor_u32(&c); left && !c.bad && text.len < MAX_NAME; left--)
		buffer_join(&text, " ", read_string(header, &c) ?: "");
	header->command = string_pool_intern(&header->strings, buffer_string(&text));
}

static void add_feature(struct perf_header *header, uint64_t feature, struct cursor c)
{
	uint64_t time;

	switch (feature) {
	case FEATURE_BUILD_ID:
		read_build_ids(header, c);
		break;
	case FEATURE_HOSTNAME:
		header->host = read_string(header, &c);
		break;
	case FEATURE_OSRELEASE:
		header->release = read_string(header, &c);
		break;
	case FEATURE_ARCH:
		header->arch = read_string(header, &c);
		break;
	case FEATURE_CMDLINE:
		read_command(header, c);
		break;
	case FEATURE_EVENT_DESC:
		read_event_names(header, c);
		break;
	case FEATURE_SAMPLE_TIME:
		cursor_u64(&c);
		header->last_time = (int64_t)(cursor_u64(&c) % (INT64_MAX / 4));
		break;
	case FEATURE_CLOCK_DATA:
		cursor_u64(&c);
		time = cursor_u64(&c);
		time -= cursor_u64(&c);
		/* With -k CLOCK_REALTIME it is just below 0, and 0 means none. */
		header->wall_offset = MAX((int64_t)time % (INT64_MAX / 2), 1);
		break;
	case FEATURE_DIR_FORMAT:
		/* Version 0, from --kcore, has all its records in the one file. */
		header->has_thread_files = cursor_u64(&c) > 0;
		break;
	case FEATURE_PMU_MAPPINGS:
		read_pmus(header, c);
		break;
	default:
		break;
	}
}

static void update_event(struct perf_header *header, uint64_t kind, struct cursor c)
{
	const typeof(*header->decoder.ids.items) *id =
		hash_find(&header->decoder.ids, cursor_u64(&c));
	struct perf_event_label *label = id ? &header->labels.items[id->layout] : NULL;
	const void *scale = kind == UPDATE_SCALE ? cursor_bytes(&c, sizeof(double)) : NULL;

	if (label && scale)
		memcpy(&label->scale, scale, sizeof(double));
	if (label && (kind == UPDATE_NAME || kind == UPDATE_UNIT))
		*(kind == UPDATE_NAME ? &label->name : &label->unit) =
			string_pool_intern(&header->strings, cursor_string(&c));
}

static void read_time_conversion(struct perf_header *header, uint64_t shift, struct cursor c)
{
	uint64_t multiplier = cursor_u64(&c);
	int64_t zero = (int64_t)cursor_u64(&c) % (INT64_MAX / 2);

	if (!c.bad && shift < 64)
		header->tsc =
			(struct tsc_clock){ 0, zero, (double)multiplier / (double)BIT(shift) };
}

struct error *perf_header_add_record(struct perf_header *header, uint32_t type,
				     struct cursor record)
{
	struct cursor c = cursor_at(record, sizeof(struct perf_event_header));

	if (type == RECORD_HEADER_ATTR) {
		struct cursor size = cursor_at(c, c.at + offsetof(struct perf_event_attr, size));
		struct cursor attr = cursor_slice(&c, cursor_u32(&size));

		return add_event(header, attr, c);
	}
	if (type == RECORD_HEADER_BUILD_ID)
		read_build_ids(header, record);
	uint64_t kind = cursor_u64(&c);

	if (type == RECORD_HEADER_FEATURE)
		add_feature(header, kind, c);
	if (type == RECORD_TIME_CONV)
		read_time_conversion(header, kind, c);
	if (type == RECORD_EVENT_UPDATE)
		update_event(header, kind, c);
	return NULL;
}

void perf_header_finish(struct perf_header *header)
{
	struct utsname system;

	uname(&system);
	header->decoder.arch = arch_named(header->arch ?: system.machine);
	/* The kernel's limit is not in the file. This is its default. */
	header->decoder.max_chain = PERF_MAX_STACK_DEPTH;
	vec_for_each(pmu, &header->pmus)
		header->decoder.precise_is_ibs |= streq(pmu->name ?: "", "ibs_op");
}

/* Reads into @memory the section whose offset and size come next at @place. */
static struct cursor read_section(int fd, struct cursor *place, buffer *memory)
{
	uint64_t offset = cursor_u64(place), size = cursor_u64(place);

	if (place->bad || size > MAX_SECTION_SIZE)
		return (struct cursor){ .bad = true };
	vec_reserve(memory, size);
	if (read_at(fd, memory->items, size, offset) != (ssize_t)size)
		return (struct cursor){ .bad = true };
	return cursor_native(memory->items, size);
}

static void load_features(struct perf_header *header, int fd, struct cursor flags,
			  uint64_t table_at, bool *whole_ret)
{
	uint64_t places[NR_FEATURE_WORDS * 64][2];
	ssize_t got = read_at(fd, places, sizeof(places), table_at);
	struct cursor table = cursor_native(places, MAX(got, 0));
	_cleanup_vec_ buffer memory = {};
	uint64_t present = cursor_u64(&flags);

	for (unsigned int feature = 0; feature < 64; feature++) {
		if (!(present & BIT(feature)))
			continue;
		struct cursor section = read_section(fd, &table, &memory);

		*whole_ret &= !section.bad;
		add_feature(header, feature, section);
	}
}

struct error *perf_header_load(struct perf_header *header, int fd, uint64_t *data_ret,
			       uint64_t *size_ret, bool *whole_ret)
{
	_cleanup_vec_ buffer attr_memory = {}, id_memory = {};
	char bytes[FILE_HEADER_SIZE];
	ssize_t got = read_at(fd, bytes, sizeof(bytes), 0);
	struct cursor c = cursor_at(cursor_native(bytes, MAX(got, 0)), 2 * sizeof(uint64_t));
	uint64_t entry_size = cursor_u64(&c), place_size = 2 * sizeof(uint64_t);
	struct cursor attrs = read_section(fd, &c, &attr_memory);

	*data_ret = cursor_u64(&c);
	*size_ret = cursor_u64(&c);
	cursor_bytes(&c, place_size); /* event types, long unused */
	if (c.bad || attrs.bad || entry_size <= place_size || *data_ret > INT64_MAX)
		return error_new("its header is damaged or truncated");
	while (cursor_left(&attrs)) {
		struct cursor attr = cursor_slice(&attrs, entry_size - place_size);

		TRY(add_event(header, attr, read_section(fd, &attrs, &id_memory)));
	}
	*whole_ret = *size_ret != 0;
	if (*size_ret)
		load_features(header, fd, c, *data_ret + *size_ret, whole_ret);
	return NULL;
}
