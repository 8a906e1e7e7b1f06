/* What the PMUs of arm64 call the generic events. */
#include "event/arm_events.h"

#include "base/text.h"
#include "event/generic.h"
#include "event/parser.h"

#define EVENT_TERM "event="

/* The first that a PMU has is taken. Apple's cores have only `cycles` and `instructions`. */
static const struct {
	const char *generic, *own;
} names[] = {
	{ "cycles", "cpu_cycles" },
	{ "cycles", "cycles" },
	{ "instructions", "inst_retired" },
	{ "instructions", "instructions" },
	{ "cache-references", "l1d_cache" },
	{ "cache-misses", "l1d_cache_refill" },
	{ "branches", "br_retired" },
	{ "branches", "pc_write_retired" },
	{ "branch-misses", "br_mis_pred" },
	{ "bus-cycles", "bus_cycles" },
	{ "stalled-cycles-frontend", "stall_frontend" },
	{ "stalled-cycles-backend", "stall_backend" },
	{ "L1-dcache-loads", "l1d_cache" },
	{ "L1-dcache-load-misses", "l1d_cache_refill" },
	{ "L1-icache-loads", "l1i_cache" },
	{ "L1-icache-load-misses", "l1i_cache_refill" },
	{ "LLC-loads", "ll_cache_rd" },
	{ "LLC-load-misses", "ll_cache_miss_rd" },
	{ "dTLB-loads", "l1d_tlb" },
	{ "dTLB-load-misses", "l1d_tlb_refill" },
	{ "iTLB-loads", "l1i_tlb" },
	{ "iTLB-load-misses", "l1i_tlb_refill" },
	{ "branch-loads", "br_pred" },
	{ "branch-load-misses", "br_mis_pred" },
};

bool arm_event_find(const struct perf_event_attr *generic, const struct pmu *pmu, uint64_t *config)
{
	const char *name = generic_event_name(generic);
	scoped_buffer storage = { 0 };

	/* Those are Intel's core types. */
	if (!name || starts_with(pmu->name, "cpu_"))
		return false;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *terms = same_string(names[i].generic, name)
					    ? pmu_read_alias(pmu, names[i].own, "", &storage)
					    : NULL;

		if (terms && starts_with(terms, EVENT_TERM))
			return parse_number(terms + strlen(EVENT_TERM), config);
	}
	return false;
}
