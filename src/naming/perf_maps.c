/* Names for generated code from the perf maps that are left. */
#include "naming/perf_maps.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "base/text.h"
#include "naming/provenance.h"
#include "symbol/jit_files.h"

enum {
	MOST_MENTIONED = 3
};

/* How far the moments of a recording may be off. */
#define SLACK (5 * SECOND)

/* One life of a process. */
struct perf_map {
	uint32_t pid;
	uint64_t first_mapped;	 /* generated code; 0 if that was before the recording */
	struct perf_map *parent; /* whose code it took over in a fork; may be NULL */
	uint64_t forked_at;
	struct jit_table mapped; /* what it has mapped itself, each from when it first did */
	bool is_read;
	struct jit_table functions, unfinished;
};

void perf_maps_deinit(struct perf_maps *maps)
{
	array_each(each, &maps->all) {
		jit_table_deinit(&(*each)->mapped);
		jit_table_deinit(&(*each)->functions);
		jit_table_deinit(&(*each)->unfinished);
		free(*each);
	}
	free(maps->all.items);
	map_deinit(&maps->by_pid);
}

/* NULL when out of memory. */
static struct perf_map *map_of(struct perf_maps *maps, uint32_t pid, uint64_t time)
{
	struct perf_map *map = map_get(&maps->by_pid, pid).pointer;

	if (map)
		return map;
	map = malloc(sizeof(*map));
	if (!map || !array_add(&maps->all, map)) {
		free(map);
		return NULL;
	}
	*map = (struct perf_map){ .pid = pid, .first_mapped = time };
	return map_put(&maps->by_pid, pid, map) ? map : NULL;
}

struct perf_map *perf_maps_of(struct perf_maps *maps, uint32_t pid)
{
	return map_of(maps, pid, 0);
}

static bool follow_mapping(struct perf_maps *maps, const struct tacho_record *record)
{
	const struct tacho_mmap *mmap = &record->mmap;
	struct perf_map *map = map_of(maps, mmap->pid, record->time);

	if (!map)
		return false;
	const struct jit_function *known =
		jit_table_find(&map->mapped, mmap->start, UINT64_MAX).function;

	return (known && known->start + known->size >= mmap->start + mmap->size) ||
	       jit_table_add(&map->mapped, (struct jit_function){ mmap->start, mmap->size,
								  record->time, .name = "" });
}

static bool follow_fork(struct perf_maps *maps, const struct tacho_record *record)
{
	struct perf_map *parent = map_get(&maps->by_pid, record->task.parent_pid).pointer;

	map_remove(&maps->by_pid, record->task.pid);
	struct perf_map *child = parent ? map_of(maps, record->task.pid, record->time) : NULL;

	if (child) {
		child->parent = parent;
		child->forked_at = record->time;
	}
	return child || !parent;
}

struct tacho_error *perf_maps_follow(struct perf_maps *maps, const struct tacho_record *record)
{
	bool ok = true;

	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		ok = follow_mapping(maps, record);
	else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		map_remove(&maps->by_pid, record->comm.pid);
	/* That flag marks a process that was already running. */
	else if (record->type == PERF_RECORD_FORK && record->task.pid != record->task.parent_pid &&
		 !(record->misc & PERF_RECORD_MISC_FORK_EXEC))
		ok = follow_fork(maps, record);
	return ok ? NULL : error_no_memory();
}

/* Whether the process that has the pid now is the one that had it then. */
static bool runs_since(uint32_t pid, uint64_t moment)
{
	uint64_t started = provenance_process_start(pid);

	return started && started <= moment;
}

/* A recording does not say who ran a process, so its owner stands in. */
static const char *distrust_owner(const struct recording_file *file, uid_t owner)
{
	struct stat recording;

	if (!owner || owner == geteuid() ||
	    (fstat(file->head.fd, &recording) == 0 && owner == recording.st_uid))
		return NULL;
	return "it belongs neither to you, the recording's owner nor root";
}

