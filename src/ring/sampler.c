/* The library's sampler: events, their rings, and decoded records. */
#include <sys/ioctl.h>
#include <tacho/sampler.h>

#include "base/cursor.h"
#include "base/map.h"
#include "base/options.h"
#include "base/scoped.h"
#include "event/sampling.h"
#include "ring/decode.h"
#include "ring/poll_set.h"
#include "ring/ring_set.h"

_Static_assert(sizeof(struct tacho_sampler_options) == 72, "no padding");

#define DEFAULT_RING_SIZE (256 * KIB)

/* What an id stands for. */
struct origin {
	size_t event;
	struct tacho_place place;
	uint64_t last_count, last_gaps; /* at the last group read: its count, and its ring's gaps */
};

struct tacho_sampler {
	struct event_set set;
	struct ring_set rings;
	struct poll_set polled;
	struct origin *origins; /* by descriptor */
	struct map origin_by_id;
	bool overwrites;
	size_t turn; /* the ring being read */
	bool is_in_turn;
	struct tacho_record record;
	const struct event *sampled; /* the record's event, if it is a sample */
	uint64_t *periods;	     /* by event, for the members of the last group that was read */
	uint64_t reported_lost;
};

static struct tacho_error *import_options(const struct tacho_sampler_options *given,
					  struct tacho_sampler_options *options)
{
	TRY(options_import(options, sizeof(*options), given, "tacho_sampler_options"));
	TRY(options_check_flags(options->flags, TACHO_SAMPLER_OVERWRITE, "tacho_sampler_options"));
	if (options->frequency && options->period)
		return error_advise(
			error_new(EINVAL, "a sampler has both a frequency and a period"),
			"set one of them");
	options->ring_pages = options->ring_pages ?: MAX(DEFAULT_RING_SIZE / ring_page_size(), 1);
	TRY(ring_check_pages(options->ring_pages));
	options->fields |= (options->user_registers ? PERF_SAMPLE_REGS_USER : 0) |
			   (options->user_stack_bytes ? PERF_SAMPLE_STACK_USER : 0);
	uint64_t ring_size = options->ring_pages * ring_page_size();

	options->wakeup_bytes = MIN(options->wakeup_bytes ?: ring_size / 4, ring_size - 1);
	if (options->user_stack_bytes % 8 ||
	    options->user_stack_bytes > MIN(UINT16_MAX, ring_size / 2))
		return error_advise(error_new(EINVAL, "a sample cannot have %lu bytes of stack",
					      options->user_stack_bytes),
				    "give a multiple of 8, below 64 KiB and half the ring");
	return NULL;
}

static void ask_for_samples(struct event *event, const struct tacho_sampler_options *options)
{
	struct perf_event_attr *attr = &event->attr;

	sampling_prepare(event, options->frequency, options->period,
			 options->fields | PERF_SAMPLE_IDENTIFIER);
	attr->sample_regs_user = attr->sample_regs_user ?: options->user_registers;
	attr->sample_stack_user = attr->sample_stack_user ?: (uint32_t)options->user_stack_bytes;
	attr->wakeup_watermark = (uint32_t)options->wakeup_bytes;
	attr->write_backward = options->flags & TACHO_SAMPLER_OVERWRITE;
}

static struct tacho_error *arrange_group_reads(struct tacho_events *events,
					       const struct target *target)
{
	TRY(sampling_arrange_groups(events));
	array_each(event, events)
		if (event->reads_group && target->inherits)
			return error_advise(
				error_new(EINVAL,
					  "%s cannot read its group in threads that inherit it",
					  event->name),
				"drop :S or TACHO_TARGET_INHERIT");
	return NULL;
}

static struct tacho_error *index_descriptors(struct tacho_sampler *sampler)
{
	const struct event_set *set = &sampler->set;

