/* Names for generated code. */
#include "naming/generated.h"

#include <fcntl.h>

#include "base/cache_size.h"
#include "base/clock.h"
#include "base/scoped.h"
#include "naming/provenance.h"
#include "symbol/jit_files.h"

enum {
	CACHE_BITS = CACHE_SIZE_BITS(14),
	MOST_MENTIONED = 3
};

/* How far the moments of a recording may be off. */
#define SLACK (5 * SECOND)

struct cached_jit_function {
	const struct jit_table *table;
	uint64_t address;
	struct jit_answer answer;
	const struct function *function; /* NULL if it has no name */
};

struct perf_map {
	uint64_t first_mapped; /* generated code; 0 if that was before the recording */
	bool is_read;
	struct jit_table functions;
};

void generated_names_deinit(struct generated_names *names)
{
	map_each(slot, &names->maps)
		jit_table_deinit(&((struct perf_map *)slot->value.pointer)->functions);
	map_deinit_owning(&names->maps);
	free(names->cache);
}

/* NULL when out of memory. */
static struct perf_map *map_of(struct generated_names *names, uint32_t pid, uint64_t time)
{
	struct perf_map *map = map_get(&names->maps, pid).pointer;

	if (map)
		return map;
	map = calloc(1, sizeof(*map));
	if (!map || !map_put(&names->maps, pid, map)) {
		free(map);
		return NULL;
	}
	map->first_mapped = time;
	return map;
}

struct tacho_error *generated_names_map(struct generated_names *names,
					const struct tacho_record *record)
{
	return names->file->has_names || map_of(names, record->mmap.pid, record->time)
		       ? NULL
		       : error_no_memory();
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
static const char *distrust_time(const struct generated_names *names, const struct perf_map *map,
				 uint32_t pid, const struct stat *status)
{
	const struct recording_file *file = names->file;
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
	function.rank = ((struct jit_table *)table)->links.count;
	return jit_table_add(table, function);
}

static struct tacho_error *read_map(struct generated_names *names, struct perf_map *map,
				    uint32_t pid)
{
	const char *symfs = finder_options(names->shared->finder)->symfs;
	struct jit_sink sink = { add_function, &map->functions };
	scoped(jit_map_deinit) struct jit_map reader = { 0 };
	scoped_buffer path = { 0 };
	struct stat status;

	map->is_read = true;
	if (!symfs && !provenance_latest_moment(names->file, 0))
		return NULL;
	buffer_printf(&path, "%s/tmp/perf-%u.map", symfs ?: "", pid);
	scoped_fd fd = open(buffer_string(&path),
			    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode))
		return buffer_error(&path);
	/* Anyone can write to /tmp. Only root doubts the tree that it was told to use. */
	const char *problem =
		symfs && geteuid() ? NULL : distrust_owner(names->file, status.st_uid);

	if (!problem && !symfs)
		problem = distrust_time(names, map, pid, &status);
	if (problem && names->refusals++ < MOST_MENTIONED)
		notice(names->shared->notices, "%s is not used: %s", buffer_string(&path), problem);
	return problem || (jit_map_read(&reader, fd, &status, sink) &&
			   jit_map_read_unfinished(&reader, sink))
		       ? NULL
		       : error_no_memory();
}

struct tacho_error *generated_names_of(struct generated_names *names, uint32_t pid, uint64_t time,
				       const struct jit_table **out)
{
	if (names->file->has_names) {
		struct identity identity = names_jit_identity(pid);
		const struct named_object *object =
			names_find_object(&names->file->names, &identity, time);

		*out = object ? &object->generated : NULL;
		return NULL;
	}
	struct perf_map *map = map_of(names, pid, 0);

	if (!map)
		return error_no_memory();
	if (!map->is_read)
		TRY(read_map(names, map, pid));
	*out = map->functions.links.count ? &map->functions : NULL;
	return NULL;
}

struct tacho_error *generated_names_apply(struct generated_names *names,
					  const struct jit_table *table, uint64_t time,
					  struct frame *frame)
{
	uint64_t address = frame->address;

	names->cache = names->cache ?: calloc(BIT(CACHE_BITS), sizeof(*names->cache));
	if (!names->cache)
		return error_no_memory();
	struct cached_jit_function *slot =
		&names->cache[hash_slot((uintptr_t)table ^ address, CACHE_BITS)];

	if (slot->table != table || slot->address != address || time < slot->answer.from ||
	    time >= slot->answer.until) {
		struct jit_answer answer = jit_table_find(table, address, time);
		const char *name = answer.function ? answer.function->name : "";
		/* Not demangled: to a compiler's own names, "@" and "_R" mean nothing special. */
		const struct function *function =
			*name ? function_table_add(&names->shared->functions, FUNCTION_JIT,
						   JIT_PATH, name, NAMED_BY_SYMBOL)
			      : NULL;

		if (*name && !function)
			return error_no_memory();
		*slot = (struct cached_jit_function){ table, address, answer, function };
	}
	if (slot->function) {
		frame->function = slot->function;
		frame->function_offset = address - slot->answer.function->start;
	}
	return NULL;
}
