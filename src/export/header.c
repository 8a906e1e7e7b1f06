/* What a recording says of itself, as the comments of perf's --header. */
#include "export/header.h"

#include "base/clock.h"
#include "base/text.h"

/* In the order of the bits of sample_type. */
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

static void add_machine(struct buffer *out, const struct description *description)
{
	add_text(out, "hostname", description->hostname);
	add_text(out, "os release", description->os_release);
	add_text(out, "perf version", description->version);
	add_text(out, "arch", description->arch);
	add_number(out, "nrcpus online", description->cpus_online, "");
	add_number(out, "nrcpus avail", description->cpus_present, "");
	add_text(out, "cpudesc", description->cpu);
	add_number(out, "total memory", description->memory_kib, " kB");
}

/* As in perf, the last word has a space after it too. */
static void add_command_line(struct buffer *out, const struct description *description)
{
	if (!description->command_line.count)
		return;
	buffer_text(out, "# cmdline : ");
	array_each(word, &description->command_line) {
		text_add_printable(out, *word);
		buffer_char(out, ' ');
	}
	buffer_char(out, '\n');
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
	add_machine(out, description);
	add_command_line(out, description);
	array_each(event, &description->events)
		add_event(out, event);
	add_time(out, "first", description->first_sample_time);
	add_time(out, "last", description->last_sample_time);
	buffer_text(out, "# ========\n#\n");
}
