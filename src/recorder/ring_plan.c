/* Fits the rings and the stack copy to the sampling rate and the budget. */
#include "recorder/ring_plan.h"

#include "base/numbers.h"

#define SMALLEST_WANTED_RING (512 * KIB)
#define LARGEST_RING (16 * MIB)
#define LARGEST_TOTAL (512 * MIB)
#define SMALLEST_SIDEBAND_RING (16 * KIB)
#define LARGEST_SIDEBAND_RING (256 * KIB)
#define SMALLEST_STACK_COPY (8 * KIB)
/* A sample but for its stack: registers and kernel frames, generously. */
#define SAMPLE_OVERHEAD (512)

enum {
	/* How long a reader may be kept from running before samples are lost. */
	WANTED_SLACK_MS = 60,
	LEAST_SLACK_MS = 10,
	FEWEST_SAMPLES_IN_RING = 4,
	/* A stand-in for a rate that cannot be known. */
	EVENT_DRIVEN_RATE = 1000,
};

static size_t largest_fitting(size_t wanted, size_t smallest, uint64_t room)
{
	while (wanted > smallest && wanted > room)
		wanted /= 2;
	return wanted;
}

static size_t wanted_ring(const struct ring_needs *needs, size_t sample_size)
{
	uint64_t bytes =
		needs->rate ? needs->rate * sample_size * WANTED_SLACK_MS / 1000 : LARGEST_RING / 2;

	bytes = round_up_to_power_of_two(MAX(bytes, SMALLEST_WANTED_RING));
	return largest_fitting(MIN(bytes, LARGEST_RING), SMALLEST_WANTED_RING,
			       LARGEST_TOTAL / needs->cpus);
}

/* The kernel reserves the whole copy for every sample, however shallow its stack. */
static size_t affordable_copy(const struct ring_needs *needs, size_t ring)
{
	uint64_t samples = (needs->rate ?: EVENT_DRIVEN_RATE) * LEAST_SLACK_MS / 1000;
	size_t steady = minus(ring / MAX(samples, 1), SAMPLE_OVERHEAD);
	size_t possible = minus(ring / FEWEST_SAMPLES_IN_RING, SAMPLE_OVERHEAD);
	size_t copy = needs->stack_copy ?: MAX(steady, SMALLEST_STACK_COPY);

	return MIN(MIN(copy, possible), LARGEST_STACK_COPY) & ~(size_t)7;
}

struct ring_plan ring_plan_make(const struct ring_needs *needs)
{
	size_t page = needs->page_size, least_sideband = MAX(SMALLEST_SIDEBAND_RING, page);
	size_t full_copy = needs->copies_stacks ? needs->stack_copy ?: LARGEST_STACK_COPY : 0;
	size_t wanted = wanted_ring(needs, full_copy + SAMPLE_OVERHEAD);
	uint64_t room = minus(needs->budget / needs->cpus, 2 * page);
	struct ring_plan plan = { .sample_ring = needs->ring_size };

	if (!plan.sample_ring)
		plan.sample_ring = largest_fitting(wanted, MAX(2 * least_sideband, page),
						   minus(room, least_sideband));
	plan.sideband_ring = largest_fitting(MAX(LARGEST_SIDEBAND_RING, page), least_sideband,
					     minus(room, plan.sample_ring));
	plan.stack_copy = needs->copies_stacks ? affordable_copy(needs, plan.sample_ring) : 0;
	plan.is_tight = plan.sample_ring < wanted;
	plan.wakeup_bytes = plan.sample_ring / (plan.is_tight ? 8 : 4);
	return plan;
}

uint64_t ring_plan_bytes(const struct ring_plan *plan, const struct ring_needs *needs)
{
	return needs->cpus * (plan->sample_ring + plan->sideband_ring + 2 * needs->page_size);
}
