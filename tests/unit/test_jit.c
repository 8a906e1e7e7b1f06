/* The table of generated functions, and the two kinds of file that fill it. */
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scoped.h"
#include "support/check.h"
#include "symbol/jit_files.h"

TEST(table_agrees_with_a_plain_search)
{
	scoped(jit_table_deinit) struct jit_table table = { 0 };
	struct jit_function all[2000];
	uint64_t seed = 0;

	for (size_t i = 0; i < COUNT_OF(all); i++) {
		all[i] = (struct jit_function){ .name = "", .rank = i };
		all[i].start = random_below(&seed, BIT(17));
		all[i].size = random_below(&seed, BIT(random_below(&seed, 13)));
		all[i].time = random_below(&seed, 4);
		assert_true(jit_table_add(&table, all[i]));
	}
	for (uint64_t address = 0; address < BIT(17); address += 61) {
		uint64_t time = address % 4;
		const struct jit_function *found = jit_table_find(&table, address, time).function;
		const struct jit_function *best = NULL;

		for (const struct jit_function *at = all; at < all + COUNT_OF(all); at++)
			if (address - at->start < at->size && at->time <= time &&
			    (!best || at->time >= best->time))
				best = at;
		assert_int_equal(found ? found->rank + 1 : 0, best ? best->rank + 1 : 0);
	}
}

struct reading {
	int fd;
	struct jit_table table;
	struct jit_map map;
	uint64_t count;
};

#define READING(name) \
	scoped(reading_deinit) struct reading name = { .fd = memfd_create("jit", MFD_CLOEXEC) }

static void reading_deinit(struct reading *reading)
{
	close(reading->fd);
	jit_table_deinit(&reading->table);
	jit_map_deinit(&reading->map);
}

static bool add(void *context, struct jit_function function)
{
	struct reading *reading = context;

	function.rank = ++reading->count;
	return jit_table_add(&reading->table, function);
}

static const char *name_at(const struct reading *reading, uint64_t address, uint64_t time)
{
	const struct jit_function *found = jit_table_find(&reading->table, address, time).function;

	return found ? found->name : "";
}

static void write_map(struct reading *reading, uint64_t offset, const char *text, size_t size)
{
	struct stat status;

	assert_int_equal(ftruncate(reading->fd, (off_t)offset), 0);
	assert_true(file_write_at(reading->fd, text, size, offset));
	assert_int_equal(fstat(reading->fd, &status), 0);
	assert_true(jit_map_read(&reading->map, reading->fd, &status,
				 (struct jit_sink){ add, reading }));
}

TEST(map_is_read_however_it_is_spelled_and_cut)
{
	static const char text[] = "\xef\xbb\xbf"
				   "100 10 with  spaces \r\n\n"
				   "  0x0200\t0X1F\ttabs\r"
				   "junk\n-300 10 negative\n300 10\n300 1g bad\n"
				   "10000000000000300 10 too large\n"
				   "400 10 half";

	for (size_t cut = 0; cut < sizeof(text); cut++) {
		READING(reading);

		write_map(&reading, 0, text, cut);
		write_map(&reading, cut, text + cut, strlen(text) - cut);
		assert_int_equal(reading.table.links.count, 2);
		assert_string_equal(name_at(&reading, 0x10f, 0), "with  spaces");
		assert_string_equal(name_at(&reading, 0x110, 0), "");
		assert_string_equal(name_at(&reading, 0x21e, 0), "tabs");
		assert_true(
			jit_map_read_unfinished(&reading.map, (struct jit_sink){ add, &reading }));
		assert_string_equal(name_at(&reading, 0x400, 0), "half");
	}
}

