/*
 * Random recordings, in every form: they read back the same, and a cut one gives a prefix of its
 * samples. TACHO_SEED repeats one that failed, and TACHO_SEEDS says how many to try.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scoped.h"
#include "recording/compress.h"
#include "recording/encode.h"
#include "recording/part.h"
#include "recording/reader.h"
#include "support/check.h"

#define PATH "run"
#define ALWAYS_SAMPLED (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define SOMETIMES_SAMPLED                                                           \
	(PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | \
	 PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK |       \
	 PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC |       \
	 PERF_SAMPLE_TRANSACTION)

enum {
	STREAMS = 3,
	NOISE_WORDS = 8192,
	CUTS = 40,
};

struct invented {
	struct tacho_record record;
	size_t event, stream;
	uint64_t end; /* in its stream, before compression */
};

static struct trial {
	uint64_t seed, dice;
	enum recording_form form;
	bool is_packed, is_running;
	uint64_t noise[NOISE_WORDS];
	struct description description;
	ARRAY(struct invented) records; /* a record's time is its index plus 1 */
	struct identity object;
	ARRAY(struct extent) extents;
	const char *label;
	uint64_t data_offset;
} trial;

static uint64_t below(uint64_t limit)
{
	return random_below(&trial.dice, limit);
}

/* Mostly small, and now and then close to the limit. */
static uint64_t skewed_below(uint64_t limit)
{
	return below(below(40) ? MIN(limit, 24U) : limit);
}

static uint64_t any_number(void)
{
	return below(UINT64_MAX) >> below(64);
}

/* Of any bytes, and not empty. */
static const char *any_name(size_t longest)
{
	scoped_buffer name = { 0 };

	for (size_t left = 1 + skewed_below(longest); left; left--)
		buffer_u8(&name, (uint8_t)(1 + below(255)));
	return intern(&trial.description.strings, buffer_string(&name));
}

static const void *any_words(void)
{
	return trial.noise + below(NOISE_WORDS / 2);
}

static void invent_events(void)
{
	for (uint64_t count = 1 + below(5), id = 1 + below(1000); count; count--) {
		uint64_t fields = ALWAYS_SAMPLED | (below(UINT64_MAX) & SOMETIMES_SAMPLED);
		struct described_event event = {
			.attr = { .type = PERF_TYPE_RAW,
				  .config = any_number(),
				  .sample_period = 1 + below(1000000),
				  .sample_id_all = 1,
				  .sample_type = fields | (fields & PERF_SAMPLE_STACK_USER
								   ? PERF_SAMPLE_REGS_USER
								   : 0),
				  .sample_regs_user = 1 + below(0xffffff) },
			.name = any_name(200),
		};

		assert_true(array_add(&event.ids, id) &&
			    array_add(&trial.description.events, event));
		id += 1 + below(1000);
	}
}

static void invent_sample(struct tacho_sample *sample, const struct perf_event_attr *attr)
{
	uint64_t fields = attr->sample_type;

	*sample = (struct tacho_sample){
		.ip = fields & PERF_SAMPLE_IP ? any_number() : 0,
		.address = fields & PERF_SAMPLE_ADDR ? any_number() : 0,
		.period = fields & PERF_SAMPLE_PERIOD ? 1 + below(BIT(40)) : attr->sample_period,
		.callchain = any_words(),
		.callchain_length = fields & PERF_SAMPLE_CALLCHAIN ? skewed_below(4000) : 0,
		.raw = { any_words(), fields & PERF_SAMPLE_RAW ? 4 + 8 * skewed_below(500) : 0 },
		.branches = any_words(),
		.branch_count = fields & PERF_SAMPLE_BRANCH_STACK ? skewed_below(64) : 0,
		.weight = fields & PERF_SAMPLE_WEIGHT ? any_number() : 0,
		.data_source = fields & PERF_SAMPLE_DATA_SRC ? any_number() : 0,
		.transaction = fields & PERF_SAMPLE_TRANSACTION ? any_number() : 0,
	};
	if ((fields & PERF_SAMPLE_STACK_USER) && below(4)) {
		sample->user_registers =
			(struct tacho_registers){ PERF_SAMPLE_REGS_ABI_64, any_words() };
		sample->user_stack = (struct tacho_bytes){ any_words(), skewed_below(24000) };
	}
}

