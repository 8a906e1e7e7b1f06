/* Asking `tacho broker` for what this process may not open itself. Each call is one connection. */
#pragma once

#include "event/event.h"

/*
 * Opens the event, as signalled_prepare() has set it up, on a thread of this process, and maps its
 * ring of signalled_ring_size() bytes, writable. `cpu` is -1 for all. A tracepoint or a probe goes
 * by its name alone. EACCES means that only user mode would be granted; an event that the machine
 * lacks gives the kernel's error.
 * A broker that cannot be reached gives ECONNREFUSED or ETIMEDOUT, and the user's limit EDQUOT.
 *
 * From a broker without --allow-kernel, a sample has the event's id in the place of its address.
 */
struct tacho_error *broker_open_event(const char *socket_path, const struct event *event, int tid,
				      int cpu, int *fd, struct perf_event_mmap_page **ring);
/* A descriptor from which to read the text of /proc/kallsyms. */
struct tacho_error *broker_open_kernel_symbols(const char *socket_path, int *fd);
