/* The side-band records that the kernel would write. */
#include "agent/announce.h"

#include "agent/state.h"
#include "process/adopt.h"

bool announce_name(int tid, const char *name, bool is_new_program)
{
	return channel_write_name(&agent.channel, agent.pid, tid, name, is_new_program);
}

bool announce_exit(int tid)
{
	return channel_write_exit(&agent.channel, agent.pid, tid);
}

bool announce_mapping(const struct maps_entry *entry, const struct build_id *id, void *room)
{
	struct tacho_record record = { .pid = (uint32_t)agent.pid, .tid = (uint32_t)agent.pid };

	if (strlen(entry->path) >= PATH_MAX)
		return false;
	adopt_describe_mapping(entry, &record);
	if (id->size && entry->inode)
		adopt_give_build_id(id, &record);
	return channel_write_sideband(&agent.channel, &record, room, ANNOUNCEMENT_SIZE);
}