static void invent_record(void)
{
	const uint32_t rare[] = { PERF_RECORD_COMM, PERF_RECORD_MMAP2, PERF_RECORD_FORK };
	size_t event = below(trial.description.events.count);
	const struct perf_event_attr *attr = &trial.description.events.items[event].attr;
	struct tacho_record record = {
		.type = below(5) ? PERF_RECORD_SAMPLE : rare[below(COUNT_OF(rare))],
		.misc = below(2) ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL,
		.pid = (uint32_t)any_number(),
		.tid = (uint32_t)any_number(),
		.cpu = attr->sample_type & PERF_SAMPLE_CPU ? (uint32_t)below(8192) : UINT32_MAX,
		.time = trial.records.count + 1,
	};

	if (record.type == PERF_RECORD_SAMPLE)
		invent_sample(&record.sample, attr);
	else if (record.type == PERF_RECORD_COMM)
		record.comm = (struct tacho_comm){ record.pid, record.tid, any_name(15) };
	else if (record.type == PERF_RECORD_FORK)
		record.task = (struct tacho_task){ record.pid, (uint32_t)below(99), record.tid,
						   (uint32_t)below(99) };
	else
		record.mmap = (struct tacho_mmap){ .start = any_number(),
						   .size = any_number(),
						   .file_offset = any_number(),
						   .inode = any_number(),
						   .path = any_name(4096) };
	assert_true(
		array_add(&trial.records, (struct invented){ record, event, below(STREAMS), 0 }));
}

static void invent_names(void)
{
	trial.object = (struct identity){ .path = any_name(4096), .inode = any_number() };
	trial.label = any_name(100);
	for (uint64_t count = below(50), start = 0; count; count--) {
		struct extent extent = { .start = start + below(3),
					 .size = 1 + below(BIT(20)),
					 .elf_address = any_number(),
					 .name = any_name(20000),
					 .is_stub = below(2) };

		extent.lead = below(extent.start + 1);
		start = extent.start + extent.size;
		assert_true(array_add(&trial.extents, extent));
	}
}

static struct compressor *new_compressor(void)
{
	struct compressor *compressor = NULL;

	if (trial.is_packed)
		assert_ok(compressor_new(1 + (int)below(3), &compressor));
	return compressor;
}

static void open_writer(struct writer *writer)
{
	scoped_fd kept = dup(STDOUT_FILENO);
	scoped_fd file = trial.form == FORM_PIPE ? creat(PATH, 0600) : dup(kept);

	dup2(file, STDOUT_FILENO);
	struct tacho_error *error = writer_open(writer, PATH, trial.form, new_compressor());

	dup2(kept, STDOUT_FILENO);
	assert_ok(error);
	assert_ok(writer_begin(writer, &trial.description));
	assert_ok(destination_publish(&writer->destination));
	trial.data_offset = writer->data_offset;
}

/* As a recorder does: one ring after the other, so that the file is not in order of time. */
static void write_round(struct writer *writer, struct part *parts, size_t from, size_t to,
			uint64_t *sizes)
{
	for (size_t stream = 0; stream < STREAMS; stream++) {
		uint64_t *size = &sizes[parts ? stream : 0];
		scoped_buffer bytes = { 0 };

		for (struct invented *at = trial.records.items + from;
		     at < trial.records.items + to; at++) {
			const struct described_event *event =
				&trial.description.events.items[at->event];

			if (at->stream != stream)
				continue;
			(at->record.type == PERF_RECORD_SAMPLE ? encode_sample : encode_record)(
				&bytes, &at->record, &event->attr, event->ids.items[0]);
			at->end = *size + bytes.size;
		}
		if (bytes.size)
			assert_ok(parts ? part_write(&parts[stream], bytes.bytes, bytes.size)
					: writer_add(writer, bytes.bytes, bytes.size));
		*size += bytes.size;
	}
	assert_ok(writer_end_round(writer));
	if (!parts)
		sizes[0] += sizeof(struct perf_event_header);
}

