/* Finds the files in which a process names its generated code, and vets them. */
#include "symbol/jit_process.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "system/sysfile.h"
#include "system/threads.h"

/* Files are stamped by a clock that moves only with the kernel's tick. */
#define FILE_TIME_LAG (20 * MILLISECOND)

#define FOREIGN "it belongs neither to the process's user nor to root"

/* A rank puts a child above its parent, then a dump above a map, then later above earlier. */
enum {
	RANK_DUMP_BIT = 40,
	RANK_GENERATION_SHIFT
};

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
	enum {
		FIELDS_AFTER_NAME = 20
	};
	scoped_buffer text = { 0 };
	const char *at = strrchr(sysfile_text(&text, "", "/proc/%u/stat", pid) ?: "", ')');

	for (int field = 0; at && field < FIELDS_AFTER_NAME; field++)
		at = strchr(at + 1, ' ');
	if (!at)
		return otherwise;
	uint64_t since_boot = strtoull(at, NULL, 10) * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));

	return minus(clock_ns(clock), minus(clock_ns(CLOCK_BOOTTIME), since_boot));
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
		.generation = parent ? parent->generation + 1 : 0,
		.is_nested = parent && parent->is_nested,
		.clock = origin->clock,
		.started = origin->born ?: start_time(origin->pid, origin->clock, origin->seen),
		.parent = parent,
		.dump_fd = -1,
		.user = geteuid(),
		.map_fd = -1,
	};
	process->dump = (struct jit_dump){ .clock = origin->clock,
					   .started = process->started,
					   .known = &process->functions };
	/* Without its inner pid, there is no name to look for. */
	if (read_ids(process) && (process->inner_pid || !process->is_nested))
		process->directory = share_directory(directories, open_tmp(process));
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
	jit_table_deinit(&process->functions);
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
	/* A child that is attached to shows its parent's dump too, which has gone its own way. */
	if (process->dump_fd >= 0 ||
	    (process->inner_pid && process->inner_pid != jit_dump_pid(mmap->path)))
		return;
	int pid = thread_still_running((int)process->pid);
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

static bool add_ranked(struct jit_process *process, struct jit_function function, uint64_t rank)
{
	function.rank = (uint64_t)process->generation << RANK_GENERATION_SHIFT | rank;
	return jit_table_add(&process->functions, function) &&
	       array_add(&process->changes, (struct jit_range){ function.start, function.size });
}

static bool add_from_map(void *context, struct jit_function function)
{
	struct jit_process *process = context;

	return add_ranked(process, function, ++process->entries_read);
}

static bool add_from_dump(void *context, struct jit_function function)
{
	struct jit_process *process = context;

	return add_ranked(process, function, BIT(RANK_DUMP_BIT) | ++process->entries_read);
}

/* Its name may be cut short, so it yields to every whole line. */
static bool add_unfinished(void *context, struct jit_function function)
{
	return add_ranked(context, function, 0);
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
	if (status.st_ino == open_inode || is_of_successor(process, &status) ||
	    (process->map_problem = distrust(process, &status)))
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
	jit_map_deinit(&process->map);
}

/* Leaves `status` alone if none is open. */
static bool read_open_map(struct jit_process *process, struct stat *status)
{
	return process->map_fd < 0 || fstat(process->map_fd, status) ||
	       is_of_successor(process, status) ||
	       jit_map_read(&process->map, process->map_fd, status,
			    (struct jit_sink){ add_from_map, process });
}

static bool read_map(struct jit_process *process, bool may_be_last)
{
	struct jit_map *map = &process->map;
	struct stat status = { 0 };
	int old_fd = process->map_fd;

	/* A file that was replaced or removed is still read to its end. */
	if (!read_open_map(process, &status))
		return false;
	find_map(process, status.st_ino);
	if (process->map_fd != old_fd && !read_open_map(process, &status))
		return false;
	if (!may_be_last || process->map_fd < 0)
		return true;
	if (!jit_map_read_unfinished(map, (struct jit_sink){ add_unfinished, process }))
		return false;
	if (map->offset && !map->has_entries)
		process->map_problem = "it has no line of the form START SIZE NAME, in hexadecimal";
	return true;
}

static bool read_dump(struct jit_process *process, bool may_be_last)
{
	int fd = process->dump_fd;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || is_of_successor(process, &status) ||
	    ((uint64_t)status.st_size == process->dump_size && !may_be_last))
		return true;
	/* Once it is trusted, the process may still change its user. */
	process->is_dump_foreign = !process->dump_size && is_foreign(process, &status);
	if (process->is_dump_foreign)
		return true;
	process->dump_size = (uint64_t)status.st_size;
	return jit_dump_read(&process->dump, fd, process->dump_size,
			     (struct jit_sink){ add_from_dump, process });
}

bool jit_process_read(struct jit_process *process, bool may_be_last)
{
	return read_dump(process, may_be_last) &&
	       (!process->directory || read_map(process, may_be_last));
}
