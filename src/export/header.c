/* What a recording says of itself and how many records it has, in perf's layouts. */
#include "export/header.h"

#include "base/clock.h"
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
};
static const char *const tool_types[] = {
	"ATTR",		"EVENT_TYPE",	 "TRACING_DATA", "BUILD_ID",	   "FINISHED_ROUND",
	"ID_INDEX",	"AUXTRACE_INFO", "AUXTRACE",	 "AUXTRACE_ERROR", "THREAD_MAP",
	"CPU_MAP",	"STAT_CONFIG",	 "STAT",	 "STAT_ROUND",	   "EVENT_UPDATE",
	"TIME_CONV",	"FEATURE",	 "COMPRESSED",	 "FINISHED_INIT",  "COMPRESSED2",
	"BPF_METADATA",
};
/* Likewise the bits of sample_type. */
static const char *const sample_fields[] = {
	"IP",
	"TID",
	"TIME",
	"ADDR",
	"READ",
	"CALLCHAIN",
	"ID",
	"CPU",
	"PERIOD",
	"STREAM_ID",
	"RAW",
	"BRANCH_STACK",
	"REGS_USER",
	"STACK_USER",
	"WEIGHT",
	"DATA_SRC",
	"IDENTIFIER",
	"TRANSACTION",
	"REGS_INTR",
	"PHYS_ADDR",
	"AUX",
	"CGROUP",
	"DATA_PAGE_SIZE",
	"CODE_PAGE_SIZE",
	"WEIGHT_STRUCT",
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

static void add_text(struct buffer *out, const char *label, const char *text)
{
	if (!text)
		return;
	buffer_printf(out, "# %s : ", label);
	text_add_printable(out, text);
	buffer_char(out, '\n');
}

static void add_number(struct buffer *out, const char *label, uint64_t number, const char *unit)
{
	if (number)
		buffer_printf(out, "# %s : %lu%s\n", label, number, unit);
}

static void add_time(struct buffer *out, const char *which, uint64_t time)
{
	if (time)
		buffer_printf(out, "# time of %s sample : %lu.%06lu\n", which,
			      (uint64_t)(time / SECOND), (uint64_t)(time % SECOND / 1000));
}

static void add_event(struct buffer *out, const struct described_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const char *separator = ", sample_type = ";

	buffer_text(out, "# event : name = ");
	text_add_printable(out, event->name);
	buffer_printf(out, ", type = %u, config = 0x%llx", attr->type, attr->config);
	if (attr->sample_period)
		buffer_printf(out, ", %s = %llu", attr->freq ? "sample_freq" : "sample_period",
			      attr->sample_period);
	for (size_t bit = 0; bit < COUNT_OF(sample_fields); bit++) {
		if (!(attr->sample_type & BIT(bit)))
			continue;
		buffer_printf(out, "%s%s", separator, sample_fields[bit]);
		separator = "|";
	}
	buffer_text(out, attr->exclude_user ? ", exclude_user = 1" : "");
	buffer_text(out, attr->exclude_kernel ? ", exclude_kernel = 1" : "");
	buffer_printf(out, attr->precise_ip ? ", precise_ip = %u\n" : "\n",
		      (unsigned)attr->precise_ip);
}

void export_header(const struct description *description, struct buffer *out)
{
	time_t captured = (time_t)(description->wall_time / SECOND);
	struct tm local;
	char date[64];

	buffer_text(out, "# ========\n");
	if (captured && localtime_r(&captured, &local) &&
	    strftime(date, sizeof(date), "%a %b %e %T %Y", &local))
		add_text(out, "captured on   ", date);
	add_text(out, "hostname", description->hostname);
	add_text(out, "os release", description->os_release);
	add_text(out, "perf version", description->version);
	add_text(out, "arch", description->arch);
	add_number(out, "nrcpus online", description->cpus_online, "");
	add_number(out, "nrcpus avail", description->cpus_present, "");
	add_text(out, "cpudesc", description->cpu);
	add_number(out, "total memory", description->memory_kib, " kB");
	array_each(word, &description->command_line) {
		buffer_text(out, word == description->command_line.items ? "# cmdline : " : " ");
		text_add_printable(out, *word);
	}
	buffer_text(out, description->command_line.count ? "\n" : "");
	array_each(event, &description->events)
		add_event(out, event);
	add_time(out, "first", description->first_sample_time);
	add_time(out, "last", description->last_sample_time);
	buffer_text(out, "# ========\n#\n");
}
