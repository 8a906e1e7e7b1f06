/* Names the generated code that samples hit. */
#include "recorder/jit_namer.h"

#include "base/clock.h"
#include "symbol/jit_process.h"

/* Without new hits, files are looked at only this often: for late names and reused addresses. */
#define POLL_INTERVAL (SECOND / 2)

enum {
	MOST_PROBLEMS = 3,
	MANY_SAMPLES = 50,
	WORD_BITS = 64
};

/* The sets of addresses are maps from address / 64 to a word with a bit for each. */
struct follower {
	struct binary *binary;
	uint32_t object;
	struct map hits, pending;
	struct map stored; /* functions */
};

static void follower_free(struct follower *follower)
{
	map_deinit(&follower->hits);
	map_deinit(&follower->pending);
	map_deinit(&follower->stored);
	free(follower);
}

void jit_namer_clear(struct jit_namer *namer)
{
	map_each(slot, &namer->followers)
		follower_free(slot->value.pointer);
	map_deinit(&namer->followers);
}

static bool set_bits(struct map *set, uint64_t word, uint64_t bits)
{
	return !bits || map_put_number(set, word, map_get(set, word).number | bits);
}

bool jit_namer_add(struct jit_namer *namer, struct binary *binary, uint32_t object,
		   uint64_t address)
{
	struct follower *follower = map_get(&namer->followers, binary->code.id).pointer;
	uint64_t word = address / WORD_BITS, bit = BIT(address % WORD_BITS);

	if (!follower) {
		follower = malloc(sizeof(*follower));
		if (!follower || !map_put(&namer->followers, binary->code.id, follower)) {
			free(follower);
			return false;
		}
		*follower = (struct follower){ .binary = binary, .object = object };
	}
	if (map_get(&follower->hits, word).number & bit)
		return true;
	namer->has_fresh_hits = true;
	return set_bits(&follower->hits, word, bit) && set_bits(&follower->pending, word, bit);
}

/* Makes the hits in and around a range pending again. */
static bool reconsider(struct follower *follower, struct jit_range range)
{
	uint64_t first = range.start / WORD_BITS, count = range.size / WORD_BITS + 2;
	bool ok = true;

	if (count > follower->hits.capacity) {
		map_each(slot, &follower->hits)
			if (slot->key - first < count)
				ok &= set_bits(&follower->pending, slot->key, slot->value.number);
		return ok;
	}
	for (uint64_t word = first; word < first + count; word++)
		ok &= set_bits(&follower->pending, word, map_get(&follower->hits, word).number);
	return ok;
}

static bool runs_code_of(const struct jit_process *process, const struct jit_process *author)
{
	while (process && process != author)
		process = process->parent;
	return process;
}

static bool announce_changes(struct jit_namer *namer, struct jit_process *author)
{
	bool ok = true;

	map_each(slot, &namer->followers) {
		struct follower *follower = slot->value.pointer;

		if (runs_code_of(follower->binary->jit, author))
			array_each(range, &author->changes)
				ok &= reconsider(follower, *range);
	}
	free(author->changes.items);
	memset(&author->changes, 0, sizeof(author->changes));
	return ok;
}

static bool read_files(struct jit_namer *namer, const struct follower *follower, bool may_be_last)
{
	for (struct jit_process *author = follower->binary->jit; author; author = author->parent)
		if (!jit_process_read(author, may_be_last) ||
		    (author->changes.count && !announce_changes(namer, author)))
			return false;
	return true;
}

static bool store(struct follower *follower, struct jit_function function, struct buffer *entries)
{
	uint64_t key = hash_mix(hash_mix(0, function.rank), function.start);

	if (map_get(&follower->stored, key).number)
		return true;
	names_add_jit_function(entries, follower->object, &function);
	return map_put_number(&follower->stored, key, 1);
}

/* What was at the address when the process was first seen, which may be its parent's work. */
static bool store_first(struct follower *follower, uint64_t address, struct buffer *entries)
{
	uint64_t time = follower->binary->since;

	for (const struct jit_process *author = follower->binary->jit; author;
	     author = author->parent) {
		const struct jit_function *found =
			jit_table_find(&author->functions, address, time).function;

		if (found) {
			struct jit_function function = *found;

			if (author != follower->binary->jit)
				function.time = 0;
			return store(follower, function, entries);
		}
		time = author->started;
	}
	return true;
}

