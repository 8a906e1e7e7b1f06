/* pprof's profile.proto, gzipped. */
#include "export/pprof.h"

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "export/code_sites.h"
#include "export/gzip_sink.h"
#include "export/protobuf.h"
#include "export/string_table.h"
#include "export/title.h"

/* The numbers of the fields, message by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
	PROFILE_DEFAULT_TYPE,

	TYPE_NAME = 1,
	TYPE_UNIT,

	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL,

	LABEL_KEY = 1,
	LABEL_TEXT,
	LABEL_NUMBER,

	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_PATH = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_SOURCES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINED,

	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE,

	LINE_FUNCTION = 1,
	LINE_NUMBER,

	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SOURCE = 4,
};

/* Each file gets a range of this size, so one mapping serves all the processes that loaded it. */
#define FILE_RANGE BIT(36)

struct writer {
	const struct exported *exported;
	struct gzip_sink out;
	struct string_table strings;
	struct code_sites sites;
	bool *is_location;	 /* by site: whether a stack refers to it */
	struct map function_ids; /* by name and source */
	struct buffer *labels;	 /* by origin, encoded */
	struct buffer message, part;
	bool has_own_type;
};

static void writer_deinit(struct writer *writer)
{
	for (size_t i = 0; writer->labels && i < writer->exported->profile.origins.count; i++)
		buffer_deinit(&writer->labels[i]);
	free(writer->labels);
	gzip_sink_deinit(&writer->out);
	string_table_deinit(&writer->strings);
	code_sites_deinit(&writer->sites);
	free(writer->is_location);
	map_deinit(&writer->function_ids);
	buffer_deinit(&writer->message);
	buffer_deinit(&writer->part);
}

static void add_string(struct writer *writer, struct buffer *out, unsigned field, const char *text)
{
	protobuf_number(out, field, string_table_add(&writer->strings, text));
}

static struct tacho_error *end_message(struct writer *writer, unsigned field)
{
	protobuf_nest(&writer->out.plain, field, &writer->message);
	return gzip_sink_flush_if_full(&writer->out);
}

static void add_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
	add_string(writer, &writer->message, TYPE_NAME, name);
	add_string(writer, &writer->message, TYPE_UNIT, unit);
	protobuf_nest(&writer->out.plain, field, &writer->message);
}

/* Stores know time on and off the CPU as "wall", and join the parts of a type with colons. */
static void name_own_type(const struct section *section, struct buffer *out)
{
	const struct described_event *event = section->event;

	if (wait_kind_of(&event->attr))
		buffer_text(out,
			    section->has_blocked && section->has_runnable ? "waits" : event->name);
	else if (section_has_waits(section) || starts_with(event->name, WALL_CLOCK_NAME))
		buffer_text(out, "wall");
	else
		for (const char *at = event->name; *at; at++)
			buffer_char(out, (char)(*at == ':' ? '_' : *at));
}

static void add_types(struct writer *writer)
{
	const struct exported *exported = writer->exported;
	const char *unit = section_is_in_nanoseconds(exported->section) ? "nanoseconds" : "count";
	struct buffer *out = &writer->out.plain;
	scoped_buffer name = { 0 };

	name_own_type(exported->section, &name);
	const char *own = buffer_string(&name);

	writer->has_own_type = !same_string(own, "samples");
	add_type(writer, PROFILE_SAMPLE_TYPE, "samples", "count");
	if (writer->has_own_type)
		add_type(writer, PROFILE_SAMPLE_TYPE, own, unit);
	add_type(writer, PROFILE_PERIOD_TYPE, own, unit);
	protobuf_number(out, PROFILE_PERIOD, exported_period(exported));
	add_string(writer, out, PROFILE_DEFAULT_TYPE, exported->by_period ? own : "samples");
	out->failed |= name.failed;
}

static void add_description(struct writer *writer)
{
	const struct exported *exported = writer->exported;
	struct buffer *out = &writer->out.plain;
	scoped_buffer comment = { 0 };

	protobuf_number(out, PROFILE_TIME, exported->has_dates ? exported->start : 0);
	protobuf_number(out, PROFILE_DURATION,
			exported->has_times ? exported->profile.source->totals.duration : 0);
	title_add(&comment, exported->profile.source, exported->has_full_command);
	add_string(writer, out, PROFILE_COMMENT, buffer_string(&comment));
	comment.size = 0;
	exported_add_flaws(exported, &comment);
	add_string(writer, out, PROFILE_COMMENT, buffer_string(&comment));
	out->failed |= comment.failed;
}