/* Pids are used again. */
static const char *distrust_time(const struct perf_maps *maps, const struct perf_map *map,
				 uint32_t pid, const struct stat *status)
{
	const struct recording_file *file = maps->file;
	uint64_t end = provenance_latest_moment(file, file->description.last_sample_time);
	uint64_t start = map->first_mapped ? provenance_latest_moment(file, map->first_mapped)
					   : clock_convert(0, CLOCK_BOOTTIME, CLOCK_REALTIME);
	uint64_t written = (uint64_t)status->st_mtim.tv_sec * SECOND;

	if (written + SLACK < start)
		return "it is left over from an earlier process";
	return written > end + SLACK && !runs_since(pid, end) ? "it may be a later process's"
							      : NULL;
}

static bool add_function(void *table, struct jit_function function)
{
	/* With a time, it does not replace those that it covers. */
	function.time = 1;
	return jit_table_add(table, function);
}

static struct tacho_error *read_map(struct perf_maps *maps, struct perf_map *map)
{
	uint32_t pid = map->pid;
	const char *symfs = finder_options(maps->shared->finder)->symfs;
	struct jit_sink sink = { add_function, &map->functions };
	scoped(jit_map_deinit) struct jit_map reader = { 0 };
	scoped_buffer path = { 0 };
	struct stat status;

	map->is_read = true;
	if (!symfs && !provenance_latest_moment(maps->file, 0))
		return NULL;
	buffer_printf(&path, "%s/tmp/perf-%u.map", symfs ?: "", pid);
	scoped_fd fd = open(buffer_string(&path),
			    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode))
		return buffer_error(&path);
	/* Anyone can write to /tmp. Only root doubts the tree that it was told to use. */
	const char *problem = symfs && geteuid() ? NULL : distrust_owner(maps->file, status.st_uid);

	if (!problem && !symfs)
		problem = distrust_time(maps, map, pid, &status);
	if (problem && maps->refusals++ < MOST_MENTIONED)
		notice(maps->shared->notices, "%s is not used: %s", buffer_string(&path), problem);
	return problem || (jit_map_read(&reader, fd, &status, sink) &&
			   jit_map_read_unfinished(
				   &reader, (struct jit_sink){ add_function, &map->unfinished }))
		       ? NULL
		       : error_no_memory();
}

/* Adds the map's opinion of an address to `out`. Without times, two names leave none. */
static void consult(const struct perf_map *map, uint64_t address, struct jit_function *out)
{
	struct jit_search search = { .table = &map->functions, .address = address };

	for (const struct jit_function *line; (line = jit_search_next(&search));) {
		if (out->name && !same_string(out->name, line->name)) {
			*out = (struct jit_function){ .start = address, .name = JIT_REUSED_NAME };
			return;
		}
		*out = *line;
	}
	const struct jit_function *last = jit_table_find(&map->unfinished, address, 1).function;

	if (last && !out->name)
		*out = *last;
}

static bool had_mapped(const struct perf_map *map, uint64_t address, uint64_t time)
{
	for (; map; time = map->forked_at, map = map->parent)
		if (jit_table_find(&map->mapped, address, time).function)
			return true;
	return false;
}

struct tacho_error *perf_maps_find(struct perf_maps *maps, struct perf_map *map, uint64_t address,
				   struct jit_function *out)
{
	*out = (struct jit_function){ 0 };
	for (struct perf_map *author = map;; author = author->parent) {
		if (!author->is_read)
			TRY(read_map(maps, author));
		consult(author, address, out);
		if (!had_mapped(author->parent, address, author->forked_at))
			break;
	}
	if (out->name && same_string(out->name, JIT_REUSED_NAME) && !maps->has_mentioned_reuse) {
		maps->has_mentioned_reuse = true;
		notice(maps->shared->notices,
		       "process %u had several functions at one address, and a perf map does not "
		       "say "
		       "when; such code is " JIT_REUSED_NAME ". `tacho record` tells them apart",
		       map->pid);
	}
	return NULL;
}
