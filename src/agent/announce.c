/* The side-band records that the kernel would write. */
#include "agent/announce.h"

#include "agent/state.h"
#include "base/clock.h"
#include "process/adopt.h"
#include "recording/encode.h"
#include "ring/sideband.h"

static bool announce(struct tacho_record *record, int tid, void *room, size_t size)
{
	/* With room enough, it never allocates. */
	struct buffer bytes = { .bytes = room, .capacity = size };
	struct perf_event_attr layout = { 0 };

	sideband_prepare(&layout, 0);
	record->pid = (uint32_t)agent.pid;
	record->tid = (uint32_t)tid;
	record->time = clock_ns(CLOCK_MONOTONIC);
	encode_record(&bytes, record, &layout, 0);
	return channel_write(&agent.channel, CHANNEL_SIDEBAND, &bytes);
}

bool announce_name(int tid, const char *name, bool is_new_program)
{
	struct tacho_record record = { .type = PERF_RECORD_COMM,
				       .misc = is_new_program ? PERF_RECORD_MISC_COMM_EXEC : 0,
				       .comm = { (uint32_t)agent.pid, (uint32_t)tid, name } };
	uint64_t room[16];

	return announce(&record, tid, room, sizeof(room));
}

bool announce_exit(int tid)
{
	uint32_t pid = (uint32_t)agent.pid;
	struct tacho_record record = { .type = PERF_RECORD_EXIT,
				       .task = { pid, pid, (uint32_t)tid, pid } };
	uint64_t room[16];

	return announce(&record, tid, room, sizeof(room));
}

bool announce_mapping(const struct maps_entry *entry, const struct build_id *id, void *room)
{
	struct tacho_record record = { .pid = (uint32_t)agent.pid, .tid = (uint32_t)agent.pid };

	if (strlen(entry->path) >= PATH_MAX)
		return false;
	adopt_describe_mapping(entry, &record);
	if (id->size && entry->inode)
		adopt_give_build_id(id, &record);
	return announce(&record, agent.pid, room, ANNOUNCEMENT_SIZE);
}
