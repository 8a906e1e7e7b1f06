/* What a process had at an address of generated code through time. */
#include "symbol/jit_timeline.h"

#include "base/text.h"

/* What is known of a function that has no time. A higher standing outranks a lower one. */
enum standing {
	UNFINISHED, /* its name may be cut short */
	LISTED_LATER,
	IN_FORCE,
	SEEN_REPLACED,
};

/* Next a child outranks its parent, and then a dump a map. */
enum {
	DUMP_BIT = 40,
	NEARNESS_SHIFT,
	MOST_FORKS = 0xffff,
	STANDING_SHIFT = NEARNESS_SHIFT + 16
};

static uint64_t rank_of(enum standing standing, unsigned forks, uint64_t order)
{
	return (uint64_t)standing << STANDING_SHIFT |
	       (uint64_t)minus(MOST_FORKS, forks) << NEARNESS_SHIFT | order;
}

static bool give(struct jit_timeline *timeline, struct jit_function function, uint64_t time,
		 uint64_t rank)
{
	function.time = time;
	function.rank = rank;
	return timeline->sink.add(timeline->sink.context, function);
}

/* Of several that were not yet listed, the first is the best. */
static bool give_backdated(struct jit_timeline *timeline, const struct jit_function *line,
			   unsigned forks)
{
	return give(timeline, *line, 0,
		    rank_of(LISTED_LATER, forks, BIT(DUMP_BIT) - 1 - line->rank));
}

static struct jit_function shared_by(const struct jit_function *a, const struct jit_function *b,
				     const char *name)
{
	uint64_t start = MAX(a->start, b->start), end = MIN(a->start + a->size, b->start + b->size);

	return (struct jit_function){ .start = start, .size = end - start, .name = name };
}

/* A time that is known only so far. */
struct moment {
	uint64_t earliest, latest;
};

/* These leave out->name NULL if nothing was there. They rank it among the file's entries. */
static void dumped_at(const struct jit_process *process, uint64_t address, struct moment moment,
		      struct jit_function *out)
{
	if (process->dump.timing != DUMP_CLOCK_USABLE)
		return;
	const struct jit_function *early =
		jit_table_find(&process->dumped, address, moment.earliest).function;
	const struct jit_function *late =
		jit_table_find(&process->dumped, address, moment.latest).function;

	if (!late)
		return;
	bool is_sure = !early || same_string(early->name, late->name);

	*out = is_sure ? *late : shared_by(early, late, JIT_REUSED_NAME);
	out->rank = BIT(DUMP_BIT) | (2 * late->rank + !is_sure);
}

static void listed_at(const struct jit_history *history, const struct jit_lines *lines,
		      struct moment moment, struct jit_function *out)
{
	array_each(each, lines) {
		const struct jit_function *line = *each;
		const struct jit_batch *batch = jit_history_batch(history, line);

		if (batch->earliest > moment.latest)
			return;
		bool is_sure = batch->latest <= moment.earliest || !out->name ||
			       same_string(out->name, line->name);

		*out = is_sure ? *line : shared_by(out, line, JIT_REUSED_NAME);
		out->rank = 2 * line->rank + !is_sure;
	}
}

/* A parent that listed nothing before a fork may list its code only as it ends. */
static bool may_be_inherited(const struct jit_history *history, const struct jit_function *line)
{
	const struct jit_batch *batch = jit_history_batch(history, line);

	return !batch->is_exact || batch == history->batches.items;
}

/* What was there when the process was first seen, unless it is only in its own map. */
static bool give_first(struct jit_timeline *timeline, const struct jit_question *question,
		       struct jit_function *first)
{
	struct moment moment = { question->since, question->since };
	const struct jit_lines *lines = &timeline->lines;
	unsigned forks = 0;

	for (const struct jit_process *author = question->process; author;
	     author = author->parent, forks++) {
		const struct jit_function *unfinished = &author->unfinished;

		dumped_at(author, question->address, moment, first);
		timeline->lines.count = 0;
		if (forks && !first->name &&
		    !jit_history_find(&author->listed, question->address, 0, &timeline->lines))
			return false;
		listed_at(&author->listed, lines, moment, first);
		if (first->name)
			return give(timeline, *first, 0, rank_of(IN_FORCE, forks, first->rank));
		if (question->address - unfinished->start < unfinished->size &&
		    !give(timeline, *unfinished, 0, rank_of(UNFINISHED, forks, 0)))
			return false;
		if (lines->count && may_be_inherited(&author->listed, lines->items[0]) &&
		    !give_backdated(timeline, lines->items[0], forks))
			return false;
		moment = (struct moment){ author->started, author->started + author->start_doubt };
	}
	return true;
}

/* A hit has no time, so all that came to its address is needed. */
static bool give_dumped(struct jit_timeline *timeline, const struct jit_question *question,
			bool *has_any)
{
	struct jit_search search = { .table = &question->process->dumped,
				     .address = question->address };

	if (question->process->dump.timing != DUMP_CLOCK_USABLE)
		return true;
	for (const struct jit_function *function; (function = jit_search_next(&search));) {
		*has_any = true;
		if (function->time > question->since &&
		    !give(timeline, *function, function->time, BIT(DUMP_BIT) | function->rank))
			return false;
	}
	return true;
}