	sampler->origins = calloc(set->descriptors.count, sizeof(*sampler->origins));
	sampler->periods = calloc(set->events.count, sizeof(*sampler->periods));
	if (!sampler->origins || !sampler->periods)
		return error_no_memory();
	array_each(group, &set->groups) {
		TRY(poll_set_add(&sampler->polled, group_descriptors(set, group)->fd));
		for (size_t i = group->first; i < group->first + group->count; i++) {
			sampler->origins[i] = (struct origin){ set->descriptors.items[i].event,
							       group->where, 0, 0 };
			if (!map_put(&sampler->origin_by_id, set->descriptors.items[i].id,
				     &sampler->origins[i]))
				return error_no_memory();
		}
	}
	return NULL;
}

static struct tacho_error *open_sampler(struct tacho_sampler *sampler,
					const struct tacho_events *events,
					const struct tacho_target *given_target,
					const struct tacho_sampler_options *given_options)
{
	scoped(target_deinit) struct target target = { .cgroup_fd = -1 };
	struct tacho_sampler_options options;

	TRY(import_options(given_options, &options));
	TRY(target_resolve("", given_target, &target));
	target_make_mappable(&target);
	TRY(events_copy(events, &sampler->set.events));
	array_each(event, &sampler->set.events)
		ask_for_samples(event, &options);
	TRY(arrange_group_reads(&sampler->set.events, &target));
	TRY(event_set_open(&sampler->set, &target, false));
	sampler->overwrites = options.flags & TACHO_SAMPLER_OVERWRITE;
	TRY(ring_set_map(&sampler->rings, &sampler->set, options.ring_pages * ring_page_size(),
			 sampler->overwrites));
	return index_descriptors(sampler);
}

struct tacho_error *tacho_sampler_open(const struct tacho_events *events,
				       const struct tacho_target *target,
				       const struct tacho_sampler_options *options,
				       struct tacho_sampler **out)
{
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return error_no_memory();
	struct tacho_error *error = open_sampler(*out, events, target, options);

	if (error)
		tacho_sampler_close(take(*out));
	return error;
}

void tacho_sampler_close(struct tacho_sampler *sampler)
{
	if (!sampler)
		return;
	ring_set_unmap(&sampler->rings);
	event_set_deinit(&sampler->set);
	map_deinit(&sampler->origin_by_id);
	poll_set_deinit(&sampler->polled);
	free(sampler->origins);
	free(sampler->periods);
	free(sampler);
}

const struct tacho_events *tacho_sampler_events(const struct tacho_sampler *sampler)
{
	return &sampler->set.events;
}

/* For a caller that stopped reading halfway, and so left a ring paused. */
static void resume_overwriting(struct tacho_sampler *sampler)
{
	if (!sampler->overwrites || !sampler->is_in_turn)
		return;
	struct shared_ring *shared = &sampler->rings.items[sampler->turn];

	shared->ring.gaps += shared->ring.unread_count != 0;
	ioctl(shared->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0);
	sampler->is_in_turn = false;
	sampler->turn = 0;
}

struct tacho_error *tacho_sampler_enable(struct tacho_sampler *sampler)
{
	resume_overwriting(sampler);
	return event_set_enable(&sampler->set, true);
}

struct tacho_error *tacho_sampler_disable(struct tacho_sampler *sampler)
{
	return event_set_enable(&sampler->set, false);
}

struct tacho_error *tacho_sampler_wait(struct tacho_sampler *sampler, int timeout_ms)
{
	resume_overwriting(sampler);
	return poll_set_wait(&sampler->polled, timeout_ms);
}

bool tacho_sampler_has_ended(const struct tacho_sampler *sampler)
{
	return !sampler->polled.live;
}