/* A hit has no time, so all that came to its address later is needed too. */
static bool store_all_at(struct follower *follower, uint64_t address, struct buffer *entries)
{
	struct jit_search search = { .table = &follower->binary->jit->functions,
				     .address = address };

	for (const struct jit_function *function; (function = jit_search_next(&search));)
		if (function->time > follower->binary->since &&
		    !store(follower, *function, entries))
			return false;
	return store_first(follower, address, entries);
}

static bool store_pending(struct follower *follower, struct buffer *entries)
{
	bool ok = true;

	map_each(slot, &follower->pending)
		for (uint64_t bits = slot->value.number; bits; bits &= bits - 1)
			ok &= store_all_at(follower, slot->key * WORD_BITS + __builtin_ctzll(bits),
					   entries);
	map_deinit(&follower->pending);
	return ok;
}

static bool update(struct jit_namer *namer, bool reads_all, bool may_be_last,
		   struct buffer *entries)
{
	bool ok = true;

	map_each(slot, &namer->followers) {
		const struct follower *follower = slot->value.pointer;

		if (reads_all || follower->pending.count)
			ok &= read_files(namer, follower, may_be_last);
	}
	map_each(slot, &namer->followers)
		ok &= store_pending(slot->value.pointer, entries);
	namer->has_fresh_hits = false;
	return ok;
}

bool jit_namer_refresh(struct jit_namer *namer, struct buffer *entries)
{
	if (!namer->followers.count)
		return true;
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	bool is_due = now - namer->polled_at >= POLL_INTERVAL;

	if (is_due)
		namer->polled_at = now;
	return (!is_due && !namer->has_fresh_hits) || update(namer, is_due, false, entries);
}

/* Gives whether there is any. */
static bool mention_problems(struct jit_namer *namer, struct jit_process *process,
			     const struct notices *notices)
{
	const char *dump_problem = jit_process_dump_problem(process);
	uint32_t pid = process->inner_pid ?: process->pid;

	if (!process->map_problem && !dump_problem)
		return false;
	if (process->was_mentioned || namer->problems++ >= MOST_PROBLEMS)
		return true;
	process->was_mentioned = true;
	if (process->map_problem)
		notice(notices, "/tmp/perf-%u.map of process %u is ignored: %s", pid, process->pid,
		       process->map_problem);
	if (dump_problem)
		notice(notices, "names from jit-%u.dump of process %u are missing: %s", pid,
		       process->pid, dump_problem);
	return true;
}

/* Only after a last reading: a JVM writes its map as it exits, maybe over one that was left. */
static void explain_missing_names(struct jit_namer *namer, struct follower *follower,
				  const struct notices *notices)
{
	uint32_t pid = follower->binary->jit->pid;
	bool is_explained = false, was_advised = namer->mapless_samples >= MANY_SAMPLES;

	for (struct jit_process *author = follower->binary->jit; author; author = author->parent)
		is_explained |=
			mention_problems(namer, author, notices) || author->functions.links.count;
	if (!is_explained)
		namer->mapless_samples += atomic_exchange(&follower->binary->samples, 0);
	if (!was_advised && namer->mapless_samples >= MANY_SAMPLES)
		notice(notices,
		       "generated code has no names, as process %u wrote no map of it; run node "
		       "with --perf-basic-prof, and Java with -XX:+PreserveFramePointer "
		       "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
		       pid);
}

bool jit_namer_flush(struct jit_namer *namer, struct buffer *entries, const struct notices *notices)
{
	bool ok = update(namer, true, true, entries);

	map_each(slot, &namer->followers)
		explain_missing_names(namer, slot->value.pointer, notices);
	return ok;
}

bool jit_namer_forget(struct jit_namer *namer, const struct binary *binary, struct buffer *entries,
		      const struct notices *notices)
{
	struct follower *follower = map_get(&namer->followers, binary->code.id).pointer;

	if (!follower)
		return true;
	bool ok = read_files(namer, follower, true) && store_pending(follower, entries);

	explain_missing_names(namer, follower, notices);
	map_remove(&namer->followers, binary->code.id);
	follower_free(follower);
	return ok;
}
