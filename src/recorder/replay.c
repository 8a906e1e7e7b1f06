/* The side-band records that a file needs if it starts in the midst of a recording. */
#include "recorder/replay.h"

#include <sys/mman.h>

#include "base/scoped.h"
#include "process/adopt.h"
#include "process/history.h"
#include "recording/encode.h"
#include "symbol/binary.h"
#include "system/threads.h"

struct replay {
	const struct described_event *event;
	struct buffer *records;
};

static void add(const struct replay *replay, const struct tacho_record *record)
{
	encode_record(replay->records, record, &replay->event->attr, replay->event->ids.items[0]);
}

static void add_thread(void *context, uint32_t pid, const struct thread_life *life)
{
	struct tacho_record record = { .type = PERF_RECORD_COMM,
				       .pid = pid,
				       .tid = life->tid,
				       .time = life->from,
				       .comm = { pid, life->tid, life->name } };

	if (life->from)
		add(context, &record);
}

struct tacho_record replay_region(uint32_t pid, const struct code_region *region, uint64_t time)
{
	static const struct identity anonymous = { .path = "//anon" };
	const struct identity *file =
		region->code->is_generated ? &anonymous : &binary_of(region->code)->identity;

	return (struct tacho_record){
		.type = PERF_RECORD_MMAP2,
		.misc = PERF_RECORD_MISC_USER |
			(file->build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
		.pid = pid,
		.tid = pid,
		.time = time,
		.mmap = { pid,
			  pid,
			  region->start,
			  region->end - region->start,
			  region->file_offset,
			  file->major,
			  file->minor,
			  file->inode,
			  file->inode_generation,
			  { file->build_id.bytes, file->build_id.size },
			  PROT_READ | PROT_EXEC,
			  MAP_PRIVATE,
			  file->path },
	};
}

static void add_mapping(void *context, uint32_t pid, const struct mapping *mapping)
{
	struct tacho_record record = replay_region(pid, &mapping->region, mapping->from);

	add(context, &record);
}

void replay_processes(struct process_table *processes, const struct described_event *event,
		      struct buffer *records)
{
	history_visit(processes, (struct history_visitor){ add_thread, add_mapping,
							   &(struct replay){ event, records } });
}

struct census {
	struct thread_ids processes;
	bool failed;
};

static void list_process(void *context, uint32_t pid, const struct thread_life *life)
{
	struct census *census = context;
	struct thread_ids *processes = &census->processes;

	if (life->until == FOREVER &&
	    (!processes->count || processes->items[processes->count - 1] != (int)pid))
		census->failed |= !array_add(processes, (int)pid);
}

static struct tacho_error *add_if_data(void *context, const struct tacho_record *record)
{
	if (record->type == PERF_RECORD_MMAP2 && (record->misc & PERF_RECORD_MISC_MMAP_DATA))
		add(context, record);
	return NULL;
}

struct tacho_error *replay_data_mappings(struct process_table *processes,
					 const struct described_event *event,
					 struct buffer *records)
{
	scoped(adopter_deinit) struct adopter adopter = { .on_record = add_if_data,
							  .context = &(struct replay){ event,
										       records },
							  .wants_data_mappings = true };
	struct census census = { 0 };

	history_visit(processes,
		      (struct history_visitor){ .on_thread = list_process, .context = &census });
	struct tacho_error *error = census.failed ? error_no_memory() : NULL;

	array_each(pid, &census.processes)
		error = error ?: adopt_process(&adopter, *pid, 1);
	thread_ids_deinit(&census.processes);
	return error;
}
