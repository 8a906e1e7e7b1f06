/* The kernel's side of a recording. */
#include "recorder/capture.h"

#include <sys/ioctl.h>

#include "base/scoped.h"
#include "event/open.h"
#include "recorder/attrs.h"
#include "ring/decode.h"
#include "system/cpus.h"

static void close_cpus(struct capture *capture)
{
	array_each(cpu, &capture->cpus) {
		ring_unmap(&cpu->samples);
		ring_unmap(&cpu->sideband);
		array_each(fd, &cpu->fds)
			fd_release(fd);
		free(cpu->fds.items);
		fd_release(&cpu->sideband_fd);
	}
	capture->cpus.count = 0;
}

void capture_close(struct capture *capture)
{
	close_cpus(capture);
	free(capture->cpus.items);
	map_deinit(&capture->event_by_id);
	*capture = (struct capture){ 0 };
}

static struct tacho_error *open_cpu(struct capture *capture, int number, int pid)
{
	struct event_place place = { pid, number, -1 };

	if (!array_add(&capture->cpus, (struct cpu_capture){ .cpu = number, .sideband_fd = -1 }))
		return error_no_memory();
	struct cpu_capture *cpu = &capture->cpus.items[capture->cpus.count - 1];

	array_each(event, capture->events) {
		if (!array_add(&cpu->fds, -1))
			return error_no_memory();
		TRY(event_open(event, place, &cpu->fds.items[cpu->fds.count - 1]));
	}
	return event_open(&capture->sideband_event, place, &cpu->sideband_fd);
}

static struct tacho_error *map_rings(struct capture *capture)
{
	array_each(cpu, &capture->cpus) {
		TRY(ring_map(&cpu->samples, cpu->fds.items[0], capture->plan.sample_ring));
		TRY(ring_map(&cpu->sideband, cpu->sideband_fd, capture->plan.sideband_ring));
	}
	return NULL;
}

static uint64_t id_of(int fd)
{
	uint64_t id = 0;

	ioctl(fd, PERF_EVENT_IOC_ID, &id);
	return id;
}

static struct tacho_error *share_rings(struct capture *capture)
{
	array_each(cpu, &capture->cpus) {
		for (size_t i = 0; i < cpu->fds.count; i++) {
			struct event *event = &capture->events->items[i];

			if (i &&
			    ioctl(cpu->fds.items[i], PERF_EVENT_IOC_SET_OUTPUT, cpu->fds.items[0]))
				return error_advise(
					error_os(errno,
						 "%s cannot share a ring with the other events",
						 event->name),
					"record it by itself");
			if (!map_put(&capture->event_by_id, id_of(cpu->fds.items[i]), event))
				return error_no_memory();
		}
	}
	return NULL;
}

/* The budget is shared with this user's other processes, so only trying tells what is left. */
static struct tacho_error *open_within_budget(struct capture *capture, struct ring_needs *needs,
					      const struct cpus *online, int pid)
{
	for (capture->plan = ring_plan_make(needs);;) {
		attrs_apply_plan(capture->events, &capture->plan);
		for (int cpu = -1; (cpu = cpus_next(online, cpu)) >= 0;)
			TRY(open_cpu(capture, cpu, pid));
		struct tacho_error *error = map_rings(capture);
		uint64_t refused = ring_plan_bytes(&capture->plan, needs);

		if (!error)
			return share_rings(capture);
		needs->budget = refused - 1;
		capture->plan = ring_plan_make(needs);
		if ((tacho_error_errno(error) != EPERM && tacho_error_errno(error) != ENOMEM) ||
		    ring_plan_bytes(&capture->plan, needs) >= refused)
			return error;
		tacho_error_free(error);
		close_cpus(capture);
	}
}

