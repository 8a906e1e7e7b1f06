/* Records decode to what was encoded, and one that is cut short is refused. */
#include "base/scoped.h"
#include "recording/encode.h"
#include "ring/decode.h"
#include "support/check.h"

enum {
	ID = 77,
	ALL_IDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
		  PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER
};

static const struct perf_event_attr with_ids = { .sample_type = ALL_IDS, .sample_id_all = 1 };

static void assert_cuts_are_refused(const struct buffer *bytes, const struct perf_event_attr *attr)
{
	struct tacho_record record;

	for (size_t size = 8; size < bytes->size; size += 8) {
		scoped_memory struct perf_event_header *cut = exact_copy(bytes->bytes, size);

		cut->size = (uint16_t)size;
		assert_false(record_decode(cut, attr, &record));
	}
}

static struct tacho_record decoded(const struct buffer *bytes, const struct perf_event_attr *attr)
{
	struct tacho_record record;

	assert_true(record_decode((const void *)bytes->bytes, attr, &record));
	assert_int_equal(record.size, bytes->size);
	assert_int_equal(record.size % 8, 0);
	assert_cuts_are_refused(bytes, attr);
	return record;
}

static struct tacho_record round_trip(struct buffer *bytes, struct tacho_record in)
{
	in.pid = 1, in.tid = 2, in.cpu = 3, in.time = 4;
	bytes->size = 0;
	encode_record(bytes, &in, &with_ids, ID);
	struct tacho_record out = decoded(bytes, &with_ids);

	assert_true(out.type == in.type && out.misc == in.misc && out.id == ID);
	assert_true(out.pid == 1 && out.tid == 2 && out.cpu == 3 && out.time == 4);
	assert_int_equal(record_peek_id(bytes->bytes, &with_ids), ID);
	assert_int_equal(record_peek_time(bytes->bytes, &with_ids), 4);
	return out;
}

TEST(mappings)
{
	scoped_buffer bytes = { 0 };
	struct tacho_record in = { .type = PERF_RECORD_MMAP2,
				   .mmap = { 5, 6, 7, 8, 9, 10, 11, 12, 13, .protection = 14,
					     .flags = 15, .path = "/a path" } };
	struct tacho_mmap out = round_trip(&bytes, in).mmap;

	assert_memory_equal(&out, &in.mmap, offsetof(struct tacho_mmap, path));
	assert_string_equal(out.path, "/a path");
	in.misc = PERF_RECORD_MISC_MMAP_BUILD_ID;
	in.mmap.build_id = (struct tacho_bytes){ "12345678", 8 };
	out = round_trip(&bytes, in).mmap;
	assert_true(out.build_id.size == 8 && out.inode == 0 && out.flags == 15);
	assert_memory_equal(out.build_id.data, "12345678", 8);
	in.type = PERF_RECORD_MMAP;
	assert_int_equal(round_trip(&bytes, in).mmap.file_offset, 9);
}

TEST(names_tasks_and_losses)
{
	scoped_buffer bytes = { 0 };
	struct tacho_record comm = { .type = PERF_RECORD_COMM,
				     .comm = { 5, 6, "fifteen letters" } };
	struct tacho_record task = { .type = PERF_RECORD_FORK, .task = { 5, 6, 7, 8 } };
	struct tacho_record lost = { .type = PERF_RECORD_LOST, .lost = { 99 } };

	for (; *comm.comm.name; comm.comm.name++)
		assert_string_equal(round_trip(&bytes, comm).comm.name, comm.comm.name);
	struct tacho_task out = round_trip(&bytes, task).task;

	assert_memory_equal(&out, &task.task, sizeof(out));
	assert_int_equal(round_trip(&bytes, lost).lost.count, 99);
}

static const struct perf_event_attr with_stack = {
	.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
		       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT,
	.sample_regs_user = 0x11,
};

static void add_words(struct buffer *bytes, const uint64_t *words, size_t size)
{
	buffer_add(bytes, words, size);
	((struct perf_event_header *)bytes->bytes)->size = (uint16_t)bytes->size;
}

#define WORDS(bytes, ...) \
	add_words(bytes, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static struct tacho_record make_sample(struct buffer *bytes, bool has_user_side)
{
	WORDS(bytes, PERF_RECORD_SAMPLE, 0x1234, 4);
	WORDS(bytes, 2, PERF_CONTEXT_KERNEL, 0x1234);
	if (has_user_side) {
		WORDS(bytes, PERF_SAMPLE_REGS_ABI_64, 10, 14);
		WORDS(bytes, 32, 20, 21, 22, 23, 12);
	} else {
		WORDS(bytes, PERF_SAMPLE_REGS_ABI_NONE, 0);
	}
	WORDS(bytes, 55);
	return decoded(bytes, &with_stack);
}

TEST(a_callchain_replaces_registers_and_stack)
{
	static const uint64_t chain[] = { PERF_CONTEXT_KERNEL, 0x1234, PERF_CONTEXT_USER, 0x99 };
	struct perf_event_attr stored = with_stack;

	stored.sample_type &= ~(__u64)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	for (int has_user_side = 0; has_user_side < 2; has_user_side++) {
		scoped_buffer before = { 0 };
		scoped_buffer after = { 0 };
		struct tacho_record in = make_sample(&before, has_user_side);

		in.sample.callchain = chain;
		in.sample.callchain_length = COUNT_OF(chain);
		encode_sample(&after, &in, &stored, 0);
		struct tacho_record out = decoded(&after, &stored);

		assert_true(out.sample.ip == 0x1234 && out.time == 4 && out.sample.weight == 55);
		assert_int_equal(out.sample.callchain_length, 4);
		assert_memory_equal(out.sample.callchain, chain, sizeof(chain));
	}
}

TEST(trimming_keeps_the_valid_part_of_the_stack)
{
	scoped_buffer before = { 0 };
	scoped_buffer after = { 0 };
	struct tacho_record in = make_sample(&before, true);

	encode_sample(&after, &in, &with_stack, 0);
	struct tacho_sample out = decoded(&after, &with_stack).sample;

	assert_int_equal(after.size, before.size - 16);
	assert_true(out.user_registers.values[1] == 14 && out.weight == 55);
	assert_int_equal(out.user_stack.size, 12);
	assert_memory_equal(out.user_stack.data, ((uint64_t[]){ 20, 21 }), 12);
}

TEST(counts_that_overflow_are_refused)
{
	scoped_buffer bytes = { 0 };
	struct tacho_record record = make_sample(&bytes, true);
	uint64_t *length = (uint64_t *)record.sample.callchain - 1;
	uint64_t *valid = (uint64_t *)record.sample.user_stack.data + 4;

	*length += BIT(61);
	assert_false(record_decode((const void *)bytes.bytes, &with_stack, &record));
	*length -= BIT(61);
	*valid = 33;
	assert_false(record_decode((const void *)bytes.bytes, &with_stack, &record));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mappings),
		cmocka_unit_test(names_tasks_and_losses),
		cmocka_unit_test(a_callchain_replaces_registers_and_stack),
		cmocka_unit_test(trimming_keeps_the_valid_part_of_the_stack),
		cmocka_unit_test(counts_that_overflow_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
