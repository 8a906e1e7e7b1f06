/* The feature sections of perf.data. */
#include "recording/features.h"

#include <stddef.h>
#include <time.h>

#include "recording/stored_text.h"

enum {
	STRING_ALIGNMENT = 64,
	BUILD_ID_HAS_SIZE = 0x8000,
	ZSTD_METHOD = 1
};

static void add_padded(struct buffer *out, const char *text, size_t padded_size)
{
	buffer_text(out, text);
	buffer_fill(out, 0, padded_size - strlen(text));
}

static void add_string(struct buffer *out, const char *text)
{
	size_t size = align_up(strlen(text) + 1, STRING_ALIGNMENT);

	buffer_u32(out, (uint32_t)size);
	add_padded(out, text, size);
}

static const char *take_text(struct cursor *c, size_t size, struct description *description)
{
	struct cursor bytes = cursor_split(c, size);
	const char *kept = bytes.failed ? NULL : intern_stored(&description->strings, bytes);

	c->failed |= !kept;
	return kept;
}

static const char *take_string(struct cursor *c, struct description *description)
{
	return take_text(c, cursor_u32(c), description);
}

void attr_encode(const struct perf_event_attr *attr, struct buffer *out)
{
	struct perf_event_attr stored = *attr;

	_Static_assert(sizeof(stored) >= WRITTEN_ATTR_SIZE, "needs the headers of Linux 5.13");
	stored.size = WRITTEN_ATTR_SIZE;
	buffer_add(out, &stored, WRITTEN_ATTR_SIZE);
}

static void encode_tracing_data(const struct description *description, struct buffer *out)
{
	out->failed |= description->tracing_data.failed;
	buffer_add(out, description->tracing_data.bytes, description->tracing_data.size);
}

static void decode_tracing_data(struct cursor *c, struct description *description)
{
	description->tracing_data.size = 0;
	buffer_add(&description->tracing_data, c->at, c->left);
	c->failed |= description->tracing_data.failed;
}

static void encode_build_ids(const struct description *description, struct buffer *out)
{
	array_each(binary, &description->binaries) {
		size_t path_size = align_up(strlen(binary->path) + 1, STRING_ALIGNMENT);
		struct perf_event_header header = {
			.misc = BUILD_ID_HAS_SIZE | (binary->in_kernel ? PERF_RECORD_MISC_KERNEL
								       : PERF_RECORD_MISC_USER),
			.size = (uint16_t)(sizeof(header) + 28 + path_size),
		};

		buffer_add(out, &header, sizeof(header));
		buffer_u32(out, UINT32_MAX); /* of the host, not of a guest */
		buffer_add(out, binary->build_id.bytes, sizeof(binary->build_id.bytes));
		buffer_u32(out, binary->build_id.size);
		add_padded(out, binary->path, path_size);
	}
}

