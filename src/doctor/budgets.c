/* Whether the limits on locked memory and descriptors leave room for a recording. */
#include "doctor/budgets.h"

#include <sys/resource.h>

#include "event/sampling.h"
#include "recorder/ring_plan.h"

enum {
	/* For files, pipes and the binaries being read. */
	SPARE_DESCRIPTORS = 32,
	/* On each CPU, one for the samples and one for mappings and forks. */
	DESCRIPTORS_PER_THREAD = 2,
	WANTED_THREADS = 64,
};

static size_t online_cpus(void)
{
	return (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

static struct rlimit limit_of(int resource)
{
	struct rlimit limit = { 0 };

	getrlimit(resource, &limit);
	return limit;
}

/* Only what exceeds kernel.perf_event_mlock_kb is charged to the limit. */
static const char *advise_locking(struct trials *trials, struct ring_needs needs)
{
	struct rlimit limit = limit_of(RLIMIT_MEMLOCK);
	uint64_t uncharged = needs.budget - limit.rlim_cur;

	needs.budget = UINT64_MAX;
	struct ring_plan plan = ring_plan_make(&needs);
	uint64_t wanted = ring_plan_bytes(&plan, &needs);

	if (wanted - uncharged <= limit.rlim_max)
		return trials_text(trials, "run `ulimit -l %lu`", (wanted - uncharged) / KIB);
	return trials_text(trials,
			   "have the hard limit raised for `ulimit -l %lu`, or run "
			   "`sudo sysctl kernel.perf_event_mlock_kb=%lu`",
			   (wanted - uncharged) / KIB, wanted / needs.cpus / KIB);
}

struct finding check_locked_memory(struct trials *trials)
{
	struct ring_needs needs = { .rate = DEFAULT_FREQUENCY,
				    .copies_stacks = true,
				    .budget = trials->allowance.ring_bytes,
				    .cpus = online_cpus(),
				    .page_size = (size_t)sysconf(_SC_PAGESIZE) };
	struct ring_plan plan = ring_plan_make(&needs);

	if (ring_plan_bytes(&plan, &needs) > needs.budget)
		return (struct finding){ HEALTH_MISSING, "too little for the smallest rings",
					 advise_locking(trials, needs) };
	const char *detail = trials_text(
		trials, "rings of %zu KiB a CPU; samples at %d Hz copy %zu KiB of stack",
		plan.sample_ring / KIB, DEFAULT_FREQUENCY, (plan.stack_copy + KIB / 2) / KIB);

	if (!plan.is_tight)
		return (struct finding){ HEALTH_GOOD, detail, NULL };
	return (struct finding){ HEALTH_LIMITED,
				 trials_text(trials, "%s, %s", detail,
					     plan.stack_copy < LARGEST_STACK_COPY
						     ? "so deeper stacks are cut"
						     : "but a busy machine may lose some"),
				 advise_locking(trials, needs) };
}

/* It is the hard limit that counts, as tacho raises its own soft one. */
struct finding check_descriptors(struct trials *trials)
{
	uint64_t limit = limit_of(RLIMIT_NOFILE).rlim_max;
	uint64_t per_thread = DESCRIPTORS_PER_THREAD * online_cpus();
	uint64_t threads = (limit - MIN(limit, SPARE_DESCRIPTORS)) / per_thread;
	const char *detail =
		trials_text(trials, "a hard limit of %lu, enough to attach to about %lu threads",
			    limit, threads);

	if (threads >= WANTED_THREADS)
		return (struct finding){ HEALTH_GOOD, detail, NULL };
	return (struct finding){ HEALTH_LIMITED, detail,
				 trials_text(trials,
					     "for %d threads, have the hard limit raised for "
					     "`ulimit -n %lu`",
					     WANTED_THREADS,
					     WANTED_THREADS * per_thread + SPARE_DESCRIPTORS) };
}
