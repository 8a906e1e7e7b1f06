/* Finds the files in which a process names its generated code, and vets them. */
#include "symbol/jit_process.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "process/lineage.h"
#include "system/sysfile.h"
#include "system/threads.h"

/* A map is looked at less and less often while it does not change. */
#define SHORTEST_PAUSE (MILLISECOND / 4)
#define LONGEST_PAUSE (8 * MILLISECOND)
#define LONGEST_PAUSE_WITHOUT_MAP (100 * MILLISECOND)
/* No more of a map is read until the process has been sampled. */
#define MOST_WAITING_BYTES (4 * MIB)

#define FOREIGN "it belongs neither to the process's user nor to root"

static const char *reason_for(int errnum)
{
	if (errnum == EMFILE || errnum == ENFILE)
		return "there was no descriptor left to open it; raise `ulimit -n`";
	if (errnum == EACCES || errnum == EPERM)
		return "this user may not read it";
	return "it was gone or out of reach";
}

/* The last number on a line of /proc/PID/status, and how many there are. */
static size_t last_number(const char *status, const char *key, uint32_t *number)
{
	size_t count = 0;

	for (char *at = (char *)sysfile_field(status, key); at && *at >= '0' && *at <= '9';
	     at += strspn(at, " \t"), count++)
		*number = (uint32_t)strtoul(at, &at, 10);
	return count;
}

/* It may give up root at any time. The last of its ids is the one that its files get. */
static void update_user(struct jit_process *process)
{
	scoped_buffer text = { 0 };

	last_number(sysfile_text(&text, "", "/proc/%u/status", process->pid), "Uid",
		    &process->user);
}

/* False if the process may be there and yet could not be looked at. */
static bool read_ids(struct jit_process *process)
{
	scoped_buffer text = { 0 };
	const char *status = sysfile_text(&text, "", "/proc/%u/status", process->pid);

	if (!status)
		return errno == ENOENT || errno == ESRCH;
	process->inner_pid = process->pid;
	process->is_nested = last_number(status, "NSpid", &process->inner_pid) > 1;
	last_number(status, "Uid", &process->user);
	return true;
}

static uint64_t start_time(uint32_t pid, clockid_t clock, uint64_t otherwise)
{
	struct lineage lineage = lineage_read(pid);

	return lineage.started
		       ? minus(clock_ns(clock), minus(clock_ns(CLOCK_BOOTTIME), lineage.started))
		       : otherwise;
}

static int open_tmp(const struct jit_process *process)
{
	const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/root/tmp", thread_still_running((int)process->pid));
	int fd = open(path, flags);

	if (fd >= 0 || (errno != ENOENT && errno != ESRCH && errno != EACCES))
		return fd;
	if (process->parent && process->parent->directory)
		return fcntl(process->parent->directory->fd, F_DUPFD_CLOEXEC, 0);
	/* Its pid is unique here, so a fresh map under that name can be no other's. */
	return process->is_nested ? -1 : open("/tmp", flags);
}

/* Consumes `fd`. NULL, with errno, on failure. */
static struct jit_directory *share_directory(struct jit_directories *directories, int fd)
{
	scoped_fd owned = fd;
	struct stat status;

	if (owned < 0 || fstat(owned, &status))
		return NULL;
	array_each(known, directories) {
		if ((*known)->device == status.st_dev && (*known)->inode == status.st_ino) {
			(*known)->users++;
			return *known;
		}
	}
	scoped_memory struct jit_directory *directory = malloc(sizeof(*directory));

	if (!directory || !array_add(directories, directory))
		return NULL;
	*directory = (struct jit_directory){ fd_take(&owned), status.st_dev, status.st_ino, 1 };
	return take(directory);
}

static void release_directory(struct jit_directories *directories, struct jit_directory *directory)
{
	if (!directory || --directory->users)
		return;
	array_each(known, directories)
		if (*known == directory)
			*known = directories->items[--directories->count];
	close(directory->fd);
	free(directory);
}

