/* The records that a running process would have caused. */
#include "process/adopt.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scoped.h"
#include "process/locate.h"
#include "system/maps.h"
#include "system/threads.h"

void adopter_deinit(struct adopter *adopter)
{
	map_deinit_owning(&adopter->build_ids);
}

struct tacho_error *adopt_thread(struct adopter *adopter, int pid, int tid, uint64_t time)
{
	struct tacho_record record = {
		.type = PERF_RECORD_COMM, .pid = (uint32_t)pid, .tid = (uint32_t)tid, .time = time
	};
	scoped_buffer path = { 0 };
	scoped_buffer name = { 0 };

	buffer_printf(&path, "/proc/%u/task/%d/comm", record.pid, tid);
	if (!file_read_all(buffer_string(&path), &name) || !name.size)
		return NULL;
	/* It ends in a line break. A kernel thread's is longer here than in any record. */
	name.size = MIN(name.size - 1, 15);
	record.comm = (struct tacho_comm){ record.pid, record.tid, buffer_string(&name) };
	return adopter->on_record(adopter->context, &record);
}

/* So that it matches the same file in the kernel's records, and other tools can check it. */
static struct tacho_error *add_build_id(struct adopter *adopter, struct tacho_record *record)
{
	struct tacho_mmap *mmap = &record->mmap;
	uint64_t key =
		hash_mix(hash_mix(0, (uint64_t)mmap->major << 32 | mmap->minor), mmap->inode);
	struct build_id *id = map_get(&adopter->build_ids, key).pointer;

	if (!id) {
		scoped(elf_release) struct elf_image *elf =
			locate_whole_file(mmap, clock_ns(CLOCK_REALTIME));

		/* Of a file that is shared, there may be very many mappings. */
		if (!elf && mmap->flags != MAP_SHARED)
			return NULL;
		id = malloc(sizeof(*id));
		if (!id || !map_put(&adopter->build_ids, key, id)) {
			free(id);
			return error_no_memory();
		}
		*id = elf ? elf->build_id : (struct build_id){ 0 };
	}
	if (id->size)
		adopt_give_build_id(id, record);
	return NULL;
}

void adopt_give_build_id(const struct build_id *id, struct tacho_record *record)
{
	record->misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	record->mmap.build_id = (struct tacho_bytes){ id->bytes, id->size };
	record->mmap.inode = record->mmap.major = record->mmap.minor = 0;
}

void adopt_describe_mapping(const struct maps_entry *entry, struct tacho_record *record)
{
	record->type = PERF_RECORD_MMAP2;
	record->misc = PERF_RECORD_MISC_USER | (entry->executable ? 0 : PERF_RECORD_MISC_MMAP_DATA);
	record->mmap = (struct tacho_mmap){
		.pid = record->pid,
		.tid = record->tid,
		.start = entry->start,
		.size = entry->end - entry->start,
		.file_offset = *entry->path ? entry->file_offset : entry->start,
		.major = entry->major,
		.minor = entry->minor,
		.inode = entry->inode,
		.protection = PROT_READ | (entry->executable ? PROT_EXEC : 0),
		.flags = entry->is_shared ? MAP_SHARED : MAP_PRIVATE,
		.path = *entry->path ? entry->path : "//anon",
	};
}

static struct tacho_error *adopt_mapping(struct adopter *adopter, struct tacho_record record,
					 const struct maps_entry *entry)
{
	adopt_describe_mapping(entry, &record);
	if (entry->executable && entry->inode)
		TRY(add_build_id(adopter, &record));
	return adopter->on_record(adopter->context, &record);
}

struct tacho_error *adopt_process(struct adopter *adopter, int pid, uint64_t time)
{
	const struct tacho_record record = { .pid = (uint32_t)pid,
					     .tid = (uint32_t)pid,
					     .time = time };
	scoped(maps_deinit) struct maps maps = { 0 };
	struct thread_ids threads = { 0 };
	struct tacho_error *error =
		threads_of_survivors("", &(struct thread_ids){ &pid, 1, 1 }, &threads);

	array_each(tid, &threads)
		error = error ?: adopt_thread(adopter, pid, *tid, time);
	free(threads.items);
	TRY(error);
	if (!maps_read("", thread_still_running(pid), &maps))
		adopter->unreadable += errno == EACCES || errno == EPERM;
	array_each(entry, &maps.entries)
		if (entry->executable || (adopter->wants_data_mappings && entry->readable))
			TRY(adopt_mapping(adopter, record, entry));
	return NULL;
}
