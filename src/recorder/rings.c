/* The rings of a recording. */
#include "recorder/rings.h"

#include "base/scoped.h"
#include "event/open.h"
#include "ring/sideband.h"

static void close_set(struct ring_set *rings)
{
	array_each(ring, rings)
		close(ring->fd);
	ring_set_unmap(rings);
}

void rings_close(struct rings *rings)
{
	close_set(&rings->samples);
	close_set(&rings->sideband);
}

static struct tacho_error *open_set(struct ring_set *rings, const struct cpus *cpus,
				    struct event *owner, size_t size, size_t wakeup_bytes)
{
	owner->attr.wakeup_watermark = (uint32_t)wakeup_bytes;
	for (int cpu = -1, fd; (cpu = cpus_next(cpus, cpu)) >= 0;) {
		TRY(event_open(owner, NULL, (struct event_place){ 0, cpu, -1, -1 }, &fd));
		size_t before = rings->count;
		struct tacho_error *error =
			ring_set_add(rings, fd, (struct tacho_place){ -1, cpu }, size, false);

		if (rings->count == before)
			close(fd);
		TRY(error);
	}
	return NULL;
}

/* The budget is shared with this user's other processes, so only trying tells what is left. */
struct tacho_error *rings_open(struct rings *rings, struct ring_needs needs,
			       const struct cpus *sampled, const struct cpus *watched,
			       clockid_t clock)
{
	scoped(events_deinit) struct tacho_events owner = { 0 };
	const struct ring_plan *plan = &rings->plan;

	TRY(sideband_add_carrier(&owner));
	sideband_prepare(&owner.items->attr, 0);
	owner.items->attr.disabled = 1;
	owner.items->attr.clockid = clock;
	for (rings->plan = ring_plan_make(&needs);; rings_close(rings)) {
		struct tacho_error *error =
			open_set(&rings->samples, sampled, owner.items, plan->sample_ring,
				 plan->wakeup_bytes)
				?: open_set(&rings->sideband, watched, owner.items,
					    plan->sideband_ring, 1);
		uint64_t refused = ring_plan_bytes(plan, &needs);

		if (!error ||
		    (tacho_error_errno(error) != EPERM && tacho_error_errno(error) != ENOMEM))
			return error;
		needs.budget = refused - 1;
		rings->plan = ring_plan_make(&needs);
		if (ring_plan_bytes(plan, &needs) >= refused)
			return error;
		tacho_error_free(error);
	}
}

struct tacho_error *rings_connect(const struct ring_set *rings, const struct event_set *set,
				  int cpu)
{
	array_each(group, &set->groups) {
		size_t below = count_up_to(rings->items, rings->count, where.cpu, group->where.cpu);

		if (!below || rings->items[below - 1].where.cpu != group->where.cpu)
			return error_advise(
				error_new(ENODEV, "CPU %d came online just now", group->where.cpu),
				"try again");
		for (size_t i = 0; i < group->count && (cpu < 0 || cpu == group->where.cpu); i++)
			TRY(ring_share(rings->items[below - 1].fd, set,
				       &group_descriptors(set, group)[i]));
	}
	return NULL;
}