static void note_group_read(struct tacho_sampler *sampler, const struct event *leader)
{
	struct cursor values =
		cursor_over(sampler->record.sample.read.data, sampler->record.sample.read.size);
	uint64_t gaps = sampler->rings.items[sampler->turn].ring.gaps;

	memset(&sampler->periods[leader->leader], 0,
	       events_group_size(&sampler->set.events, leader->leader) * sizeof(*sampler->periods));
	for (cursor_u64(&values); cursor_has_more(&values);) {
		uint64_t count = cursor_u64(&values);
		struct origin *origin =
			map_get(&sampler->origin_by_id, cursor_u64(&values)).pointer;

		if (leader->attr.read_format & READ_FORMAT_LOST)
			cursor_u64(&values);
		if (!origin)
			continue;
		/* After a gap, the difference is mostly of samples that are gone. */
		if (origin->last_gaps == gaps)
			sampler->periods[origin->event] = count - origin->last_count;
		else if (origin->event == leader->leader)
			sampler->periods[origin->event] = sampler->record.sample.period;
		origin->last_count = count;
		origin->last_gaps = gaps;
	}
}

static struct tacho_error *decode(struct tacho_sampler *sampler,
				  const struct perf_event_header *header)
{
	const struct event *event = sampler->set.events.items;

	if (sampler->set.events.count > 1) {
		const struct origin *origin =
			map_get(&sampler->origin_by_id, record_peek_id(header, &event->attr))
				.pointer;

		event += origin ? origin->event : 0;
	}
	if (!record_decode(header, &event->attr, &sampler->record))
		return error_new(EBADMSG,
				 "the kernel wrote a record of type %u that cannot be decoded",
				 header->type);
	if (header->type == PERF_RECORD_SAMPLE) {
		sampler->sampled = event;
		if (event->attr.read_format & PERF_FORMAT_GROUP)
			note_group_read(sampler, event);
	} else if (header->type == PERF_RECORD_LOST) {
		sampler->reported_lost += sampler->record.lost.count;
		sampler->rings.items[sampler->turn].ring.gaps++;
	}
	return NULL;
}

/* The ring's next record; NULL when its turn is over. */
static const struct perf_event_header *next_in_turn(struct tacho_sampler *sampler,
						    struct shared_ring *shared)
{
	struct ring *ring = &shared->ring;
	bool is_starting = !sampler->is_in_turn;

	if (!sampler->overwrites) {
		ring_release(ring);
		if (is_starting)
			ring_begin(ring);
		return ring_next(ring);
	}
	if (is_starting) {
		ioctl(shared->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1);
		ring_begin_backward(ring);
	}
	const struct perf_event_header *header = ring_next_backward(ring);

	if (!header)
		ioctl(shared->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0);
	return header;
}

struct tacho_error *tacho_sampler_next(struct tacho_sampler *sampler,
				       const struct tacho_record **out)
{
	*out = NULL;
	sampler->sampled = NULL;
	for (; sampler->turn < sampler->rings.count; sampler->turn++) {
		const struct perf_event_header *header =
			next_in_turn(sampler, &sampler->rings.items[sampler->turn]);

		sampler->is_in_turn = header;
		if (header) {
			TRY(decode(sampler, header));
			*out = &sampler->record;
			return NULL;
		}
	}
	sampler->turn = 0;
	return NULL;
}

bool tacho_sampler_origin(const struct tacho_sampler *sampler, uint64_t id, size_t *event,
			  struct tacho_place *place)
{
	const struct origin *origin = map_get(&sampler->origin_by_id, id).pointer;

	if (origin && event)
		*event = origin->event;
	if (origin && place)
		*place = origin->place;
	return origin;
}

uint64_t tacho_sampler_period(const struct tacho_sampler *sampler, size_t event)
{
	const struct tacho_events *events = &sampler->set.events;
	const struct event *sampled = sampler->sampled;

	if (!sampled || event >= events->count)
		return 0;
	if (sampled->attr.read_format & PERF_FORMAT_GROUP)
		return events->items[event].leader == sampled->leader ? sampler->periods[event] : 0;
	return &events->items[event] == sampled ? sampler->record.sample.period : 0;
}

uint64_t tacho_sampler_lost(const struct tacho_sampler *sampler)
{
	uint64_t counted = event_set_lost(&sampler->set);

	return MAX(counted, sampler->reported_lost);
}