static bool give_successor(struct jit_timeline *timeline, const struct jit_question *question,
			   const struct jit_function *before, const struct jit_function *line,
			   bool shares_batch)
{
	const struct jit_history *history = &question->process->listed;
	const struct jit_batch *batch = jit_history_batch(history, line);

	if (same_string(before->name, line->name))
		return give(timeline, *line, batch->latest, 2 * line->rank);
	if (batch->is_exact && !shares_batch)
		return give(timeline, *line, batch->earliest, 2 * line->rank);
	struct jit_function doubt = shared_by(before, line, JIT_REUSED_NAME);
	/* Two for one address at once suggest that the writer had held them back. */
	uint64_t from =
		shares_batch && !jit_history_is_prompt(history) ? batch->previous : batch->earliest;
	uint64_t rank = 2 * batch->last_line + 1;

	timeline->longest_doubt =
		MAX(timeline->longest_doubt, minus(batch->latest, MAX(from, question->since)));
	return give(timeline, doubt, from, rank) && give(timeline, doubt, batch->earliest, rank) &&
	       give(timeline, *line, batch->latest, 2 * line->rank);
}

/* A map that is written now and then lists only the code of that moment. */
static bool give_replacement(struct jit_timeline *timeline, const struct jit_question *question,
			     bool is_first_known)
{
	const struct jit_replacement *replacement = &question->replacement;
	const struct jit_lines *lines = &timeline->lines;
	const struct jit_function *first = lines->items[0], *last = lines->items[lines->count - 1];
	const struct jit_function block = { .start = question->address & -JIT_BLOCK_SIZE,
					    .size = JIT_BLOCK_SIZE };
	uint64_t rank = rank_of(SEEN_REPLACED, 0, 0);

	if (replacement->after >= last->time)
		return give(timeline, shared_by(&block, last, JIT_REUSED_NAME), replacement->after,
			    rank);
	if (is_first_known || replacement->after >= first->time)
		return true;
	timeline->longest_doubt = MAX(timeline->longest_doubt, replacement->by - question->since);
	return give(timeline, shared_by(&block, first, JIT_REUSED_NAME), 1, rank) &&
	       give(timeline, shared_by(&block, first, first->name),
		    MIN(replacement->by,
			jit_history_batch(&question->process->listed, first)->latest),
		    2 * first->rank);
}

static bool give_listed(struct jit_timeline *timeline, const struct jit_question *question,
			const struct jit_function *inherited)
{
	const struct jit_process *process = question->process;
	const struct jit_lines *lines = &timeline->lines;
	const struct jit_function *before = inherited, *last = lines->items[lines->count - 1];
	bool ok = true, is_reused = false;

	for (size_t i = 0, end; ok && i < lines->count; i = end) {
		const struct jit_function *first = lines->items[i], *rival = NULL;

		/* Of those that came together, only the last is ever sure. */
		for (end = i + 1; end < lines->count && lines->items[end]->time == first->time;)
			end++;
		const struct jit_function *line = lines->items[end - 1];

		for (size_t other = i; other < end && !rival; other++)
			if (!same_string(lines->items[other]->name, line->name))
				rival = lines->items[other];
		is_reused |= rival || (i && !same_string(before->name, line->name));
		if (line->rank > question->known_lines)
			ok = (before || give_backdated(timeline, first, 0)) &&
			     (!(rival ?: before) ||
			      give_successor(timeline, question, rival ?: before, line, rival));
		before = line;
	}
	/* The next line for this address may be in the writer's buffer. */
	if (ok && is_reused && question->is_last && process->is_holding_back)
		ok = give(timeline, shared_by(last, last, JIT_REUSED_NAME), last->time,
			  2 * last->rank + 1);
	return ok && (!question->replacement.by || give_replacement(timeline, question, inherited));
}

/* The record of what took an address last may still be in the writer's buffer. */
static bool give_undumped(struct jit_timeline *timeline, const struct jit_question *question)
{
	const struct jit_process *process = question->process;
	const struct jit_function *last =
		jit_table_find(&process->dumped, question->address, UINT64_MAX).function;

	if (!last || !question->is_last || !jit_process_holds_back_dump(process))
		return true;
	const struct jit_function *before =
		jit_table_find(&process->dumped, question->address, last->time - 1).function;
	uint64_t dumped_until =
		process->dumped.links.items[process->dumped.links.count - 1].function.time;
	uint64_t from = before && !same_string(before->name, last->name)
				? dumped_until
				: question->replacement.after;

	return from < dumped_until ||
	       give(timeline, shared_by(last, last, JIT_REUSED_NAME), from + 1, BIT(DUMP_BIT));
}

bool jit_timeline_answer(struct jit_timeline *timeline, const struct jit_question *question)
{
	struct jit_function first = { 0 };
	bool is_dumped = false;

	if (!give_first(timeline, question, &first) ||
	    !give_dumped(timeline, question, &is_dumped) ||
	    (is_dumped && !give_undumped(timeline, question)) ||
	    !jit_history_find(&question->process->listed, question->address, question->known_lines,
			      &timeline->lines))
		return false;
	if (!timeline->lines.count)
		return true;
	if (is_dumped)
		return give_backdated(timeline, timeline->lines.items[0], 0);
	return give_listed(timeline, question, first.name ? &first : NULL);
}