struct jit_process *jit_process_new(struct jit_directories *directories,
				    const struct jit_origin *origin)
{
	struct jit_process *process = malloc(sizeof(*process)), *parent = origin->parent;

	if (!process)
		return NULL;
	*process = (struct jit_process){
		.pid = origin->pid,
		.is_nested = parent && parent->is_nested,
		.clock = origin->clock,
		.started = origin->born ?: start_time(origin->pid, origin->clock, origin->seen),
		.start_doubt = origin->born ? 0 : SECOND / (uint64_t)sysconf(_SC_CLK_TCK),
		.parent = parent,
		.dump_fd = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.active_at = clock_ns(origin->clock),
		.user = geteuid(),
		.map_fd = -1,
	};
	process->dump = (struct jit_dump){ .clock = origin->clock,
					   .started = process->started,
					   .known = &process->dumped };
	if (origin->has_only_dump)
		return process;
	/* Without its inner pid, there is no name to look for. */
	if (read_ids(process) && (process->inner_pid || !process->is_nested))
		process->directory = share_directory(directories, open_tmp(process));
	process->first_user = process->user;
	if (!process->directory)
		process->map_problem =
			errno == ENOTDIR ? "/tmp is not a plain directory" : reason_for(errno);
	return process;
}

void jit_process_free(struct jit_directories *directories, struct jit_process *process)
{
	if (!process)
		return;
	release_directory(directories, process->directory);
	if (process->dump_fd >= 0)
		close(process->dump_fd);
	fd_release(&process->map_fd);
	jit_map_deinit(&process->map);
	array_each(growth, &process->growths)
		jit_growth_deinit(growth);
	free(process->growths.items);
	jit_history_deinit(&process->listed);
	free((char *)process->unfinished.name);
	jit_table_deinit(&process->dumped);
	free(process->changes.items);
	free(process);
}

void jit_process_retire(struct jit_process *process, uint64_t time)
{
	if (!process->succeeded_at)
		process->succeeded_at = time;
}

bool jit_may_be_in(const struct identity *identity)
{
	return !identity->build_id.size && starts_with(identity->path, "/memfd:");
}

uint32_t jit_dump_pid(const char *path)
{
	const char *name = file_base_name(path);
	char *end;

	if (!starts_with(name, "jit-"))
		return 0;
	uint32_t pid = (uint32_t)strtoul(name + strlen("jit-"), &end, 10);

	return same_string(end, ".dump") || same_string(end, ".dump (deleted)") ? pid : 0;
}

