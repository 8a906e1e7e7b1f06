/* Perf maps and jitdumps. Each input is read as both, while it grows. */
#include <time.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/scoped.h"
#include "scratch.h"
#include "symbol/jit_files.h"
#include "target.h"

static bool add_function(void *context, struct jit_function function)
{
	struct jit_table *table = context;

	function.rank = table->links.count;
	return jit_table_add(table, function);
}

static void look_up_all(const struct jit_table *table)
{
	array_each(link, &table->links) {
		const struct jit_function *own = &link->function;
		uint64_t last = own->start + own->size - 1;
		const struct jit_function *found = jit_table_find(table, last, own->time).function;

		require(found && found->time == own->time && last - found->start < found->size);
	}
}

void fuzz_jit(struct cursor input)
{
	scoped(jit_table_deinit) struct jit_table mapped = { 0 }, dumped = { 0 };
	scoped(jit_map_deinit) struct jit_map map = { 0 };
	struct jit_dump dump = { .clock = CLOCK_MONOTONIC, .known = &dumped };
	scoped_fd fd = file_open_regular(scratch_put("jit", input));
	size_t sizes[] = { input.left / 3, input.left, input.left / 2, input.left };

	/* The third looks like a rewrite. */
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		struct stat status = { .st_size = (off_t)sizes[i] };
		struct jit_sink sink = { add_function, &mapped };

		require(jit_map_read(&map, fd, &status, sink));
		require(jit_map_read_unfinished(&map, sink));
		require(jit_dump_read(&dump, fd, sizes[i],
				      (struct jit_sink){ add_function, &dumped }));
	}
	look_up_all(&mapped);
	look_up_all(&dumped);
}
