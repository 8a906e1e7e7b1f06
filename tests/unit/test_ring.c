/* Reading a made-up ring, and putting the records of several in order. */
#include "ring/queue.h"
#include "ring/ring.h"
#include "support/check.h"

enum {
	RING_SIZE = 256
};

static struct perf_event_mmap_page control;
static uint64_t data[RING_SIZE / 8], joined[RING_SIZE / 8];

static struct ring empty_ring(uint64_t position)
{
	control.data_head = control.data_tail = position;
	return (struct ring){ .control = &control,
			      .data = (uint8_t *)data,
			      .size = RING_SIZE,
			      .position = position,
			      .end = position,
			      .joined = joined };
}

static void write_word(uint64_t word)
{
	data[control.data_head % RING_SIZE / 8] = word;
	control.data_head += 8;
}

static void write_header(uint32_t type, size_t size)
{
	write_word(type | (uint64_t)size << 48);
}

TEST(records_wrap_at_every_offset)
{
	/* The position wraps too. */
	struct ring ring = empty_ring(-(uint64_t)(100 * RING_SIZE));
	uint64_t seed = 0, wrapped = 0;

	for (uint32_t number = 0; number < 5000; number++) {
		size_t words = 1 + random_below(&seed, RING_SIZE / 8);

		assert_false(ring_begin(&ring));
		write_header(number, 8 * words);
		for (size_t i = 1; i < words; i++)
			write_word(number + i);
		assert_true(ring_begin(&ring));
		const struct perf_event_header *header = ring_next(&ring);

		assert_int_equal(header->type, number);
		for (size_t i = 1; i < words; i++)
			assert_int_equal(((const uint64_t *)header)[i], number + i);
		wrapped += (const void *)header == joined;
		assert_null(ring_next(&ring));
		assert_false(ring_is_empty(&ring));
		ring_release(&ring);
		assert_true(ring_is_empty(&ring));
	}
	assert_true(wrapped > 1000);
}

TEST(a_bad_size_ends_the_batch)
{
	static const size_t sizes[] = { 0, 4, 12, 24, 4096 };

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		struct ring ring = empty_ring(0);

		write_header(1, sizes[i]);
		write_header(2, 8);
		ring_begin(&ring);
		assert_null(ring_next(&ring));
		write_header(3, 8);
		ring_begin(&ring);
		assert_int_equal(ring_next(&ring)->type, 3);
	}
}

TEST(the_queue_orders_by_time_then_arrival)
{
	struct timed {
		struct perf_event_header header;
		uint64_t time;
	} last = { 0 };
	struct record_queue queue = { 0 };
	uint64_t seed = 0, horizon = 0;
	uint32_t pushed = 0, popped = 0;

	for (int round = 0; round < 500; round++) {
		for (size_t count = round < 490 ? random_below(&seed, 20) : 0; count--;) {
			struct timed record = { { .type = ++pushed, .size = sizeof(record) },
						horizon + 1 + random_below(&seed, 10) };

			assert_true(
				record_queue_push(&queue, &record, sizeof(record), record.time));
		}
		horizon += 3;
		for (const struct timed *record;
		     (record = (const void *)record_queue_pop(&queue, horizon)); popped++) {
			assert_in_range(record->time, MAX(last.time, horizon - 2), horizon);
			assert_true(record->time > last.time ||
				    record->header.type > last.header.type);
			last = *record;
		}
	}
	assert_int_equal(popped, pushed);
	assert_true(record_queue_is_empty(&queue));
	record_queue_deinit(&queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_wrap_at_every_offset),
		cmocka_unit_test(a_bad_size_ends_the_batch),
		cmocka_unit_test(the_queue_orders_by_time_then_arrival),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
