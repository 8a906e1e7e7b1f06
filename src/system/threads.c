/* The threads of a running process. */
#include "system/threads.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/map.h"
#include "base/scoped.h"
#include "system/sysfile.h"

/* Appends the directory's entries that are numbers. False, with errno, if it cannot. */
static bool list_ids(struct buffer *path, struct thread_ids *out)
{
	DIR *directory = opendir(buffer_string(path));
	bool ok = true;

	if (!directory)
		return false;
	for (struct dirent *entry; ok && (entry = readdir(directory));) {
		int id = (int)strtol(entry->d_name, NULL, 10);

		ok = id <= 0 || array_add(out, id);
	}
	closedir(directory);
	return ok;
}

/* The kernel may cut the listing short when a thread ends, but the links count them all. */
static bool list_all_threads(struct buffer *path, struct thread_ids *out)
{
	size_t before = out->count;
	struct stat status;

	for (int tries = 4; list_ids(path, out); out->count = before)
		if (!--tries || stat(buffer_string(path), &status) ||
		    out->count - before + 2 >= status.st_nlink)
			return true;
	return false;
}

struct tacho_error *threads_of_process(const char *root, int pid, struct thread_ids *out)
{
	scoped_buffer path = { 0 };

	buffer_printf(&path, "%s/proc/%d/task", root, pid);
	if (list_all_threads(&path, out))
		return NULL;
	return error_advise(error_os(errno == ENOENT ? ESRCH : errno,
				     "cannot list the threads of process %d", pid),
			    "check its id with `ps`");
}

struct tacho_error *threads_of_survivors(const char *root, const struct thread_ids *processes,
					 struct thread_ids *out)
{
	array_each(pid, processes) {
		struct tacho_error *error = threads_of_process(root, *pid, out);

		if (error && tacho_error_errno(error) != ESRCH)
			return error;
		tacho_error_free(error);
	}
	return NULL;
}

struct tacho_error *processes_of_machine(const char *root, struct thread_ids *out)
{
	scoped_buffer path = { 0 };

	buffer_printf(&path, "%s/proc", root);
	if (list_ids(&path, out))
		return NULL;
	return error_advise(error_os(errno, "cannot list the processes"), "mount proc on /proc");
}

struct tacho_error *threads_of_machine(const char *root, struct thread_ids *out)
{
	struct thread_ids processes = { 0 };
	struct tacho_error *error = processes_of_machine(root, &processes)
					    ?: threads_of_survivors(root, &processes, out);

	free(processes.items);
	return error;
}

/* 0 if we may see the thread's files, ENOENT if it has none left, EACCES if it is not ours. */
static int obstacle_to_files(int tid)
{
	char path[32], target;

	snprintf(path, sizeof(path), "/proc/%d/root", tid);
	return readlink(path, &target, 1) < 0 ? errno : 0;
}

static bool has_files(int tid)
{
	return obstacle_to_files(tid) != ENOENT;
}

struct tacho_error *processes_of_user(uid_t user, struct thread_ids *out)
{
	size_t kept = out->count = 0;

	TRY(processes_of_machine("", out));
	array_each(pid, out) {
		struct stat status;
		char path[32];

		snprintf(path, sizeof(path), "/proc/%d", *pid);
		if (stat(path, &status) == 0 && status.st_uid == user && *pid != getpid() &&
		    !obstacle_to_files(thread_still_running(*pid)))
			out->items[kept++] = *pid;
	}
	out->count = kept;
	return NULL;
}

/* 0 if it has ended. */
static int parent_of(int pid, struct buffer *storage)
{
	const char *stat = sysfile_text(storage, "", "/proc/%d/stat", pid);
	const char *name_end = stat ? strrchr(stat, ')') : NULL;

	return name_end && strlen(name_end) > strlen(") S ")
		       ? (int)strtol(name_end + strlen(") S "), NULL, 10)
		       : 0;
}

struct family {
	struct map parents, founders; /* by pid */
};

static void family_deinit(struct family *family)
{
	map_deinit(&family->parents);
	map_deinit(&family->founders);
}

static bool descends_from_founder(const struct family *family, uint64_t pid)
{
	/* Pids that were reused while /proc was read could make a circle. */
	for (size_t steps = 0; pid && pid != (uint64_t)getpid() && steps < family->parents.count;
	     steps++) {
		pid = map_get(&family->parents, pid).number;
		if (map_get(&family->founders, pid).number)
			return true;
	}
	return false;
}

struct tacho_error *processes_add_descendants(struct thread_ids *out, size_t *barred)
{
	scoped(thread_ids_deinit) struct thread_ids all = { 0 };
	scoped(family_deinit) struct family family = { 0 };
	scoped_buffer storage = { 0 };
	bool has_memory = true;

	TRY(processes_of_machine("", &all));
	array_each(pid, out)
		has_memory &= map_put_number(&family.founders, (uint64_t)*pid, 1);
	array_each(pid, &all) {
		int parent = parent_of(*pid, &storage);

		has_memory &= !parent ||
			      map_put_number(&family.parents, (uint64_t)*pid, (uint64_t)parent);
	}
	*barred = 0;
	array_each(pid, &all) {
		if (map_get(&family.founders, (uint64_t)*pid).number ||
		    !descends_from_founder(&family, (uint64_t)*pid))
			continue;
		int obstacle = obstacle_to_files(thread_still_running(*pid));

		*barred += obstacle == EACCES;
		has_memory &= obstacle || array_add(out, *pid);
	}
	return has_memory && !storage.failed ? NULL : error_no_memory();
}

struct thread_status thread_status_read(int tid)
{
	scoped_buffer storage = { 0 };
	const char *status = sysfile_text(&storage, "", "/proc/%d/status", tid);
	const char *pid = sysfile_field(status, "Tgid"), *state = sysfile_field(status, "State");

	return pid && state ? (struct thread_status){ (int)strtol(pid, NULL, 10), *state }
			    : (struct thread_status){ 0 };
}

int thread_still_running(int pid)
{
	struct thread_ids threads = { 0 };
	int found = pid;

	if (has_files(pid))
		return pid;
	tacho_error_free(threads_of_process("", pid, &threads));
	for (size_t i = 0; i < threads.count && found == pid; i++)
		if (has_files(threads.items[i]))
			found = threads.items[i];
	free(threads.items);
	return found;
}