static void write_recording(void)
{
	bool has_parts = trial.form == FORM_DIRECTORY;
	struct part parts[STREAMS] = { 0 };
	uint64_t sizes[STREAMS] = { 0 };
	struct writer writer;

	open_writer(&writer);
	for (size_t i = 0; has_parts && i < STREAMS; i++)
		assert_ok(part_open(&parts[i], &writer, i, new_compressor()));
	names_add_object(&writer.names, &trial.object, 0);
	names_add_label(&writer.names, 1, trial.label);
	array_each(extent, &trial.extents)
		names_add_extent(&writer.names, 0, extent);
	for (size_t from = 0, to; from < trial.records.count; from = to) {
		to = from + 1 + below(trial.records.count - from);
		write_round(&writer, has_parts ? parts : NULL, from, to, sizes);
	}
	for (size_t i = 0; i < STREAMS; i++) {
		part_close(&parts[i]);
		compressor_free(parts[i].compressor);
	}
	assert_ok(writer_finish(&writer));
	writer_close(&writer);
	compressor_free(writer.compressor);
}

#define assert_same(field) assert_int_equal(read->field, written->field)
#define assert_same_text(field) assert_string_equal(read->field, written->field)
#define assert_same_list(field, count, width)                                                      \
	do {                                                                                       \
		assert_same(count);                                                                \
		if (written->count)                                                                \
			assert_memory_equal(read->field, written->field, written->count *(width)); \
	} while (0)

static void compare_samples(const struct tacho_sample *read, const struct tacho_sample *written,
			    const struct perf_event_attr *attr)
{
	assert_same(ip);
	assert_same(address);
	assert_same(period);
	assert_same(weight);
	assert_same(data_source);
	assert_same(transaction);
	assert_same_list(callchain, callchain_length, 8);
	assert_same_list(raw.data, raw.size, 1);
	assert_same_list(branches, branch_count, sizeof(*read->branches));
	assert_same_list(user_stack.data, user_stack.size, 1);
	assert_same(user_registers.abi);
	if (written->user_registers.abi)
		assert_memory_equal(read->user_registers.values, written->user_registers.values,
				    8 * (size_t)__builtin_popcountll(attr->sample_regs_user));
}

static void compare_records(const struct tacho_record *read, const struct invented *invented)
{
	const struct tacho_record *written = &invented->record;

	assert_same(type);
	assert_same(misc);
	assert_same(pid);
	assert_same(tid);
	assert_same(cpu);
	if (written->type == PERF_RECORD_SAMPLE) {
		compare_samples(&read->sample, &written->sample,
				&trial.description.events.items[invented->event].attr);
	} else if (written->type == PERF_RECORD_COMM) {
		assert_same_text(comm.name);
	} else if (written->type == PERF_RECORD_FORK) {
		assert_memory_equal(&read->task, &written->task, sizeof(read->task));
	} else {
		assert_same(mmap.start);
		assert_same(mmap.size);
		assert_same(mmap.file_offset);
		assert_same(mmap.inode);
		assert_same_text(mmap.path);
	}
}

static void compare_events(const struct description *description)
{
	assert_int_equal(description->events.count, trial.description.events.count);
	assert_string_equal(description->hostname, trial.description.hostname);
	for (size_t i = 0; i < description->events.count; i++) {
		const struct described_event *read = &description->events.items[i];
		const struct described_event *written = &trial.description.events.items[i];

		assert_same_text(name);
		assert_same(attr.config);
		assert_same(attr.sample_type);
	}
}

static void compare_names(const struct names *names)
{
	const struct named_object *object = names_find_object(names, &trial.object, 1);

	assert_non_null(object);
	assert_string_equal(map_get(&names->labels, 1).pointer, trial.label);
	assert_int_equal(object->extents.count, trial.extents.count);
	array_each(written, &trial.extents) {
		const struct extent *read =
			named_object_find(object, written->start + below(written->size));

		assert_non_null(read);
		assert_memory_equal(read, written, offsetof(struct extent, name));
		assert_same_text(name);
		assert_same(is_stub);
	}
}

struct reading {
	size_t count, notices;
	/* Of what was read from the stream that is cut. */
	uint64_t last_end;
};

static bool is_in_cut_stream(const struct invented *invented)
{
	return trial.form != FORM_DIRECTORY || invented->stream == 0;
}

static void count_notice(void *reading, __attribute__((unused)) const char *text)
{
	((struct reading *)reading)->notices++;
}

/* Whatever is read must have been written, and come in order of time. */
static struct reading read_recording(bool is_whole)
{
	struct reading reading = { 0 };
	struct notices notices = { count_notice, &reading };
	struct recording_reader reader;
	const struct tacho_record *record = NULL;
	struct tacho_error *error = recording_reader_open(&reader, PATH, NULL, &notices);