TEST(overlong_line_of_a_map_is_cut)
{
	scoped_buffer text = { 0 };
	READING(reading);

	buffer_text(&text, "100 10 ");
	buffer_fill(&text, 'x', MIB);
	buffer_text(&text, "\n200 10 next\n");
	write_map(&reading, 0, buffer_string(&text), text.size);
	assert_int_equal(strlen(name_at(&reading, 0x100, 0)), 64 * KIB - strlen("100 10 "));
	assert_string_equal(name_at(&reading, 0x200, 0), "next");
}

TEST(rewritten_map_is_read_again_in_the_same_memory)
{
	static const char *const texts[] = { "100 10 one\n", "100 10 rather longer\n",
					     "100 10 2\n" };
	static const char *const names[] = { "one", "rather longer", "2" };
	READING(reading);

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		write_map(&reading, 0, texts[i], strlen(texts[i]));
		assert_string_equal(name_at(&reading, 0x100, 0), names[i]);
	}
	write_map(&reading, BIT(40), texts[0], strlen(texts[0]));
	assert_string_equal(name_at(&reading, 0x100, 0), "one");
	assert_int_equal(reading.table.links.count, 1);
}

TEST(map_with_only_a_new_time_is_not_read_again)
{
	const char *text = "100 10 one\n";
	struct stat status;
	READING(reading);

	write_map(&reading, 0, text, strlen(text));
	assert_int_equal(fstat(reading.fd, &status), 0);
	status.st_mtim.tv_sec++;
	assert_true(jit_map_read(&reading.map, reading.fd, &status,
				 (struct jit_sink){ add, &reading }));
	assert_int_equal(reading.count, 1);
}

enum {
	PID = 7,
	HEADER_SIZE = 40
};

static void add_record(struct buffer *out, uint32_t kind, uint64_t time, uint64_t address,
		       uint64_t size_or_target, const char *name, size_t code_size)
{
	uint64_t numbers[] = { time, PID, address, address, size_or_target, 0x10 };

	buffer_u32(out, kind);
	buffer_u32(out, (uint32_t)(8 + sizeof(numbers) + strlen(name) + 1 + code_size));
	buffer_add(out, numbers, sizeof(numbers));
	buffer_add(out, name, strlen(name) + 1);
	buffer_fill(out, 0, code_size);
}

static void make_dump(struct buffer *out, uint32_t flags, uint64_t time, size_t code_size)
{
	uint32_t header[HEADER_SIZE / 4] = { 0x4a695444, 1, HEADER_SIZE, [5] = PID, [8] = flags };

	buffer_add(out, header, sizeof(header));
	add_record(out, 0, time, 0x100, 0x10, "first", code_size);
	add_record(out, 99, 0, 0x100, 0x10, "of an unknown kind", 0);
	add_record(out, 0, time + 10, 0x100, 0x10, "second", 16);
	add_record(out, 1, time + 20, 0x100, 0x200, "", 7);
}

/* First as far as `cut`, which gives the number of functions, and then all. */
static uint64_t read_dump(struct reading *reading, const struct buffer *bytes, size_t cut,
			  clockid_t clock)
{
	struct jit_dump dump = { .clock = clock,
				 .started = clock_ns(clock) - 60 * SECOND,
				 .known = &reading->table };
	struct jit_sink sink = { add, reading };

	assert_true(file_write_at(reading->fd, bytes->bytes, cut, 0));
	assert_true(jit_dump_read(&dump, reading->fd, cut, sink));
	uint64_t count = reading->count;

	assert_true(file_write_at(reading->fd, bytes->bytes, bytes->size, 0));
	assert_true(jit_dump_read(&dump, reading->fd, bytes->size, sink));
	return count;
}

