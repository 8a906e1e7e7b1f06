/* From what the kernel says to a labelled count. */
#include "count/scale.h"

_Static_assert(sizeof(struct tacho_count) == 40, "callers allocate it");

const char *tacho_count_explain(uint64_t status)
{
	static const char *const sentences[] = {
		[TACHO_COUNT_EXACT] = "counted for the whole time",
		[TACHO_COUNT_SCALED] = "estimated: it took turns on the hardware counters; count "
				       "fewer events for an exact value",
		[TACHO_COUNT_PARTIAL] = "counted on only some of the CPUs or core types that the "
					"thread ran on, and not scaled",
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

void reading_settle(struct reading *merged)
{
	if (merged->running >= merged->enabled - merged->enabled / 1000)
		merged->enabled = merged->running;
}

void count_add(struct tacho_count *total, const struct tacho_count *part)
{
	bool is_partial =
		total->status == TACHO_COUNT_PARTIAL || part->status == TACHO_COUNT_PARTIAL;
	bool is_exact = total->status == TACHO_COUNT_EXACT && part->status == TACHO_COUNT_EXACT;

	total->value += part->value;
	total->raw += part->raw;
	total->enabled_ns += part->enabled_ns;
	total->running_ns += part->running_ns;
	if (is_exact || is_partial)
		total->status = is_exact ? TACHO_COUNT_EXACT : TACHO_COUNT_PARTIAL;
	else
		total->status = total->running_ns ? TACHO_COUNT_SCALED : TACHO_COUNT_NOT_COUNTED;
}

static uint64_t since(uint64_t start, uint64_t end)
{
	return end - MIN(start, end);
}

struct tacho_count count_between(const struct tacho_count *start, const struct tacho_count *end)
{
	struct reading delta = { since(start->raw, end->raw),
				 since(start->enabled_ns, end->enabled_ns),
				 since(start->running_ns, end->running_ns) };

	if (end->status == TACHO_COUNT_UNSUPPORTED || end->status == TACHO_COUNT_NOT_COUNTED)
		return (struct tacho_count){ .enabled_ns = delta.enabled, .status = end->status };
	if (end->status == TACHO_COUNT_EXACT)
		delta.enabled = delta.running;
	return count_from(delta, end->status == TACHO_COUNT_PARTIAL);
}