static void decode_build_ids(struct cursor *c, struct description *description)
{
	while (cursor_has_more(c)) {
		struct perf_event_header header;
		struct described_binary binary;
		uint8_t id[20];

		cursor_copy(c, &header, sizeof(header));
		struct cursor entry = cursor_split(c, header.size - sizeof(header));

		cursor_u32(&entry);
		cursor_copy(&entry, id, sizeof(id));
		uint8_t size = (uint8_t)cursor_u32(&entry);

		binary.build_id =
			build_id_from(id, header.misc & BUILD_ID_HAS_SIZE ? size : sizeof(id));
		binary.in_kernel =
			(header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
		binary.path = take_text(&entry, entry.left, description);
		c->failed |= entry.failed || !array_add(&description->binaries, binary);
	}
}

static void encode_cpu_counts(const struct description *description, struct buffer *out)
{
	buffer_u32(out, description->cpus_present);
	buffer_u32(out, description->cpus_online);
}

static void decode_cpu_counts(struct cursor *c, struct description *description)
{
	description->cpus_present = cursor_u32(c);
	description->cpus_online = cursor_u32(c);
}

static void encode_memory(const struct description *description, struct buffer *out)
{
	buffer_u64(out, description->memory_kib);
}

static void decode_memory(struct cursor *c, struct description *description)
{
	description->memory_kib = cursor_u64(c);
}

static void encode_command_line(const struct description *description, struct buffer *out)
{
	buffer_u32(out, (uint32_t)description->command_line.count);
	array_each(word, &description->command_line)
		add_string(out, *word);
}

static void decode_command_line(struct cursor *c, struct description *description)
{
	description->command_line.count = 0;
	for (uint32_t count = cursor_u32(c); count && !c->failed; count--) {
		const char *word = take_string(c, description);

		c->failed |= !word || !array_add(&description->command_line, word);
	}
}

static void encode_events(const struct description *description, struct buffer *out)
{
	buffer_u32(out, (uint32_t)description->events.count);
	buffer_u32(out, WRITTEN_ATTR_SIZE);
	array_each(event, &description->events) {
		attr_encode(&event->attr, out);
		buffer_u32(out, (uint32_t)event->ids.count);
		add_string(out, event->name);
		buffer_add(out, event->ids.items, event->ids.count * sizeof(uint64_t));
	}
}

static void decode_events(struct cursor *c, struct description *description)
{
	uint32_t count = cursor_u32(c), attr_size = cursor_u32(c);

	for (size_t i = 0; i < MIN(count, description->events.count) && !c->failed; i++) {
		cursor_take(c, attr_size, 1);
		uint32_t id_count = cursor_u32(c);
		const char *name = take_string(c, description);

		description->events.items[i].name = name ?: description->events.items[i].name;
		cursor_take(c, id_count, sizeof(uint64_t));
	}
}

static void encode_groups(const struct description *description, struct buffer *out)
{
	uint32_t count = 0;

	array_each(event, &description->events)
		count += event->group_size > 1;
	if (count)
		buffer_u32(out, count);
	array_each(event, &description->events) {
		if (event->group_size <= 1)
			continue;
		add_string(out, "{anon_group}");
		buffer_u32(out, (uint32_t)(event - description->events.items));
		buffer_u32(out, event->group_size);
	}
}

static void decode_groups(struct cursor *c, struct description *description)
{
	for (uint32_t count = cursor_u32(c); count && !c->failed; count--) {
		cursor_take(c, cursor_u32(c), 1);
		uint32_t leader = cursor_u32(c), size = cursor_u32(c);

		c->failed |= !size || (uint64_t)leader + size > description->events.count;
		if (!c->failed)
			description->events.items[leader].group_size = size;
	}
}

static void encode_sample_times(const struct description *description, struct buffer *out)
{
	buffer_u64(out, description->first_sample_time);
	buffer_u64(out, description->last_sample_time);
}

static void decode_sample_times(struct cursor *c, struct description *description)
{
	description->first_sample_time = cursor_u64(c);
	description->last_sample_time = cursor_u64(c);
}

static void encode_clock_resolution(const struct description *description, struct buffer *out)
{
	if (description->clock_time)
		buffer_u64(out, 1);
}

static void encode_directory(const struct description *description, struct buffer *out)
{
	if (description->directory_version)
		buffer_u64(out, description->directory_version);
}

static void decode_directory(struct cursor *c, struct description *description)
{
	description->directory_version = cursor_u64(c);
}

static void encode_compression(const struct description *description, struct buffer *out)
{
	uint32_t fields[] = { 0, ZSTD_METHOD, description->compression_level,
			      description->compression_ratio, COMPRESSED_RECORD_EXPANSION };

	if (description->compression_level)
		buffer_add(out, fields, sizeof(fields));
}

#define CLOCK_DATA_VERSION 1

static void encode_clock_data(const struct description *description, struct buffer *out)
{
	if (!description->clock_time)
		return;
	buffer_u32(out, CLOCK_DATA_VERSION);
	buffer_u32(out, (uint32_t)description->clock);
	buffer_u64(out, description->wall_time);
	buffer_u64(out, description->clock_time);
}

static void decode_clock_data(struct cursor *c, struct description *description)
{
	if (cursor_u32(c) != CLOCK_DATA_VERSION)
		return;
	description->clock = (clockid_t)cursor_u32(c);
	description->wall_time = cursor_u64(c);
	description->clock_time = cursor_u64(c);
	if (c->failed)
		description->wall_time = 0;
}

#define STRING(field) .string_at = offsetof(struct description, field)

static const struct {
	void (*encode)(const struct description *, struct buffer *);
	void (*decode)(struct cursor *, struct description *);
	size_t string_at; /* if the feature is a single string */
} codecs[FEATURE_LIMIT] = {
	[FEATURE_TRACING_DATA] = { encode_tracing_data, decode_tracing_data, 0 },
	[FEATURE_BUILD_ID] = { encode_build_ids, decode_build_ids, 0 },
	[FEATURE_HOSTNAME] = { STRING(hostname) },
	[FEATURE_OS_RELEASE] = { STRING(os_release) },
	[FEATURE_VERSION] = { STRING(version) },
	[FEATURE_ARCH] = { STRING(arch) },
	[FEATURE_CPU_COUNTS] = { encode_cpu_counts, decode_cpu_counts, 0 },
	[FEATURE_CPU_DESCRIPTION] = { STRING(cpu) },
	[FEATURE_TOTAL_MEMORY] = { encode_memory, decode_memory, 0 },
	[FEATURE_COMMAND_LINE] = { encode_command_line, decode_command_line, 0 },
	[FEATURE_EVENT_DESCRIPTIONS] = { encode_events, decode_events, 0 },
	[FEATURE_GROUPS] = { encode_groups, decode_groups, 0 },
	[FEATURE_SAMPLE_TIMES] = { encode_sample_times, decode_sample_times, 0 },
	[FEATURE_CLOCK_RESOLUTION] = { .encode = encode_clock_resolution },
	[FEATURE_DIRECTORY] = { encode_directory, decode_directory, 0 },
	[FEATURE_COMPRESSED] = { .encode = encode_compression },
	[FEATURE_CLOCK_DATA] = { encode_clock_data, decode_clock_data, 0 },
};

static const char **string_of(unsigned feature, const struct description *description)
{
	return (const char **)((const char *)description + codecs[feature].string_at);
}

static bool samples_branches(const struct description *description)
{
	array_each(event, &description->events)
		if (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
			return true;
	return false;
}

bool feature_encode(unsigned feature, const struct description *description, struct buffer *out)
{
	size_t start = out->size;

	if (feature == FEATURE_BRANCH_STACK) /* whose section is empty */
		return samples_branches(description);
	if (codecs[feature].encode)
		codecs[feature].encode(description, out);
	else if (codecs[feature].string_at && *string_of(feature, description))
		add_string(out, *string_of(feature, description));
	return out->size > start || out->failed;
}

bool feature_is_early(unsigned feature)
{
	return feature != FEATURE_BUILD_ID && feature != FEATURE_SAMPLE_TIMES;
}

bool feature_is_understood(unsigned feature)
{
	return codecs[feature].decode || codecs[feature].string_at;
}

bool feature_decode(unsigned feature, struct cursor section, struct description *description)
{
	if (codecs[feature].decode)
		codecs[feature].decode(&section, description);
	else if (codecs[feature].string_at)
		*string_of(feature, description) = take_string(&section, description);
	return !section.failed;
}
