/* The threads of a running process. */
#include "system/threads.h"

#include <dirent.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/scoped.h"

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

struct tacho_error *threads_of_process(const char *root, int pid, struct thread_ids *out)
{
	scoped_buffer path = { 0 };

	buffer_printf(&path, "%s/proc/%d/task", root, pid);
	if (list_ids(&path, out))
		return NULL;
	return error_advise(error_os(errno == ENOENT ? ESRCH : errno,
				     "cannot list the threads of process %d", pid),
			    "check its id with `ps`");
}

struct tacho_error *threads_of_machine(const char *root, struct thread_ids *out)
{
	struct thread_ids processes = { 0 };
	struct tacho_error *error = NULL;
	scoped_buffer path = { 0 };

	buffer_printf(&path, "%s/proc", root);
	if (!list_ids(&path, &processes))
		error = error_advise(error_os(errno, "cannot list the processes"),
				     "mount proc on /proc");
	for (size_t i = 0; !error && i < processes.count; i++) {
		error = threads_of_process(root, processes.items[i], out);
		if (error && tacho_error_errno(error) == ESRCH)
			tacho_error_free(take(error));
	}
	free(processes.items);
	return error;
}

static bool has_files(int tid)
{
	char path[32], target;

	snprintf(path, sizeof(path), "/proc/%d/root", tid);
	return readlink(path, &target, 1) >= 0 || errno != ENOENT;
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
