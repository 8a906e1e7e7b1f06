/* The Firefox Profiler's processed format, in a version that the viewer upgrades as it loads. */
#include "export/firefox.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "event/event.h"
#include "export/digits.h"
#include "export/firefox_tables.h"
#include "export/title.h"

enum {
	PROCESSED_VERSION = 58,
	GECKO_VERSION = 31,
};

struct writer {
	const struct exported *exported;
	struct sink *sink;
	struct firefox_shared shared;
	uint64_t interval; /* in nanoseconds */
	bool weighs_time, knows_cpu_time;
	/* The index plus 1 of the last track with a thread's id, and of one for each process. */
	struct map last_by_thread, main_by_process;
};

static void writer_deinit(struct writer *writer)
{
	firefox_shared_deinit(&writer->shared);
	map_deinit(&writer->last_by_thread);
	map_deinit(&writer->main_by_process);
}

static void add_milliseconds(struct buffer *out, uint64_t nanoseconds)
{
	uint64_t fraction = nanoseconds % MILLISECOND;
	size_t digits = 6;

	add_decimal(out, nanoseconds / MILLISECOND, 0);
	if (!fraction)
		return;
	for (; fraction % 10 == 0; fraction /= 10)
		digits--;
	buffer_char(out, '.');
	add_padded_decimal(out, fraction, digits, '0');
}

static void add_member(struct buffer *out, const char *key, const char *text)
{
	if (!text)
		return;
	buffer_printf(out, ",\"%s\":", key);
	text_add_printable_json(out, text);
}

static void add_entry(struct buffer *out, const char *label, const char *text)
{
	buffer_text(out, "{\"format\":\"string\"");
	add_member(out, "label", label);
	add_member(out, "value", text);
	buffer_char(out, '}');
}

static void add_details(const struct writer *writer, struct buffer *out)
{
	const struct exported *exported = writer->exported;
	scoped_buffer flaws = { 0 };

	buffer_text(out, ",\"extra\":[{\"label\":\"Recording\",\"entries\":[");
	add_entry(out, "Event", exported->section->event->name);
	buffer_char(out, ',');
	add_entry(out, "Weights",
		  writer->weighs_time	? "time"
		  : exported->by_period ? "events"
					: "samples");
	if (!exported->has_times) {
		buffer_char(out, ',');
		add_entry(out, "Times", "not recorded: the timeline only lines the samples up");
	}
	exported_add_flaws(exported, &flaws);
	if (flaws.size) {
		buffer_char(out, ',');
		add_entry(out, "Missing", buffer_string(&flaws));
	}
	buffer_text(out, "]}]");
	out->failed |= flaws.failed;
}

/* Left to itself, the viewer ends the timeline where the last wait starts. */
static uint64_t length_of_timeline(const struct writer *writer)
{
	const struct exported *exported = writer->exported;
	uint64_t end = exported->start + writer->interval;

	array_each(track, &exported->tracks)
		array_each(sample, &track->samples)
			end = MAX(end, sample->time + (sample->is_wait ? sample->weight : 0) +
					       writer->interval);
	return end - exported->start;
}

static void add_meta(const struct writer *writer, struct buffer *out)
{
	const struct exported *exported = writer->exported;
	const struct description *description = sample_source_description(exported->profile.source);
	scoped_buffer text = { 0 };

	buffer_printf(
		out,
		"\"meta\":{\"preprocessedProfileVersion\":%d,\"version\":%d,\"processType\":0,"
		"\"stackwalk\":1,\"symbolicated\":true,\"symbolicationNotSupported\":true,"
		"\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
		"\"importedFrom\":\"tacho\",\"markerSchema\":[],"
		"\"initialSelectedThreads\":[%zu],\"interval\":",
		PROCESSED_VERSION, GECKO_VERSION, exported_heaviest_track(exported));
	add_milliseconds(out, writer->interval);
	buffer_text(out, ",\"startTime\":");
	add_milliseconds(out, exported->has_dates ? exported->start : 0);
	if (exported->has_times) {
		buffer_text(out, ",\"profilingStartTime\":0,\"profilingEndTime\":");
		add_milliseconds(out, length_of_timeline(writer));
	}
	if (writer->knows_cpu_time)
		buffer_text(out, ",\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\","
				 "\"threadCPUDelta\":\"ns\"}");
	title_add(&text, exported->profile.source, exported->has_full_command);
	add_member(out, "product", buffer_string(&text));
	text.size = 0;
	buffer_printf(&text, "Linux %s", description->os_release ?: "");
	add_member(out, "oscpu", description->os_release ? buffer_string(&text) : NULL);
	add_member(out, "CPUName", description->cpu);
	if (description->cpus_online)
		buffer_printf(out, ",\"logicalCPUs\":%u", description->cpus_online);
	add_details(writer, out);
	buffer_text(out, ",\"categories\":");
	firefox_add_categories(out);
	buffer_char(out, '}');
	out->failed |= text.failed;
}

