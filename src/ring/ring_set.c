/* The rings of a set of events. */
#include "ring/ring_set.h"

#include <sys/ioctl.h>

#include "base/map.h"
#include "base/scoped.h"

struct tacho_error *ring_set_add(struct ring_set *rings, int fd, struct tacho_place where,
				 size_t size, bool overwrites)
{
	if (!array_add(rings, (struct shared_ring){ .fd = fd, .where = where }))
		return error_no_memory();
	return ring_map(&rings->items[rings->count - 1].ring, fd, size, overwrites);
}

struct tacho_error *ring_share(int ring_fd, const struct event_set *set,
			       const struct descriptor *descriptor)
{
	if (ioctl(descriptor->fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) == 0)
		return NULL;
	return error_advise(error_os(errno, "%s cannot share a ring with the other events",
				     set->events.items[descriptor->event].name),
			    "sample it by itself");
}

struct tacho_error *ring_set_map(struct ring_set *rings, const struct event_set *set, size_t size,
				 bool overwrites)
{
	scoped(map_deinit) struct map fd_by_place = { 0 };

	array_each(group, &set->groups) {
		uint64_t key =
			(uint64_t)(group->where.cpu >= 0 ? group->where.cpu : -group->where.tid);

		for (size_t i = 0; i < group->count; i++) {
			const struct descriptor *descriptor = &group_descriptors(set, group)[i];
			int shared_fd = (int)map_get(&fd_by_place, key).number - 1;

			if (shared_fd < 0) {
				TRY(ring_set_add(rings, descriptor->fd, group->where, size,
						 overwrites));
				if (!map_put_number(&fd_by_place, key,
						    (uint64_t)descriptor->fd + 1))
					return error_no_memory();
			} else {
				TRY(ring_share(shared_fd, set, descriptor));
			}
		}
	}
	return NULL;
}

void ring_set_unmap(struct ring_set *rings)
{
	array_each(shared, rings)
		ring_unmap(&shared->ring);
	free(rings->items);
	*rings = (struct ring_set){ 0 };
}