	for (uint64_t time = 0;
	     !error && !(error = recording_reader_next(&reader, &record)) && record;
	     time = record->time) {
		assert_in_range(record->time, time + 1, trial.records.count);
		const struct invented *invented = &trial.records.items[record->time - 1];

		assert_int_equal(reader.event, invented->event);
		compare_records(record, invented);
		reading.count++;
		if (is_in_cut_stream(invented))
			reading.last_end = MAX(reading.last_end, invented->end);
	}
	if (is_whole || reading.count)
		assert_ok(error);
	if (is_whole)
		compare_events(&reader.file.description);
	if (is_whole && trial.form != FORM_PIPE)
		compare_names(&reader.file.names);
	reading.notices += error != NULL;
	tacho_error_free(error);
	recording_reader_close(&reader);
	return reading;
}

static void check_whole(void)
{
	struct reading reading = read_recording(true);

	assert_int_equal(reading.count, trial.records.count);
	assert_int_equal(reading.notices, 0);
}

static size_t count_records_before(uint64_t end)
{
	size_t count = 0;

	array_each(invented, &trial.records)
		count += !is_in_cut_stream(invented) || invented->end <= end;
	return count;
}

static void check_cuts(void)
{
	const char *path = trial.form == FORM_DIRECTORY ? PATH "/data.0" : PATH;
	uint64_t start = trial.form == FORM_DIRECTORY ? 0 : trial.data_offset;
	size_t before = trial.records.count;
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	for (uint64_t size = (uint64_t)status.st_size, left = CUTS; size && left; left--) {
		uint64_t longest_step = below(2) ? 9 : 1 + 4 * size / left;

		size -= 1 + below(MIN(size, longest_step));
		assert_int_equal(truncate(path, (off_t)size), 0);
		struct reading reading = read_recording(false);

		assert_int_equal(reading.count, count_records_before(reading.last_end));
		assert_true(reading.count <= before);
		if (!trial.is_packed)
			assert_int_equal(reading.count, count_records_before(minus(size, start)));
		/* The other forms do not say where they end. */
		assert_true(reading.notices || trial.form != FORM_FILE);
		before = reading.count;
	}
}

static void run_trial(uint64_t seed, void (*check)(void))
{
	trial = (struct trial){ .seed = seed,
				.dice = seed << 32,
				.form = (enum recording_form)(FORM_FILE + seed % 3),
				.is_packed = seed % 2,
				.is_running = true };
	for (size_t i = 0; i < NOISE_WORDS; i++)
		trial.noise[i] = any_number();
	assert_ok(description_of_here(&trial.description, CLOCK_MONOTONIC));
	trial.description.hostname = any_name(64);
	invent_events();
	invent_names();
	for (uint64_t left = below(below(8) ? 200 : 2000); left; left--)
		invent_record();
	write_recording();
	check();
	recording_remove(PATH);
	unlink(PATH);
	description_deinit(&trial.description);
	free(trial.records.items);
	free(trial.extents.items);
	trial.is_running = false;
}

static void run_trials(uint64_t count, void (*check)(void))
{
	const char *seed = getenv("TACHO_SEED"), *seeds = getenv("TACHO_SEEDS");
	uint64_t first = seed ? strtoull(seed, NULL, 10) : 0;

	count = seeds ? strtoull(seeds, NULL, 10) : seed ? 1 : count;
	for (uint64_t i = 0; i < count; i++)
		run_trial(first + i, check);
}

TEST(what_is_written_reads_back_the_same)
{
	run_trials(90, check_whole);
}

TEST(a_cut_gives_a_prefix)
{
	run_trials(30, check_cuts);
}

static int enter_scratch(void **state)
{
	*state = strdup("/tmp/tacho-properties-XXXXXX");
	return !*state || !mkdtemp(*state) || chdir(*state);
}

static int leave_scratch(void **state)
{
	scoped_memory char *directory = *state;

	if (trial.is_running)
		print_message("repeat with TACHO_SEED=%lu; the recording is in %s\n", trial.seed,
			      directory);
	return chdir("/") || (!trial.is_running && rmdir(directory));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(what_is_written_reads_back_the_same, enter_scratch,
						leave_scratch),
		cmocka_unit_test_setup_teardown(a_cut_gives_a_prefix, enter_scratch, leave_scratch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
