/* Waiting on events' descriptors. */
#include "ring/poll_set.h"

struct tacho_error *poll_set_add(struct poll_set *set, int fd)
{
	if (!array_add(&set->fds, (struct pollfd){ .fd = fd, .events = POLLIN }))
		return error_no_memory();
	set->live++;
	return NULL;
}

struct tacho_error *poll_set_wait(struct poll_set *set, int timeout_ms)
{
	if (!set->live)
		return NULL;
	if (poll(set->fds.items, set->fds.count, timeout_ms) < 0)
		return errno == EINTR ? NULL : error_os(errno, "cannot wait for records");
	/* A descriptor whose threads are gone stays hung up, and would end every wait. */
	array_each(polled, &set->fds) {
		if (polled->revents & (POLLHUP | POLLERR | POLLNVAL)) {
			polled->fd = -1;
			set->live--;
		}
	}
	return NULL;
}

void poll_set_deinit(struct poll_set *set)
{
	free(set->fds.items);
}