static void mention_reductions(const struct capture *capture, const struct record_options *options)
{
	const struct ring_plan *plan = &capture->plan;
	const char *remedy =
		options->ring_size || !plan->is_tight ? "raise -m" : "raise `ulimit -l`";

	if (plan->stack_copy && plan->stack_copy < (options->stack_copy ?: LARGEST_STACK_COPY))
		notice(options->notices,
		       "rings are %zu KiB, so stacks are copied up to %zu KiB; for more, %s or "
		       "lower the rate",
		       plan->sample_ring / KIB, (plan->stack_copy + KIB / 2) / KIB, remedy);
	else if (plan->is_tight && !options->ring_size)
		notice(options->notices, "rings are reduced to %zu KiB; if samples are lost, %s",
		       plan->sample_ring / KIB, remedy);
}

struct tacho_error *capture_open(struct capture *capture, const struct record_options *options,
				 int pid)
{
	struct allowance allowance = allowance_read("");
	struct cpus online;

	*capture = (struct capture){ .events = options->events,
				     .sideband_event = attrs_sideband_event() };
	TRY(cpus_read("", "online", &online));
	if (!cpus_count(&online))
		return error_advise(error_new(ENODEV, "/sys lists no online CPU"),
				    "mount the kernel's own sysfs on /sys");
	TRY(attrs_choose(options, &allowance,
			 (struct event_place){ pid, cpus_next(&online, -1), -1 }));
	struct ring_needs needs = {
		.rate = attrs_sample_rate(options->events),
		.copies_stacks = options->stacks == STACKS_UNWOUND,
		.stack_copy = options->stack_copy,
		.ring_size = options->ring_size,
		.budget = allowance.ring_bytes,
		.cpus = cpus_count(&online),
		.page_size = (size_t)sysconf(_SC_PAGESIZE),
	};

	capture->is_event_driven = !needs.rate;
	TRY(open_within_budget(capture, &needs, &online, pid));
	mention_reductions(capture, options);
	return NULL;
}

void capture_stop(struct capture *capture)
{
	array_each(cpu, &capture->cpus)
		array_each(fd, &cpu->fds)
			ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
	array_each(cpu, &capture->cpus)
		ioctl(cpu->sideband_fd, PERF_EVENT_IOC_DISABLE, 0);
}

struct tacho_error *capture_describe(const struct capture *capture, struct description *description)
{
	for (size_t i = 0; i < capture->events->count; i++) {
		const struct event *event = &capture->events->items[i];
		struct described_event described = {
			.name = event->name,
			.attr = attrs_as_stored(&event->attr,
						i ? NULL : &capture->sideband_event.attr)
		};

		if (!array_add(&description->events, described))
			return error_no_memory();
		array_each(cpu, &capture->cpus)
			if (!array_add(&description->events.items[i].ids, id_of(cpu->fds.items[i])))
				return error_no_memory();
	}
	return NULL;
}

const struct perf_event_attr *capture_attr_of(const struct capture *capture,
					      const struct perf_event_header *record)
{
	const struct event *first = capture->events->items, *event = NULL;

	if (capture->events->count > 1)
		event = map_get(&capture->event_by_id, record_peek_id(record, &first->attr))
				.pointer;
	return event ? &event->attr : &first->attr;
}

static uint64_t lost_by(int fd, const struct event *event)
{
	uint64_t count_and_lost[2];

	if (!(event->attr.read_format & READ_FORMAT_LOST) ||
	    read(fd, count_and_lost, sizeof(count_and_lost)) != sizeof(count_and_lost))
		return 0;
	return count_and_lost[1];
}

uint64_t capture_samples_lost(const struct capture *capture)
{
	uint64_t lost = 0;

	array_each(cpu, &capture->cpus)
		for (size_t i = 0; i < cpu->fds.count; i++)
			lost += lost_by(cpu->fds.items[i], &capture->events->items[i]);
	return lost;
}

uint64_t capture_sideband_lost(const struct capture *capture)
{
	uint64_t lost = 0;

	array_each(cpu, &capture->cpus)
		lost += lost_by(cpu->sideband_fd, &capture->sideband_event);
	return lost;
}
