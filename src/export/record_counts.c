/* How many records a recording has, as `perf report --stats` lays it out. */
#include "export/record_counts.h"

#include "base/text.h"
#include "ring/decode.h"

/* In the order of their numbers, from 1 and from RECORD_FIRST_OF_TOOLS. */
static const char *const kernel_types[] = {
	"MMAP",
	"LOST",
	"COMM",
	"EXIT",
	"THROTTLE",
	"UNTHROTTLE",
	"FORK",
	"READ",
	"SAMPLE",
	"MMAP2",
	"AUX",
	"ITRACE_START",
	"LOST_SAMPLES",
	"SWITCH",
	"SWITCH_CPU_WIDE",
	"NAMESPACES",
	"KSYMBOL",
	"BPF_EVENT",
	"CGROUP",
	"TEXT_POKE",
	"AUX_OUTPUT_HW_ID",
	"CALLCHAIN_DEFERRED",
	"CALLCHAIN_DEFERRED",
};
static const char *const tool_types[] = {
	"ATTR",		"EVENT_TYPE",	 "TRACING_DATA", "BUILD_ID",	   "FINISHED_ROUND",
	"ID_INDEX",	"AUXTRACE_INFO", "AUXTRACE",	 "AUXTRACE_ERROR", "THREAD_MAP",
	"CPU_MAP",	"STAT_CONFIG",	 "STAT",	 "STAT_ROUND",	   "EVENT_UPDATE",
	"TIME_CONV",	"FEATURE",	 "COMPRESSED",	 "FINISHED_INIT",  "COMPRESSED2",
	"BPF_METADATA",
};

static const char *type_name(uint32_t type)
{
	return type - 1 < COUNT_OF(kernel_types) ? kernel_types[type - 1]
	       : type - RECORD_FIRST_OF_TOOLS < COUNT_OF(tool_types)
		       ? tool_types[type - RECORD_FIRST_OF_TOOLS]
		       : NULL;
}

static void add_count(struct buffer *out, const char *name, uint64_t count, uint64_t whole)
{
	if (!count)
		return;
	buffer_printf(out, "%16s events: %10lu", name, count);
	buffer_printf(out, whole ? "  (%4.1f%%)\n" : "\n", percent(count, whole));
}

void export_census(const struct census *census, struct buffer *out)
{
	const struct description *description = &census->file.description;
	uint64_t all = 0, unknown = 0;

	for (uint32_t type = 0; type < RECORD_TYPES_COUNTED; type++) {
		all += census->by_type[type];
		unknown += type_name(type) ? 0 : census->by_type[type];
	}
	buffer_printf(out, "\nAggregated stats:\n%16s events: %10lu\n", "TOTAL", all);
	for (uint32_t type = 0; type < RECORD_TYPES_COUNTED; type++)
		if (type_name(type))
			add_count(out, type_name(type), census->by_type[type], all);
	add_count(out, "UNKNOWN", unknown, all);
	for (size_t i = 0; i < census->by_event.count; i++) {
		const struct event_census *event = &census->by_event.items[i];

		if (!event->samples && !event->lost_samples)
			continue;
		text_add_printable(out, description->events.items[i].name);
		buffer_text(out, " stats:\n");
		add_count(out, "SAMPLE", event->samples, 0);
		add_count(out, "LOST_SAMPLES", event->lost_samples, 0);
	}
}
