/* This process's mappings, read without allocating. */
#include "agent/own_maps.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* By bare system calls: the C library's would let the thread be cancelled here. */
void own_maps_scan(char *room, void (*on_entry)(void *context, const struct maps_entry *entry),
		   void *context)
{
	long fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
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
				on_entry(context, &entry);
		}
		size = (size_t)(end - line) % OWN_MAPS_ROOM;
		memmove(room, line, size);
	}
	syscall(SYS_close, fd);
}
