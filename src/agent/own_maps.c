/* This process's mappings, read without allocating. */
#include "agent/own_maps.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "agent/apart.h"
#include "agent/sandbox.h"
#include "agent/state.h"

struct scan {
	char *room;
	void (*on_entry)(void *context, const struct maps_entry *entry);
	void *context;
	bool is_done;
};

/* One that is replaced is not freed, since a handler may be reading it. */
static _Atomic(struct maps *) kept;

/* By bare system calls: the C library's would let the thread be cancelled here. */
static void read_file(void *context)
{
	struct scan *scan = context;
	long fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	char *room = scan->room;
	size_t size = 0;

	if (fd < 0)
		return;
	for (long got; (got = syscall(SYS_read, fd, room + size, OWN_MAPS_ROOM - size)) > 0;) {
		char *line = room, *end = room + size + got;

		for (char *next; (next = memchr(line, '\n', (size_t)(end - line)));
		     line = next + 1) {
			struct maps_entry entry;

			*next = '\0';
			if (maps_parse_line(line, &entry))
				scan->on_entry(scan->context, &entry);
		}
		size = (size_t)(end - line) % OWN_MAPS_ROOM;
		memmove(room, line, size);
	}
	syscall(SYS_close, fd);
	scan->is_done = true;
}

void own_maps_scan(char *room, void (*on_entry)(void *context, const struct maps_entry *entry),
		   void *context)
{
	struct scan scan = { room, on_entry, context, false };
	const struct maps *copy = kept;

	sandbox_glance_for_unseen_filter();
	if (may_call(CALLS_READ))
		apart_run(read_file, &scan);
	if (!scan.is_done && copy)
		array_each(entry, &copy->entries)
			on_entry(context, entry);
}

static void read_copy(void *copy)
{
	maps_read("", getpid(), copy);
}

void own_maps_keep(void)
{
	struct maps *copy = calloc(1, sizeof(*copy));

	if (!copy)
		return;
	apart_run(read_copy, copy);
	if (copy->entries.count) {
		kept = copy;
	} else {
		maps_deinit(copy);
		free(copy);
	}
}