static bool try_dump(struct jit_process *process, const char *path, uint64_t inode)
{
	scoped_fd fd = file_open_regular(path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return false;
	errno = ENOENT;
	if (status.st_ino == inode)
		process->dump_fd = fd_take(&fd);
	return fd < 0;
}

void jit_process_open_dump(struct jit_process *process, const struct tacho_mmap *mmap)
{
	if (process->dump_fd >= 0)
		return;
	int pid = thread_still_running((int)mmap->pid);
	char mapping[64], inside[PATH_MAX + 32];

	snprintf(mapping, sizeof(mapping), "/proc/%d/map_files/%lx-%lx", pid, mmap->start,
		 mmap->start + mmap->size);
	snprintf(inside, sizeof(inside), "/proc/%d/root%s", pid, mmap->path);
	bool is_open = try_dump(process, mapping, mmap->inode) ||
		       try_dump(process, inside, mmap->inode) ||
		       try_dump(process, mmap->path, mmap->inode);

	process->dump_errno = is_open ? 0 : errno;
}

const char *jit_process_dump_problem(const struct jit_process *process)
{
	if (process->dump_errno)
		return reason_for(process->dump_errno);
	if (process->is_dump_foreign)
		return FOREIGN;
	return process->dump.is_damaged ? "it is damaged" : NULL;
}

static uint64_t age_of(const struct stat *status)
{
	return minus(clock_ns(CLOCK_REALTIME), timespec_ns(status->st_mtim));
}

static bool is_of_successor(const struct jit_process *process, const struct stat *status)
{
	uint64_t time = process->succeeded_at;

	return time && age_of(status) < minus(clock_ns(process->clock), time);
}

static bool is_foreign(struct jit_process *process, const struct stat *status)
{
	if (status->st_uid && status->st_uid != process->user)
		update_user(process);
	return status->st_uid && status->st_uid != process->user;
}

/* Anyone can write to /tmp. */
static const char *distrust(struct jit_process *process, const struct stat *status)
{
	if (S_ISLNK(status->st_mode))
		return "it is a symbolic link";
	if (!S_ISREG(status->st_mode))
		return "it is not a regular file";
	if (minus(age_of(status), FILE_TIME_LAG) >
	    minus(clock_ns(process->clock), process->started))
		return "it is left over from an earlier process";
	return is_foreign(process, status) ? FOREIGN : NULL;
}

/* Opens the file that now has the map's name, unless that is the one with `open_inode`. */
static void find_map(struct jit_process *process, ino_t open_inode)
{
	struct stat status;
	char name[32];

	snprintf(name, sizeof(name), "perf-%u.map", process->inner_pid ?: process->pid);
	if (fstatat(process->directory->fd, name, &status, AT_SYMLINK_NOFOLLOW)) {
		if (errno != ENOENT)
			process->map_problem = reason_for(errno);
		return;
	}
	if (status.st_ino == open_inode || is_of_successor(process, &status))
		return;
	process->map_problem = distrust(process, &status);
	if (process->map_problem)
		return;
	scoped_fd fd = openat(process->directory->fd, name,
			      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	/* It may have been exchanged meanwhile. */
	process->map_problem =
		fd < 0 || fstat(fd, &status) ? reason_for(errno) : distrust(process, &status);
	if (process->map_problem)
		return;
	fd_release(&process->map_fd);
	process->map_fd = fd_take(&fd);
	bool had_entries = process->map.has_entries;

	jit_map_deinit(&process->map);
	process->map.was_rewritten = had_entries;
}

/* `status` is how the map was at `time`. */
static bool read_growth(struct jit_process *process, const struct stat *status, uint64_t time)
{
	struct jit_map *map = &process->map;
	uint64_t bytes_before = map->bytes_read;
	struct jit_growth growth = {
		.after = process->looked_at,
		.by = time,
		.modified =
			clock_convert(timespec_ns(status->st_mtim), CLOCK_REALTIME, process->clock),
	};
	bool ok = jit_map_read(map, process->map_fd, status,
			       (struct jit_sink){ jit_growth_add, &growth });

	growth.bytes = map->bytes_read - bytes_before;
	growth.is_rewrite = map->was_rewritten;
	process->waiting_bytes += growth.bytes;
	if (growth.bytes)
		process->active_at = time;
	if (ok && growth.lines.count && array_add(&process->growths, growth))
		return true;
	jit_growth_deinit(&growth);
	return ok && !growth.lines.count;
}

/* Leaves `status` alone if none is open. */
static bool read_open_map(struct jit_process *process, bool is_in_passing, struct stat *status)
{
	if (process->map_fd < 0 || fstat(process->map_fd, status) ||
	    is_of_successor(process, status))
		return true;
	uint64_t now = clock_ns(process->clock);

	if (!is_in_passing ||
	    process->waiting_bytes + minus((uint64_t)status->st_size, process->map.offset) <=
		    MOST_WAITING_BYTES)
		return read_growth(process, status, now);
	process->backlog = *status;
	process->backlog_at = now;
	return true;
}

static bool look_at_map(struct jit_process *process, bool is_in_passing)
{
	uint64_t now = clock_ns(process->clock);
	struct stat status = { 0 };
	int old_fd = process->map_fd;

	/* A file that was replaced or removed is still read to its end. */
	if (!read_open_map(process, is_in_passing, &status))
		return false;
	if (!process->backlog_at)
		find_map(process, status.st_ino);
	if (process->map_fd != old_fd && !read_open_map(process, is_in_passing, &status))
		return false;
	if (!process->backlog_at)
		process->looked_at = now;
	return true;
}

static uint64_t pause_after_look(const struct jit_process *process)
{
	const uint64_t part_of_quiet_time = 32;
	uint64_t pause = minus(process->looked_at, process->active_at) / part_of_quiet_time;

	return MAX(MIN(pause, process->map_fd < 0 ? LONGEST_PAUSE_WITHOUT_MAP : LONGEST_PAUSE),
		   SHORTEST_PAUSE);
}

uint64_t jit_process_watch(struct jit_process *process, bool is_urgent)
{
	if (!process->directory)
		return UINT64_MAX;
	/* The other thread is looking. */
	if (pthread_mutex_trylock(&process->lock))
		return SHORTEST_PAUSE;
	uint64_t left =
		minus(process->looked_at + pause_after_look(process), clock_ns(process->clock));

	if (process->backlog_at)
		left = LONGEST_PAUSE_WITHOUT_MAP;
	/* A little early, so that many processes share a wake-up. */
	else if (is_urgent || left <= pause_after_look(process) / 4)
		left = look_at_map(process, true) ? pause_after_look(process) : 0;
	pthread_mutex_unlock(&process->lock);
	return left;
}

static bool note_change(struct jit_process *process, const struct jit_function *function)
{
	return array_add(&process->changes, (struct jit_range){ function->start, function->size });
}

static bool add_growth(struct jit_process *process, const struct jit_growth *growth)
{
	array_each(line, &growth->lines)
		if (!note_change(process, line))
			return false;
	return !growth->lines.count || jit_history_add(&process->listed, growth);
}

static bool keep_unfinished(void *context, struct jit_function function)
{
	struct jit_process *process = context;
	char *name = strdup(function.name);

	if (!name)
		return false;
	free((char *)process->unfinished.name);
	process->unfinished = function;
	process->unfinished.name = name;
	return note_change(process, &function);
}

/* What was read in passing is used only if the map is still in order when it is first needed. */
static void vet_unused_map(struct jit_process *process)
{
	struct stat status;

	if (process->listed.line_count || !process->growths.count ||
	    fstat(process->map_fd, &status))
		return;
	if (!process->map_problem)
		process->map_problem = distrust(process, &status);
	if (!process->map_problem &&
	    (process->map.has_entries || process->map.offset == process->map.line.size))
		return;
	array_each(growth, &process->growths)
		jit_growth_deinit(growth);
	process->growths.count = 0;
	if (!process->map_problem)
		return;
	fd_release(&process->map_fd);
	jit_map_deinit(&process->map);
}

static bool read_map(struct jit_process *process, bool may_be_last)
{
	struct jit_map *map = &process->map;

	if (process->backlog_at) {
		if (!read_growth(process, &process->backlog, process->backlog_at))
			return false;
		process->looked_at = process->backlog_at;
		process->backlog_at = 0;
	}
	if (!look_at_map(process, false))
		return false;
	vet_unused_map(process);
	process->waiting_bytes = 0;
	process->is_holding_back = jit_map_is_cut_by_buffer(map);
	if (!may_be_last || process->map_fd < 0)
		return true;
	if (!jit_map_read_unfinished(map, (struct jit_sink){ keep_unfinished, process }))
		return false;
	if (map->offset && !map->has_entries)
		process->map_problem = "it has no line of the form START SIZE NAME, in hexadecimal";
	return true;
}

struct dump_reading {
	struct jit_process *process;
	struct jit_growth untimed;
};

static bool add_from_dump(void *context, struct jit_function function)
{
	struct dump_reading *reading = context;
	struct jit_process *process = reading->process;

	function.rank = ++process->dump_entries;
	return jit_table_add(&process->dumped, function) &&
	       (process->dump.timing == DUMP_CLOCK_USABLE
			? note_change(process, &function)
			: jit_growth_add(&reading->untimed, function));
}

static bool read_dump(struct jit_process *process, bool may_be_last)
{
	int fd = process->dump_fd;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || is_of_successor(process, &status) ||
	    ((uint64_t)status.st_size == process->dump_size && !may_be_last))
		return true;
	/* Once it is trusted, the process may still change its user. */
	pthread_mutex_lock(&process->lock);
	process->is_dump_foreign = !process->dump_size && is_foreign(process, &status);
	pthread_mutex_unlock(&process->lock);
	if (process->is_dump_foreign)
		return true;
	struct dump_reading reading = { process,
					{ .by = clock_ns(process->clock),
					  .bytes = minus(status.st_size, process->dump_size) } };

	process->dump_size = (uint64_t)status.st_size;
	bool ok = jit_dump_read(&process->dump, fd, process->dump_size,
				(struct jit_sink){ add_from_dump, &reading }) &&
		  add_growth(process, &reading.untimed);

	jit_growth_deinit(&reading.untimed);
	return ok;
}

bool jit_process_read(struct jit_process *process, bool may_be_last)
{
	pthread_mutex_lock(&process->lock);
	bool ok = !process->directory || read_map(process, may_be_last);
	__auto_type growths = process->growths;

	memset(&process->growths, 0, sizeof(process->growths));
	pthread_mutex_unlock(&process->lock);
	array_each(growth, &growths) {
		ok = ok && add_growth(process, growth);
		jit_growth_deinit(growth);
	}
	free(growths.items);
	return ok && read_dump(process, may_be_last);
}