/* Breakpad reads the first 16 bytes as a little-endian GUID, and appends an age of 0. */
static void add_breakpad_id(struct buffer *out, const struct build_id *id)
{
	static const uint8_t order[] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };

	buffer_text(out, "\"breakpadId\":\"");
	for (size_t i = 0; id->size && i < sizeof(order); i++)
		buffer_printf(out, "%02X", id->bytes[order[i]]);
	buffer_text(out, id->size ? "0\"" : "\"");
}

static void add_libs(const struct writer *writer, struct buffer *out)
{
	const char *arch = sample_source_description(writer->exported->profile.source)->arch;

	buffer_text(out, ",\n\"libs\":[");
	array_each(binary, &writer->shared.sites.binaries) {
		char build_id[BUILD_ID_TEXT_SIZE] = "";

		buffer_text(out, binary == writer->shared.sites.binaries.items ? "{" : ",{");
		add_breakpad_id(out, &binary->build_id);
		build_id_format(&binary->build_id, build_id);
		buffer_printf(out, *build_id ? ",\"codeId\":\"%s\"" : ",\"codeId\":null%s",
			      build_id);
		add_member(out, "arch", arch ?: "");
		add_member(out, "name", file_base_name(binary->path));
		add_member(out, "debugName", file_base_name(binary->path));
		add_member(out, "path", binary->path);
		add_member(out, "debugPath", binary->path);
		buffer_char(out, '}');
	}
	buffer_char(out, ']');
}

enum sample_column {
	COLUMN_STACK,
	COLUMN_TIME,
	COLUMN_WEIGHT,
	COLUMN_CPU_TIME,
};

static void add_cell(const struct writer *writer, enum sample_column column,
		     const struct timed_sample *sample, uint64_t samples_before)
{
	const struct exported *exported = writer->exported;
	uint32_t stack = writer->shared.stack_by_node[sample->node];
	struct buffer *out = &writer->sink->text;

	switch (column) {
	case COLUMN_STACK:
		if (stack == NO_NODE)
			buffer_text(out, "null");
		else
			add_decimal(out, stack, 0);
		break;
	case COLUMN_TIME:
		if (exported->has_times)
			add_milliseconds(out, sample->time - exported->start);
		else
			add_decimal(out, samples_before, 0);
		break;
	case COLUMN_WEIGHT:
		if (writer->weighs_time)
			add_milliseconds(out, sample->weight);
		else
			add_decimal(out, exported_amount(exported, sample), 0);
		break;
	case COLUMN_CPU_TIME:
		add_decimal(out,
			    sample->is_wait	  ? 0
			    : writer->weighs_time ? sample->weight
						  : writer->interval,
			    0);
		break;
	}
}

static struct tacho_error *write_column(const struct writer *writer, const struct track *track,
					const char *name, enum sample_column column)
{
	struct buffer *out = &writer->sink->text;
	uint64_t samples_before = 0;

	buffer_printf(out, ",\"%s\":[", name);
	array_each(sample, &track->samples) {
		if (sample != track->samples.items)
			buffer_char(out, ',');
		add_cell(writer, column, sample, samples_before);
		samples_before += sample->count;
		TRY(sink_flush_if_full(writer->sink));
	}
	buffer_char(out, ']');
	return NULL;
}

static struct tacho_error *write_samples(const struct writer *writer, const struct track *track)
{
	struct buffer *out = &writer->sink->text;

	buffer_printf(out, ",\"samples\":{\"length\":%zu,\"weightType\":\"%s\"",
		      track->samples.count, writer->weighs_time ? "tracing-ms" : "samples");
	TRY(write_column(writer, track, "stack", COLUMN_STACK));
	TRY(write_column(writer, track, "time", COLUMN_TIME));
	TRY(write_column(writer, track, "weight", COLUMN_WEIGHT));
	/* Without it, the graph shows a thread as busy from each sample to the next. */
	if (writer->knows_cpu_time)
		TRY(write_column(writer, track, "threadCPUDelta", COLUMN_CPU_TIME));
	buffer_char(out, '}');
	return NULL;
}

static uint64_t process_key(const struct origin *origin)
{
	return hash_mix(hash_mix(0, (uintptr_t)origin->host), origin->pid);
}

static bool index_threads(struct writer *writer)
{
	const struct exported *exported = writer->exported;

	for (size_t i = 0; i < exported->tracks.count; i++) {
		const struct origin *origin = exported->tracks.items[i].origin;
		bool is_former = origin_was_renamed(&exported->profile, origin);
		bool stands_for_process =
			(origin->pid == origin->tid && !is_former) ||
			!map_get(&writer->main_by_process, process_key(origin)).number;

		if ((!is_former && !map_put_number(&writer->last_by_thread, origin->tid, i + 1)) ||
		    (stands_for_process &&
		     !map_put_number(&writer->main_by_process, process_key(origin), i + 1)))
			return false;
	}
	return true;
}

