/* The threads of a running process. */
#include "system/threads.h"

#include <dirent.h>

#include "base/buffer.h"

struct tacho_error *threads_of_process(const char *root, int pid, struct thread_ids *out)
{
	scoped_buffer path = { 0 };
	bool ok = true;

	buffer_printf(&path, "%s/proc/%d/task", root, pid);
	DIR *directory = opendir(buffer_string(&path));

	if (!directory)
		return error_advise(error_os(errno == ENOENT ? ESRCH : errno,
					     "cannot list the threads of process %d", pid),
				    "check its id with `ps`");
	for (struct dirent *entry; ok && (entry = readdir(directory));) {
		int tid = (int)strtol(entry->d_name, NULL, 10);

		ok = tid <= 0 || array_add(out, tid);
	}
	closedir(directory);
	return ok ? NULL : error_no_memory();
}
