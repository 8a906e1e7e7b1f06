/* From what the kernel says to a labelled count. */
#include "count/scale.h"

_Static_assert(sizeof(struct tacho_count) == 40, "callers allocate it");

const char *tacho_count_explain(uint64_t status)
{
	static const char *const sentences[] = {
		[TACHO_COUNT_EXACT] = "counted for the whole time",
		[TACHO_COUNT_SCALED] = "estimated: it took turns on the hardware counters; count "
				       "fewer events for an exact value",
		[TACHO_COUNT_PARTIAL] = "at least this much: some of the target could not be "
					"counted, being on other CPUs or core types, without a "
					"free hardware counter, or starting threads too fast",
		[TACHO_COUNT_NOT_COUNTED] =
			"never got a hardware counter: its group needs more than are free; split "
			"the group, count for longer, or free one (kernel.nmi_watchdog=0)",
		[TACHO_COUNT_UNSUPPORTED] = "this machine does not have the event",
	};

	return status < COUNT_OF(sentences) ? sentences[status] : "unknown status";
}

struct tacho_count count_from(struct reading reading, bool is_partial)
{
	struct tacho_count count = { reading.raw, reading.raw, reading.enabled, reading.running,
				     TACHO_COUNT_EXACT };

	if (reading.running >= reading.enabled)
		return count;
	if (is_partial) {
		count.status = TACHO_COUNT_PARTIAL;
	} else if (!reading.running) {
		count.status = TACHO_COUNT_NOT_COUNTED;
	} else {
		unsigned __int128 scaled =
			((unsigned __int128)reading.raw * reading.enabled + reading.running / 2) /
			reading.running;

		count.value = (uint64_t)MIN(scaled, UINT64_MAX);
		count.status = TACHO_COUNT_SCALED;
	}
	return count;
}

void reading_merge(struct reading *merged, struct reading other, bool is_first)
{
	if (is_first)
		*merged = other;
	else
		*merged = (struct reading){ merged->raw + other.raw,
					    MIN(merged->enabled, other.enabled),
					    merged->running + other.running };
}

void reading_settle(struct reading *merged, bool can_be_multiplexed)
{
	/* Far less than a turn on the counters, which lasts a millisecond or more. */
	uint64_t skew = 100000 + merged->enabled / 1000;

	if (!can_be_multiplexed || (merged->running && merged->running + skew >= merged->enabled))
		merged->enabled = merged->running;
}

void count_add(struct tacho_count *total, const struct tacho_count *part)
{
	uint64_t statuses = BIT(part->status) | BIT(total->status);

	total->value += part->value;
	total->raw += part->raw;
	total->enabled_ns += part->enabled_ns;
	total->running_ns += part->running_ns;
	/* A place that never got a counter leaves a hole that no scaling fills. */
	if ((statuses & BIT(TACHO_COUNT_PARTIAL)) ||
	    ((statuses & BIT(TACHO_COUNT_NOT_COUNTED)) && total->running_ns))
		total->status = TACHO_COUNT_PARTIAL;
	else if (statuses & BIT(TACHO_COUNT_NOT_COUNTED))
		total->status = TACHO_COUNT_NOT_COUNTED;
	else
		total->status =
			statuses & BIT(TACHO_COUNT_SCALED) ? TACHO_COUNT_SCALED : TACHO_COUNT_EXACT;
}

struct tacho_count count_between(const struct tacho_count *start, const struct tacho_count *end,
				 bool are_sums)
{
	struct reading delta = { minus(end->raw, start->raw),
				 minus(end->enabled_ns, start->enabled_ns),
				 minus(end->running_ns, start->running_ns) };

	if (end->status == TACHO_COUNT_UNSUPPORTED || end->status == TACHO_COUNT_NOT_COUNTED)
		return (struct tacho_count){ .enabled_ns = delta.enabled, .status = end->status };
	if (end->status == TACHO_COUNT_EXACT)
		delta.enabled = delta.running;
	struct tacho_count count = count_from(delta, end->status == TACHO_COUNT_PARTIAL);

	/* The places were scaled each by itself, and their pooled times would undo that. */
	if (are_sums && count.status == TACHO_COUNT_SCALED)
		count.value = MAX(minus(end->value, start->value), count.raw);
	if (end->status == TACHO_COUNT_PARTIAL)
		count.status = end->status;
	return count;
}