/* The viewer needs unique ids, but a thread may change its name, and hosts share their numbers. */
static void add_identity(const struct writer *writer, const struct origin *origin, size_t number,
			 struct buffer *out)
{
	const struct exported *exported = writer->exported;
	uint64_t last = map_get(&writer->last_by_thread, origin->tid).number,
		 main = map_get(&writer->main_by_process, process_key(origin)).number;
	scoped_buffer pid = { 0 };

	if (last == number)
		buffer_printf(out, ",\"tid\":%d", (int)origin->tid);
	else
		buffer_printf(out, ",\"tid\":\"%d.%zu\"", (int)origin->tid, number);
	buffer_printf(&pid, "%d", (int)origin->pid);
	if (origin->host && exported->profile.source->options.path_count > 1)
		buffer_printf(&pid, " on %s", origin->host);
	add_member(out, "pid", buffer_string(&pid));
	add_member(out, "name", origin->thread);
	add_member(out, "processName",
		   main ? exported->tracks.items[main - 1].origin->thread : NULL);
	buffer_printf(out, ",\"isMainThread\":%s",
		      main == number && origin->pid == origin->tid ? "true" : "false");
	out->failed |= pid.failed;
}

/* `number` counts from 1, and is 0 for a track that is not the profile's. */
static struct tacho_error *write_thread(struct writer *writer, const struct track *track,
					size_t number)
{
	struct buffer *out = &writer->sink->text;

	buffer_text(out, "\n{\"processType\":\"default\",\"processStartupTime\":0,"
			 "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
			 "\"pausedRanges\":[],\"markers\":{\"length\":0,\"data\":[],\"name\":[],"
			 "\"startTime\":[],\"endTime\":[],\"phase\":[],\"category\":[]}");
	add_identity(writer, track->origin, number, out);
	TRY(firefox_write_tables(&writer->shared, track->root, writer->sink));
	TRY(write_samples(writer, track));
	buffer_char(out, '}');
	return NULL;
}

static struct tacho_error *write_threads(struct writer *writer)
{
	const struct exported *exported = writer->exported;
	struct buffer *out = &writer->sink->text;

	buffer_text(out, ",\n\"threads\":[");
	/* The viewer refuses a profile without a thread. */
	if (!exported->tracks.count)
		TRY(write_thread(
			writer,
			&(struct track){ .origin = &(struct origin){ .thread = NO_THREAD_NAME },
					 .root = NO_NODE },
			0));
	for (size_t i = 0; i < exported->tracks.count; i++) {
		buffer_text(out, i ? "," : "");
		TRY(write_thread(writer, &exported->tracks.items[i], i + 1));
	}
	buffer_char(out, ']');
	return NULL;
}

static struct tacho_error *write_strings(struct firefox_shared *shared, struct sink *sink)
{
	size_t count = shared->sources.texts.count;
	struct buffer *out = &sink->text;

	if (shared->sources.failed)
		return error_no_memory();
	buffer_printf(out, ",\n\"shared\":{\"sources\":{\"length\":%zu,\"uuid\":[", count);
	for (size_t i = 0; i < count; i++)
		buffer_text(out, i ? ",null" : "null");
	buffer_text(out, "],\"filename\":[");
	for (size_t i = 0; i < count; i++)
		buffer_printf(out, "%s%u", i ? "," : "",
			      string_table_add(&shared->strings, shared->sources.texts.items[i]));
	if (shared->strings.failed)
		return error_no_memory();
	buffer_text(out, "]},\"stringArray\":[");
	array_each(text, &shared->strings.texts) {
		buffer_text(out, text == shared->strings.texts.items ? "" : ",");
		text_add_json(out, *text);
		TRY(sink_flush_if_full(sink));
	}
	buffer_text(out, "]}");
	return NULL;
}

static void settle_units(struct writer *writer)
{
	const struct exported *exported = writer->exported;
	const struct described_event *event = exported->section->event;
	bool is_time = section_is_in_nanoseconds(exported->section),
	     has_rate = event->attr.freq && event->attr.sample_freq;

	writer->weighs_time = is_time && exported->by_period;
	writer->interval = MILLISECOND;
	if (!exported->has_times)
		return;
	if (is_time && exported_period(exported) > 1)
		writer->interval = exported_period(exported);
	else if (has_rate)
		writer->interval = SECOND / event->attr.sample_freq ?: 1;
	writer->knows_cpu_time = event_is_clock(&event->attr)
					 ? is_time && !starts_with(event->name, WALL_CLOCK_NAME)
					 : has_rate && event_is_cycles(&event->attr);
}

struct tacho_error *export_firefox(const struct exported *exported, struct sink *sink)
{
	scoped(writer_deinit) struct writer writer = { .exported = exported, .sink = sink };

	TRY(firefox_shared_init(&writer.shared, exported));
	if (!index_threads(&writer))
		return error_no_memory();
	settle_units(&writer);
	buffer_char(&sink->text, '{');
	add_meta(&writer, &sink->text);
	add_libs(&writer, &sink->text);
	TRY(write_threads(&writer));
	TRY(write_strings(&writer.shared, sink));
	buffer_text(&sink->text, "}\n");
	return NULL;
}