static void add_text_label(struct writer *writer, struct buffer *out, const char *key,
			   const char *text)
{
	if (!text || !*text)
		return;
	add_string(writer, &writer->part, LABEL_KEY, key);
	add_string(writer, &writer->part, LABEL_TEXT, text);
	protobuf_nest(out, SAMPLE_LABEL, &writer->part);
}

/* As a number, since stores start a series for each value of a text. */
static void add_id_label(struct writer *writer, struct buffer *out, const char *key, uint32_t id)
{
	if ((int32_t)id <= 0)
		return;
	add_string(writer, &writer->part, LABEL_KEY, key);
	protobuf_number(&writer->part, LABEL_NUMBER, id);
	protobuf_nest(out, SAMPLE_LABEL, &writer->part);
}

static const struct buffer *labels_of(struct writer *writer, uint32_t index)
{
	const struct origin *origin = &writer->exported->profile.origins.items[index];
	struct buffer *labels = &writer->labels[index];

	if (labels->size)
		return labels;
	if (!same_string(origin->thread, NO_THREAD_NAME))
		add_text_label(writer, labels, "thread", origin->thread);
	add_text_label(writer, labels, "host", origin->host);
	add_text_label(writer, labels, "label", origin->label);
	add_id_label(writer, labels, "pid", origin->pid);
	add_id_label(writer, labels, "tid", origin->tid);
	return labels;
}

static struct tacho_error *write_sample(struct writer *writer, uint32_t node)
{
	const struct tree_node *nodes = writer->exported->section->tree.nodes.items;
	const struct amount *amount = &nodes[node].own;
	struct buffer *message = &writer->message;

	for (bool is_holder = false; nodes[node].parent != NO_NODE; node = nodes[node].parent) {
		uint32_t site = writer->sites.by_node[node];

		if (!is_holder) {
			buffer_uleb(&writer->part, site + 1);
			writer->is_location[site] = true;
		}
		is_holder = writer->sites.tree.nodes.items[site].parent != NO_NODE;
	}
	protobuf_nest(message, SAMPLE_LOCATIONS, &writer->part);
	buffer_uleb(&writer->part, amount->samples);
	if (writer->has_own_type)
		buffer_uleb(&writer->part, amount->weight);
	protobuf_nest(message, SAMPLE_VALUES, &writer->part);
	const struct buffer *labels = labels_of(writer, nodes[node].label);

	TRY(buffer_error(labels));
	buffer_add(message, labels->bytes, labels->size);
	return end_message(writer, PROFILE_SAMPLE);
}

/* Without a file, a place has the address that was recorded. */
static uint64_t start_of(const struct writer *writer, uint32_t binary)
{
	return writer->sites.binaries.items[binary].file ? (binary + 1) * FILE_RANGE : 0;
}

static struct tacho_error *write_mapping(struct writer *writer, uint32_t index)
{
	const struct site_binary *binary = &writer->sites.binaries.items[index];
	struct buffer *message = &writer->message;
	uint64_t start = start_of(writer, index);
	char build_id[BUILD_ID_TEXT_SIZE] = "";

	build_id_format(&binary->build_id, build_id);
	protobuf_number(message, MAPPING_ID, index + 1);
	protobuf_number(message, MAPPING_START, start);
	protobuf_number(message, MAPPING_LIMIT, start ? start + FILE_RANGE : UINT64_MAX);
	add_string(writer, message, MAPPING_PATH, binary->path);
	add_string(writer, message, MAPPING_BUILD_ID, build_id);
	protobuf_number(message, MAPPING_HAS_FUNCTIONS, true);
	protobuf_number(message, MAPPING_HAS_SOURCES, binary->has_lines);
	protobuf_number(message, MAPPING_HAS_LINES, binary->has_lines);
	protobuf_number(message, MAPPING_HAS_INLINED, binary->has_inlined);
	return end_message(writer, PROFILE_MAPPING);
}

/* Writes it when it is new. It gets no system name, from which pprof would make another name. */
static uint64_t function_id(struct writer *writer, const struct place *place)
{
	uint64_t name = string_table_add(&writer->strings, place->function->name),
		 source = string_table_add(&writer->strings, place->source ?: ""),
		 key = name << 32 | source, id = map_get(&writer->function_ids, key).number;

	if (id)
		return id;
	id = writer->function_ids.count + 1;
	writer->part.failed |= !map_put_number(&writer->function_ids, key, id);
	protobuf_number(&writer->part, FUNCTION_ID, id);
	protobuf_number(&writer->part, FUNCTION_NAME, name);
	protobuf_number(&writer->part, FUNCTION_SOURCE, source);
	protobuf_nest(&writer->out.plain, PROFILE_FUNCTION, &writer->part);
	return id;
}