TEST(cut_dump_gives_what_is_whole_and_later_the_rest)
{
	const size_t first_end = HEADER_SIZE + 56 + sizeof("first") + 16;
	uint64_t time = clock_ns(CLOCK_MONOTONIC) - 100;
	scoped_buffer bytes = { 0 };

	make_dump(&bytes, 0, time, 16);
	for (size_t cut = 0; cut <= bytes.size; cut++) {
		READING(reading);

		assert_int_equal(read_dump(&reading, &bytes, cut, CLOCK_MONOTONIC) > 0,
				 cut >= first_end);
		assert_string_equal(name_at(&reading, 0x100, time - 1), "");
		assert_string_equal(name_at(&reading, 0x100, time + 9), "first");
		assert_string_equal(name_at(&reading, 0x100, time + 10), "second");
		assert_string_equal(name_at(&reading, 0x100, time + 20), "");
		assert_string_equal(name_at(&reading, 0x20f, time + 20), "second");
	}
}

TEST(overlong_name_in_a_dump_is_passed_over)
{
	scoped_buffer name = { 0 };
	scoped_buffer bytes = { 0 };
	READING(reading);

	make_dump(&bytes, 0, 0, 0);
	buffer_fill(&name, 'x', 65 * KIB);
	add_record(&bytes, 0, 0, 0x300, 0x10, buffer_string(&name), 0);
	add_record(&bytes, 0, 0, 0x400, 0x10, buffer_string(&name) + 2 * KIB, 0);
	read_dump(&reading, &bytes, bytes.size, CLOCK_MONOTONIC);
	assert_string_equal(name_at(&reading, 0x300, 0), "");
	assert_int_equal(strlen(name_at(&reading, 0x400, 0)), 63 * KIB);
}

TEST(dump_is_converted_to_the_clock_of_the_recording)
{
	uint64_t now = clock_ns(CLOCK_REALTIME);
	scoped_buffer bytes = { 0 };
	READING(reading);

	make_dump(&bytes, 0, clock_ns(CLOCK_MONOTONIC) - 2 * SECOND, MIB);
	read_dump(&reading, &bytes, 0, CLOCK_REALTIME);
	assert_string_equal(name_at(&reading, 0x200, now - 3 * SECOND), "");
	assert_string_equal(name_at(&reading, 0x200, now), "second");
}

TEST(times_of_a_foreign_clock_are_dropped)
{
	for (uint32_t flags = 0; flags < 2; flags++) {
		scoped_buffer bytes = { 0 };
		READING(reading);

		make_dump(&bytes, flags, clock_ns(flags ? CLOCK_MONOTONIC : CLOCK_REALTIME), 16);
		read_dump(&reading, &bytes, 0, CLOCK_MONOTONIC);
		assert_string_equal(name_at(&reading, 0x100, 0), "second");
		assert_string_equal(name_at(&reading, 0x200, 0), "second");
	}
}

TEST(damage_spares_the_records_before_it)
{
	uint64_t time = clock_ns(CLOCK_MONOTONIC), seed = 0;

	for (int round = 0; round < 1000; round++) {
		scoped_buffer bytes = { 0 };
		READING(reading);

		make_dump(&bytes, 0, time, 16);
		size_t at = random_below(&seed, bytes.size);

		bytes.bytes[at] = round % 2 ? (uint8_t)random_below(&seed, 256) : 0;
		read_dump(&reading, &bytes, 0, CLOCK_MONOTONIC);
		if (at >= bytes.size / 2)
			assert_string_equal(reading.table.links.items[0].function.name, "first");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_agrees_with_a_plain_search),
		cmocka_unit_test(map_is_read_however_it_is_spelled_and_cut),
		cmocka_unit_test(overlong_line_of_a_map_is_cut),
		cmocka_unit_test(rewritten_map_is_read_again_in_the_same_memory),
		cmocka_unit_test(map_with_only_a_new_time_is_not_read_again),
		cmocka_unit_test(cut_dump_gives_what_is_whole_and_later_the_rest),
		cmocka_unit_test(overlong_name_in_a_dump_is_passed_over),
		cmocka_unit_test(dump_is_converted_to_the_clock_of_the_recording),
		cmocka_unit_test(times_of_a_foreign_clock_are_dropped),
		cmocka_unit_test(damage_spares_the_records_before_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
