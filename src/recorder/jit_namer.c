/* Names the generated code that samples hit. */
#include "recorder/jit_namer.h"

#include "base/clock.h"
#include "recorder/code_watch.h"

/* Without new hits, files are looked at only this often: for late names and reused addresses. */
#define POLL_INTERVAL (SECOND / 2)
#define NOTABLE_DOUBT (SECOND / 4)

enum {
	MOST_PROBLEMS = 3,
	MANY_SAMPLES = 50,
	WORD_BITS = JIT_BLOCK_SIZE
};

/* The sets of addresses are maps from address / 64 to a word with a bit for each. */
struct follower {
	struct binary *binary;
	uint32_t object;
	struct map hits;
	struct map pending;   /* of which everything is to be stored */
	struct map relisted;  /* of which only the lines after `known_lines` are */
	uint64_t known_lines; /* of its map */
	struct map stored;    /* functions */
	struct code_watch code;
	uint64_t longest_doubt;
};

static void follower_free(struct follower *follower)
{
	map_deinit(&follower->hits);
	map_deinit(&follower->pending);
	map_deinit(&follower->relisted);
	map_deinit(&follower->stored);
	code_watch_deinit(&follower->code);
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
	uint64_t known = map_get(&follower->hits, word).number;

	if (known & bit)
		return true;
	if (!known && !code_watch_add(&follower->code, address))
		return false;
	return set_bits(&follower->hits, word, bit) && set_bits(&follower->pending, word, bit);
}

