/* The threads that are asleep already when sampling starts. */
#include "recorder/sleepers.h"

#include "base/scoped.h"
#include "process/history.h"
#include "process/sleeper.h"
#include "recorder/waits.h"

struct survey {
	struct thread_ids threads;
	bool failed;
	struct views views;
	struct walker walker;
	struct sleeper sleeper;
	uint64_t entries[WALK_MOST_ENTRIES];
};

static void survey_release(struct survey **pointer)
{
	struct survey *survey = *pointer;

	if (!survey)
		return;
	thread_ids_deinit(&survey->threads);
	views_deinit(&survey->views);
	walker_deinit(&survey->walker);
	buffer_deinit(&survey->sleeper.stack);
	free(survey);
}

static void list_thread(void *context, __attribute__((unused)) uint32_t pid,
			const struct thread_life *life)
{
	struct survey *survey = context;

	survey->failed |= life->until == FOREVER && !array_add(&survey->threads, (int)life->tid);
}

/* Only two registers are known, so a frame that needs another cuts the stack short. */
static void note_stack(struct survey *survey, struct tacho_record *record, struct buffer *notes)
{
	const struct view *view = views_find(&survey->views, record->pid, FOREVER - 1);
	const struct sleeper *sleeper = &survey->sleeper;
	struct registers registers = { 0 };
	size_t count;

	if (!view || !sleeper_read((int)record->tid, &survey->sleeper))
		return;
	const struct code_region *region = code_map_find(&view->code, sleeper->pc);
	bool is_narrow = ARCH_NATIVE->narrow && region && region->code->elf &&
			 arch_runs(ARCH_NATIVE->narrow, region->code->elf);
	struct walker walker = is_narrow ? walker_narrowed(&survey->walker) : survey->walker;

	registers_set(&registers, walker.arch->pc, sleeper->pc);
	registers_set(&registers, walker.arch->sp, sleeper->sp);
	struct walk_input input = { &view->code,
				    &registers,
				    { sleeper->sp, sleeper->stack.bytes, sleeper->stack.size },
				    (int)record->pid };
	enum walk_end end = walker_walk(&walker, &input, survey->entries, &count);

	record->sample =
		(struct tacho_sample){ .callchain = survey->entries, .callchain_length = count };
	wait_note_stack(notes, record,
			(int)(end == WALK_NO_WAY_ON || end == WALK_WITHOUT_TABLE
				      ? WALK_WITHOUT_REGISTERS
				      : end));
}

struct tacho_error *sleepers_note(const struct capture *capture, struct process_table *processes,
				  uint64_t time, struct buffer *notes)
{
	const struct target *target = &capture->sources.items->target;
	scoped(survey_release) struct survey *survey = calloc(1, sizeof(*survey));

	if (!survey)
		return error_no_memory();
	survey->views.table = processes;
	TRY(walker_init(&survey->walker, ARCH_NATIVE));
	/* The table also has the siblings of a thread that -t names, which are not followed. */
	bool follows_all = target->inherits && !capture->options->scope.threads.count;

	if (follows_all)
		history_visit(processes, (struct history_visitor){ .on_thread = list_thread,
								   .context = survey });
	const struct thread_ids *threads = follows_all ? &survey->threads : &target->threads;

	array_each(tid, threads) {
		struct thread_status status = thread_status_read(*tid);
		struct tacho_record record = { .pid = (uint32_t)status.pid,
					       .tid = (uint32_t)*tid,
					       .time = time };

		if (!status.pid || strchr("RZX", status.state))
			continue;
		if (capture->options->stacks != STACKS_NONE)
			note_stack(survey, &record, notes);
		wait_note(notes, NOTE_ASLEEP, &record);
	}
	return survey->failed ? error_no_memory() : NULL;
}
