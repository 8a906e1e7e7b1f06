/*
 * The formats of a recording's tracepoints. The layout is the head of trace-cmd.dat.v6(5), up to
 * the names of processes, under the version that perf gives it.
 */
#include "recording/tracing_data.h"

#include "base/file.h"
#include "base/text.h"
#include "event/planted.h"
#include "recording/format.h"
#include "system/tracefs.h"

#define VERSION "0.6"

struct found_tracepoint {
	const char *system; /* one of tracefs.systems */
	const char *name;
	uint64_t id;
};

struct gathering {
	struct tracefs tracefs;
	ARRAY(struct found_tracepoint) found;
	struct string_pool names;
	bool needs_strings;
};

static void gathering_deinit(struct gathering *gathering)
{
	tracefs_deinit(&gathering->tracefs);
	free(gathering->found.items);
	string_pool_deinit(&gathering->names);
}

static bool is_found(const struct gathering *gathering, uint64_t id)
{
	array_each(tracepoint, &gathering->found)
		if (tracepoint->id == id)
			return true;
	return false;
}

static struct tacho_error *keep_if_it_is(struct gathering *gathering, const char *system,
					 const char *name, uint64_t wanted)
{
	long id;

	TRY(tracefs_read_id(&gathering->tracefs, system, name, &id));
	if (id < 0 || (uint64_t)id != wanted)
		return NULL;
	struct found_tracepoint found = { system, intern(&gathering->names, name), wanted };

	return found.name && array_add(&gathering->found, found) ? NULL : error_no_memory();
}

/* An event is usually called system:name, perhaps with modifiers after it. */
static struct tacho_error *look_by_name(struct gathering *gathering,
					const struct described_event *event)
{
	scoped_memory char *copy = strdup(event->name);
	char *rest = copy;
	const char *system = strsep(&rest, ":"), *name = strsep(&rest, ":");

	array_each(known, &gathering->tracefs.systems)
		if (name && same_string(*known, system))
			return keep_if_it_is(gathering, *known, name, event->attr.config);
	return NULL;
}

static struct tacho_error *look_in_systems(struct gathering *gathering, const char *prefix,
					   uint64_t id)
{
	array_each(system, &gathering->tracefs.systems) {
		scoped_names names = { 0 };

		if (starts_with(*system, prefix) && !is_found(gathering, id))
			TRY(tracefs_list(&gathering->tracefs, *system, &names));
		array_each(name, &names)
			TRY(keep_if_it_is(gathering, *system, *name, id));
	}
	return NULL;
}

static struct tacho_error *find(struct gathering *gathering, const struct described_event *event)
{
	uint64_t id = event->attr.config;

	if (event->attr.type != PERF_TYPE_TRACEPOINT || is_found(gathering, id))
		return NULL;
	TRY(look_by_name(gathering, event));
	TRY(look_in_systems(gathering, PLANTED_PREFIX, id));
	TRY(look_in_systems(gathering, "", id));
	if (!is_found(gathering, id))
		return error_advise(error_new(ENOENT, "tracefs has no tracepoint %lu, which %s is",
					      id, event->name),
				    "name it as SYSTEM:NAME; `tacho list tracepoint` lists them");
	return NULL;
}

static void add_string(struct buffer *out, const char *text)
{
	buffer_add(out, text, strlen(text) + 1);
}

static void add_sized(struct buffer *out, const struct buffer *contents)
{
	buffer_u64(out, contents->size);
	buffer_add(out, contents->bytes, contents->size);
}

static struct tacho_error *add_header_file(const struct tracefs *tracefs, const char *file,
					   struct buffer *out)
{
	scoped_buffer contents = { 0 };

	TRY(tracefs_read(tracefs, file, &contents));
	add_string(out, file_base_name(file));
	add_sized(out, &contents);
	return NULL;
}

static struct tacho_error *add_format(struct gathering *gathering,
				      const struct found_tracepoint *tracepoint, struct buffer *out)
{
	scoped_buffer file = { 0 };
	scoped_buffer format = { 0 };

	buffer_printf(&file, "events/%s/%s/format", tracepoint->system, tracepoint->name);
	TRY(tracefs_read(&gathering->tracefs, buffer_string(&file), &format));
	add_sized(out, &format);
	gathering->needs_strings |= strstr(buffer_string(&format), "field:const char * ") != NULL;
	return NULL;
}

static uint32_t count_in(const struct gathering *gathering, const char *system)
{
	uint32_t count = 0;

	array_each(tracepoint, &gathering->found)
		count += same_string(tracepoint->system, system);
	return count;
}

static struct tacho_error *add_formats(struct gathering *gathering, const char *system,
				       struct buffer *out)
{
	buffer_u32(out, count_in(gathering, system));
	array_each(tracepoint, &gathering->found)
		if (same_string(tracepoint->system, system))
			TRY(add_format(gathering, tracepoint, out));
	return NULL;
}

static struct tacho_error *add_systems(struct gathering *gathering, struct buffer *out)
{
	size_t count_at = out->size;
	uint32_t count = 0;

	buffer_u32(out, count);
	array_each(system, &gathering->tracefs.systems) {
		if (same_string(*system, TRACER_SYSTEM) || !count_in(gathering, *system))
			continue;
		count++;
		add_string(out, *system);
		TRY(add_formats(gathering, *system, out));
	}
	buffer_patch(out, count_at, &count, sizeof(count));
	return NULL;
}

/* Some fields point to a constant string of the kernel's. Without this, they show as numbers. */
static void add_kernel_strings(const struct gathering *gathering, struct buffer *out)
{
	scoped_buffer table = { 0 };

	if (gathering->needs_strings)
		tacho_error_free(tracefs_read(&gathering->tracefs, "printk_formats", &table));
	buffer_u32(out, (uint32_t)table.size);
	buffer_add(out, table.bytes, table.size);
}

static void add_process_names(const struct tracefs *tracefs, struct buffer *out)
{
	scoped_buffer names = { 0 };

	tacho_error_free(tracefs_read(tracefs, "saved_cmdlines", &names));
	add_sized(out, &names);
}

static struct tacho_error *encode(struct gathering *gathering, struct buffer *out)
{
	buffer_text(out, TRACING_MAGIC);
	add_string(out, VERSION);
	buffer_u8(out, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	buffer_u8(out, sizeof(long));
	buffer_u32(out, (uint32_t)sysconf(_SC_PAGESIZE));
	TRY(add_header_file(&gathering->tracefs, "events/header_page", out));
	TRY(add_header_file(&gathering->tracefs, "events/header_event", out));
	TRY(add_formats(gathering, TRACER_SYSTEM, out));
	TRY(add_systems(gathering, out));
	buffer_u32(out, 0); /* the size of kallsyms */
	add_kernel_strings(gathering, out);
	add_process_names(&gathering->tracefs, out);
	return buffer_error(out);
}

static struct tacho_error *gather(struct description *description)
{
	scoped(gathering_deinit) struct gathering gathering = { 0 };

	TRY(tracefs_open("", &gathering.tracefs));
	array_each(event, &description->events)
		TRY(find(&gathering, event));
	return encode(&gathering, &description->tracing_data);
}

struct tacho_error *tracing_data_add(struct description *description)
{
	bool has_tracepoints = false;

	array_each(event, &description->events)
		has_tracepoints |= event->attr.type == PERF_TYPE_TRACEPOINT;
	if (!has_tracepoints)
		return NULL;
	description->tracing_data.size = 0;
	struct tacho_error *error = gather(description);

	if (!error)
		return NULL;
	description->tracing_data.size = 0;
	return error_wrap(error, "cannot store the formats of the tracepoints");
}
