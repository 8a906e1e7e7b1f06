/* The lines of a perf map, with when each came. */
#include "symbol/jit_history.h"

#include "base/clock.h"
#include "base/text.h"

/* Lines that came within this are taken to hold from its start: a runtime stops running code
 * before it frees it, and runs new code at once. */
#define BRIEF (12 * MILLISECOND)

enum {
	/* A little less than the smallest buffer that libraries give a file. */
	BUFFERFUL = 3 * KIB
};

void jit_growth_deinit(struct jit_growth *growth)
{
	array_each(line, &growth->lines)
		free((char *)line->name);
	free(growth->lines.items);
}

bool jit_growth_add(void *context, struct jit_function function)
{
	struct jit_growth *growth = context;
	char *name = strdup(function.name);

	function.name = name;
	if (name && array_add(&growth->lines, function))
		return true;
	free(name);
	return false;
}

void jit_history_deinit(struct jit_history *history)
{
	jit_table_deinit(&history->lines);
	free(history->batches.items);
}

static struct jit_batch date_growth(struct jit_history *history, const struct jit_growth *growth)
{
	size_t count = history->batches.count;
	uint64_t previous = count ? history->batches.items[count - 1].latest : 1;
	struct jit_batch batch = { .previous = previous, .earliest = MAX(growth->after, previous) };
	bool is_large = growth->bytes >= BUFFERFUL, is_single = growth->lines.count == 1;
	/* What follows a full buffer may be the rest of it. */
	bool is_late = (is_large || history->was_large) && !jit_history_is_prompt(history);
	/* Whoever writes a file may set its time. */
	bool is_stamped =
		growth->modified + FILE_TIME_LAG > batch.earliest && growth->modified <= growth->by;

	history->was_large = is_large;
	history->single_lines += is_single && !is_late;
	batch.latest = is_stamped ? MIN(growth->by, growth->modified + FILE_TIME_LAG) : growth->by;
	if (is_late)
		batch.earliest = previous;
	else if (is_single && is_stamped)
		batch.earliest = MAX(batch.earliest, growth->modified);
	batch.latest = MAX(batch.latest, batch.earliest + 1);
	batch.is_exact =
		!is_late && ((is_single && is_stamped) || batch.latest - batch.earliest <= BRIEF);
	return batch;
}

/* Of the lines up to a number. */
static const struct jit_function *newest_at(const struct jit_history *history, uint64_t address,
					    uint64_t last_line)
{
	struct jit_search search = { .table = &history->lines, .address = address };
	const struct jit_function *newest = NULL;

	for (const struct jit_function *line; (line = jit_search_next(&search));) {
		if (line->rank <= last_line) {
			newest = line;
			search.least_rank = line->rank;
		}
	}
	return newest;
}

/* So that a map which is written again and again takes no more memory. */
static bool is_in_force(const struct jit_history *history, const struct jit_function *line)
{
	const struct jit_function *old = newest_at(history, line->start, UINT64_MAX);
	uint64_t step = MAX(line->size / 64, 16);

	if (!old || old->start != line->start || old->size != line->size ||
	    !same_string(old->name, line->name))
		return false;
	for (uint64_t offset = step; offset < line->size; offset += step)
		if (newest_at(history, line->start + offset, UINT64_MAX) != old)
			return false;
	return true;
}

bool jit_history_add(struct jit_history *history, const struct jit_growth *growth)
{
	struct jit_batch batch = date_growth(history, growth);

	if (!array_add(&history->batches, batch))
		return false;
	uint64_t *last_line = &history->batches.items[history->batches.count - 1].last_line;

	*last_line = history->line_count;
	array_each(line, &growth->lines) {
		if (growth->is_rewrite && is_in_force(history, line))
			continue;
		*last_line = ++history->line_count;
		if (!jit_table_add(&history->lines,
				   (struct jit_function){ line->start, line->size, batch.latest,
							  *last_line, line->name }))
			return false;
	}
	return true;
}

const struct jit_batch *jit_history_batch(const struct jit_history *history,
					  const struct jit_function *line)
{
	return &history->batches.items[count_up_to(history->batches.items, history->batches.count,
						   last_line, line->rank - 1)];
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE((*(const struct jit_function *const *)a)->rank,
		       (*(const struct jit_function *const *)b)->rank);
}

bool jit_history_find(const struct jit_history *history, uint64_t address, uint64_t known,
		      struct jit_lines *out)
{
	struct jit_search search = { &history->lines, address, .least_rank = known + 1 };

	out->count = 0;
	for (const struct jit_function *line; (line = jit_search_next(&search));)
		if (!array_add(out, line))
			return false;
	const struct jit_function *last_known =
		known && out->count ? newest_at(history, address, known) : NULL;

	if (last_known && !array_add(out, last_known))
		return false;
	array_sort(out, compare_numbers);
	return true;
}
