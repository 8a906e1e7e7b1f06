/*
 * The functions that one process generated. One of at most 2^n bytes is chained under the block of
 * 2^n bytes in which it starts, so an address has two blocks to search for each n.
 */
#include "recording/jit_table.h"

#include <string.h>

enum {
	SMALLEST_CLASS = 8,
	LARGEST_CLASS = 32
};

void jit_table_deinit(struct jit_table *table)
{
	array_each(link, &table->links)
		free((char *)link->function.name);
	free(table->links.items);
	map_deinit(&table->chains);
}

static uint64_t chain_key(unsigned class, uint64_t block)
{
	return block << SMALLEST_CLASS | class;
}

static bool hides_for_good(const struct jit_function *added, const struct jit_function *old)
{
	return added->time == old->time && added->rank >= old->rank && added->start <= old->start &&
	       added->start + added->size >= old->start + old->size;
}

bool jit_table_add(struct jit_table *table, struct jit_function function)
{
	if (!function.size || function.size > MIN(BIT(LARGEST_CLASS), ~function.start))
		return true;
	unsigned class =
		MAX(SMALLEST_CLASS, __builtin_ctzll(round_up_to_power_of_two(function.size)));
	uint64_t key = chain_key(class, function.start >> class);
	size_t first = map_get(&table->chains, key).number;

	function.name = strdup(function.name);
	if (!function.name)
		return false;
	/* So that a map which is written again and again takes no more memory. */
	for (size_t at = function.time ? 0 : first; at; at = table->links.items[at - 1].next) {
		struct jit_function *old = &table->links.items[at - 1].function;

		if (hides_for_good(&function, old)) {
			free((char *)old->name);
			*old = function;
			return true;
		}
	}
	if (!array_add(&table->links, (struct jit_link){ function, first })) {
		free((char *)function.name);
		return false;
	}
	table->classes |= BIT(class);
	return map_put_number(&table->chains, key, table->links.count);
}

const struct jit_function *jit_search_next(struct jit_search *search)
{
	const struct jit_table *table = search->table;

	for (;;) {
		while (search->next) {
			const struct jit_link *link = &table->links.items[search->next - 1];

			search->next = link->next;
			if (link->function.rank < search->least_rank)
				break;
			if (search->address - link->function.start < link->function.size)
				return &link->function;
		}
		unsigned class = SMALLEST_CLASS + search->step / 2, back = search->step % 2;

		if (!(table->classes >> class))
			return NULL;
		search->step++;
		search->next = 0;
		if (table->classes & BIT(class))
			search->next = map_get(&table->chains,
					       chain_key(class, (search->address >> class) - back))
					       .number;
	}
}

static bool is_later(const struct jit_function *a, const struct jit_function *b)
{
	return (COMPARE(a->time, b->time) ?: COMPARE(a->rank, b->rank)) > 0;
}

struct jit_answer jit_table_find(const struct jit_table *table, uint64_t address, uint64_t time)
{
	struct jit_search search = { .table = table, .address = address };
	struct jit_answer answer = { .until = UINT64_MAX };

	for (const struct jit_function *function; (function = jit_search_next(&search));) {
		if (function->time > time)
			answer.until = MIN(answer.until, function->time);
		else if (!answer.function || is_later(function, answer.function))
			answer.function = function;
	}
	answer.from = answer.function ? answer.function->time : 0;
	return answer;
}