static struct tacho_error *write_location(struct writer *writer, uint32_t site)
{
	const struct profile *profile = &writer->exported->profile;
	const struct tree_node *sites = writer->sites.tree.nodes.items;
	uint32_t binary = writer->sites.binary_by_place[sites[site].label];
	struct buffer *message = &writer->message;

	protobuf_number(message, LOCATION_ID, site + 1);
	if (binary != NO_BINARY) {
		protobuf_number(message, LOCATION_MAPPING, binary + 1);
		protobuf_number(message, LOCATION_ADDRESS,
				start_of(writer, binary) +
					profile_place(profile, &sites[site])->file_offset);
	}
	for (; site != NO_NODE; site = sites[site].parent) {
		const struct place *place = profile_place(profile, &sites[site]);

		protobuf_number(&writer->part, LINE_FUNCTION, function_id(writer, place));
		protobuf_number(&writer->part, LINE_NUMBER, place->line);
		protobuf_nest(message, LOCATION_LINE, &writer->part);
	}
	return end_message(writer, PROFILE_LOCATION);
}

static bool is_program(const struct site_binary *binary)
{
	const char *name = file_base_name(binary->path);

	return *name != '[' && !strstr(name, ".so");
}

/* The first mapping is the main one, after which pprof names the profile: the busiest program. */
static struct tacho_error *write_mappings(struct writer *writer)
{
	const struct code_sites *sites = &writer->sites;
	const struct tree *stacks = &writer->exported->section->tree;
	scoped_memory uint64_t *hits = calloc(sites->binaries.count + 1, sizeof(*hits));
	scoped_memory uint32_t *programs = calloc(stacks->nodes.count + 1, sizeof(*programs));
	uint32_t main = 0;

	if (!hits || !programs)
		return error_no_memory();
	for (size_t i = 0; i < stacks->nodes.count; i++) {
		const struct tree_node *node = &stacks->nodes.items[i];
		uint32_t binary = NO_BINARY;

		if (node->parent != NO_NODE) {
			binary = sites->binary_by_place[node->label];
			if (programs[node->parent] != NO_BINARY ||
			    (binary != NO_BINARY && !is_program(&sites->binaries.items[binary])))
				binary = programs[node->parent];
		}
		programs[i] = binary;
		if (binary != NO_BINARY && (hits[binary] += node->own.samples) > hits[main])
			main = binary;
	}
	if (sites->binaries.count)
		TRY(write_mapping(writer, main));
	for (uint32_t binary = 0; binary < sites->binaries.count; binary++)
		if (binary != main)
			TRY(write_mapping(writer, binary));
	return NULL;
}

static struct tacho_error *write_tables(struct writer *writer)
{
	const struct tree *stacks = &writer->exported->section->tree;

	for (uint32_t node = 0; node < stacks->nodes.count; node++)
		if (stacks->nodes.items[node].own.samples)
			TRY(write_sample(writer, node));
	TRY(write_mappings(writer));
	for (uint32_t site = 0; site < writer->sites.tree.nodes.count; site++)
		if (writer->is_location[site])
			TRY(write_location(writer, site));
	if (writer->strings.failed)
		return error_no_memory();
	array_each(text, &writer->strings.texts) {
		protobuf_bytes(&writer->out.plain, PROFILE_STRING, *text, strlen(*text));
		TRY(gzip_sink_flush_if_full(&writer->out));
	}
	return NULL;
}

struct tacho_error *export_pprof(const struct exported *exported, struct sink *sink)
{
	const struct sample_totals *totals = &exported->section->totals;
	scoped(writer_deinit) struct writer writer = { .exported = exported };

	if (MAX(totals->samples, totals->weight) > INT64_MAX)
		return error_advise(error_new(EOVERFLOW, "the total does not fit pprof's 63 bits"),
				    "export a part of the samples, or another format");
	TRY(gzip_sink_init(&writer.out, sink));
	TRY(code_sites_init(&writer.sites, exported));
	writer.is_location = calloc(writer.sites.tree.nodes.count + 1, sizeof(bool));
	writer.labels = calloc(exported->profile.origins.count + 1, sizeof(*writer.labels));
	if (!writer.is_location || !writer.labels)
		return error_no_memory();
	/* The format reserves the first string. */
	string_table_add(&writer.strings, "");
	add_types(&writer);
	add_description(&writer);
	TRY(write_tables(&writer));
	return gzip_sink_finish(&writer.out);
}