/* Adds the hits in and around a range to a set. */
static bool reconsider(const struct follower *follower, struct jit_range range, struct map *set)
{
	uint64_t first = range.start / WORD_BITS, count = range.size / WORD_BITS + 2;
	bool ok = true;

	if (count > follower->hits.capacity) {
		map_each(slot, &follower->hits)
			if (slot->key - first < count)
				ok &= set_bits(set, slot->key, slot->value.number);
		return ok;
	}
	for (uint64_t word = first; word < first + count; word++)
		ok &= set_bits(set, word, map_get(&follower->hits, word).number);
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
				ok &= reconsider(follower, *range,
						 follower->binary->jit == author
							 ? &follower->relisted
							 : &follower->pending);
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

struct storing {
	struct follower *follower;
	struct buffer *entries;
};

static bool store(void *context, struct jit_function function)
{
	struct storing *storing = context;
	struct follower *follower = storing->follower;
	uint64_t key = hash_mix(
		hash_mix(hash_mix(hash_mix(0, function.rank), function.start), function.size),
		function.time);

	if (map_get(&follower->stored, key).number)
		return true;
	names_add_jit_function(storing->entries, follower->object, &function);
	return map_put_number(&follower->stored, key, 1);
}

static bool store_set(struct storing storing, const struct map *set, struct jit_question question)
{
	struct follower *follower = storing.follower;
	struct jit_timeline timeline = { .sink = { store, &storing } };
	uint64_t known_lines = question.known_lines;
	bool ok = true;

	map_each(slot, set) {
		question.replacement =
			code_watch_replacement(&follower->code, slot->key * WORD_BITS);
		question.known_lines = question.replacement.by ? 0 : known_lines;
		for (uint64_t bits = slot->value.number; bits; bits &= bits - 1) {
			question.address = slot->key * WORD_BITS + __builtin_ctzll(bits);
			ok &= jit_timeline_answer(&timeline, &question);
		}
	}
	free(timeline.lines.items);
	follower->longest_doubt = MAX(follower->longest_doubt, timeline.longest_doubt);
	return ok;
}

static bool store_pending(struct follower *follower, bool is_last, struct buffer *entries)
{
	const struct jit_process *process = follower->binary->jit;
	struct storing storing = { follower, entries };
	struct jit_question question = { process, follower->binary->since, .is_last = is_last };
	bool is_held_back = process->is_holding_back || jit_process_holds_back_dump(process);
	bool ok = store_set(storing, is_last && is_held_back ? &follower->hits : &follower->pending,
			    question);

	question.known_lines = follower->known_lines;
	ok &= store_set(storing, &follower->relisted, question);
	follower->known_lines = process->listed.line_count;
	map_deinit(&follower->pending);
	map_deinit(&follower->relisted);
	return ok;
}

static bool make_pending(void *context, uint64_t address)
{
	struct follower *follower = context;
	uint64_t word = address / WORD_BITS;

	return set_bits(&follower->pending, word, map_get(&follower->hits, word).number);
}

/* Only where the runtime's files would not tell in time. */
static bool watch_code(struct follower *follower)
{
	const struct jit_process *process = follower->binary->jit;
	bool tells_in_time = process->dump_fd >= 0 ? !jit_process_holds_back_dump(process)
						   : jit_history_is_prompt(&process->listed);

	return process->succeeded_at || tells_in_time ||
	       code_watch_read(&follower->code, process, make_pending, follower);
}

static bool update(struct jit_namer *namer, bool reads_all, bool may_be_last,
		   struct buffer *entries)
{
	bool ok = true;

	map_each(slot, &namer->followers) {
		struct follower *follower = slot->value.pointer;

		ok &= watch_code(follower);
		if (reads_all || follower->pending.count)
			ok &= read_files(namer, follower, may_be_last);
	}
	map_each(slot, &namer->followers)
		ok &= store_pending(slot->value.pointer, may_be_last, entries);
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
	return update(namer, is_due, false, entries);
}

/* Gives whether there is any. */
static bool mention_problems(struct jit_namer *namer, struct jit_process *process,
			     const struct notices *notices, struct limit_list *limits)
{
	const char *dump_problem = jit_process_dump_problem(process);
	uint32_t pid = process->inner_pid ?: process->pid;

	if (!process->map_problem && !dump_problem)
		return false;
	if (process->was_mentioned || namer->problems++ >= MOST_PROBLEMS)
		return true;
	process->was_mentioned = true;
	if (process->map_problem)
		limit_notice(limits, notices, "missing-names",
			     "/tmp/perf-%u.map of process %u is ignored: %s", pid, process->pid,
			     process->map_problem);
	if (dump_problem)
		limit_notice(limits, notices, "missing-names",
			     "names from jit-%u.dump of process %u are missing: %s", pid,
			     process->pid, dump_problem);
	return true;
}

static const char *how_to_get_map(enum runtime runtime)
{
	if (runtime == RUNTIME_NODE)
		return "run node with --perf-basic-prof";
	if (runtime == RUNTIME_JVM)
		return "run Java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
		       "-XX:+DumpPerfMapAtExit";
	return "if it has a JIT compiler, have that write a perf map or a jitdump";
}

/* Only after a last reading: a JVM writes its map as it exits, maybe over one that was left. */
static void explain_missing_names(struct jit_namer *namer, struct follower *follower,
				  const struct notices *notices, struct limit_list *limits)
{
	uint32_t pid = follower->binary->jit->pid;
	bool is_explained = follower->binary->runtime == RUNTIME_UPX,
	     was_advised = namer->mapless_samples >= MANY_SAMPLES;

	for (struct jit_process *author = follower->binary->jit; author; author = author->parent)
		is_explained |= mention_problems(namer, author, notices, limits) ||
				author->listed.line_count || author->dump_entries ||
				author->unfinished.size;
	if (follower->longest_doubt >= NOTABLE_DOUBT && !namer->has_mentioned_doubt) {
		namer->has_mentioned_doubt = true;
		limit_notice(
			limits, notices, "missing-names",
			"process %u used addresses of generated code again, and its map did not "
			"show "
			"when; such code is " JIT_REUSED_NAME
			". A jitdump, or a map that is written "
			"line by line, gives every name",
			pid);
	}
	if (!is_explained)
		namer->mapless_samples += atomic_exchange(&follower->binary->samples, 0);
	if (!was_advised && namer->mapless_samples >= MANY_SAMPLES)
		limit_notice(limits, notices, "missing-names",
			     "generated code has no names, as process %u wrote no map of it; %s",
			     pid, how_to_get_map(follower->binary->runtime));
}

bool jit_namer_flush(struct jit_namer *namer, struct buffer *entries, const struct notices *notices,
		     struct limit_list *limits)
{
	bool ok = update(namer, true, true, entries);

	map_each(slot, &namer->followers)
		explain_missing_names(namer, slot->value.pointer, notices, limits);
	return ok;
}

bool jit_namer_forget(struct jit_namer *namer, const struct binary *binary, struct buffer *entries,
		      const struct notices *notices, struct limit_list *limits)
{
	struct follower *follower = map_get(&namer->followers, binary->code.id).pointer;

	if (!follower)
		return true;
	bool ok = read_files(namer, follower, true) && store_pending(follower, true, entries);

	explain_missing_names(namer, follower, notices, limits);
	map_remove(&namer->followers, binary->code.id);
	follower_free(follower);
	return ok;
}
