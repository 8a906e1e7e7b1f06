/* What a recording says of itself, as the comments that `perf script --header` starts with. */
#include "base/clock.h"
#include "base/text.h"
#include "export/script.h"

static void add_line(struct buffer *out, const char *key, const char *value)
{
	if (!value)
		return;
	buffer_printf(out, "# %s : ", key);
	text_add_printable(out, value);
	buffer_char(out, '\n');
}

static void add_time(struct buffer *out, const char *which, uint64_t time)
{
	if (time)
		buffer_printf(out, "# time of %s sample : %lu.%06lu\n", which, time / SECOND,
			      time % SECOND / 1000);
}

static void add_event(struct buffer *out, const struct described_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	buffer_text(out, "# event : name = ");
	text_add_printable(out, event->name);
	buffer_printf(out, ", type = %u, config = %#llx, %s = %llu, sample_type = %#llx\n",
		      attr->type, attr->config, attr->freq ? "sample_freq" : "sample_period",
		      attr->sample_period, attr->sample_type);
}

void export_script_header(const struct sample_source *source, struct buffer *out)
{
	const struct description *description = sample_source_description(source);

	buffer_text(out, "# ========\n");
	add_line(out, "hostname", description->hostname);
	add_line(out, "os release", description->os_release);
	add_line(out, "perf version", description->version);
	add_line(out, "arch", description->arch);
	if (description->cpus_online)
		buffer_printf(out, "# nrcpus online : %u\n# nrcpus avail : %u\n",
			      description->cpus_online, description->cpus_present);
	add_line(out, "cpudesc", description->cpu);
	if (description->memory_kib)
		buffer_printf(out, "# total memory : %lu kB\n", description->memory_kib);
	if (description->command_line.count) {
		buffer_text(out, "# cmdline : ");
		array_each(word, &description->command_line) {
			text_add_printable(out, *word);
			buffer_char(out, ' ');
		}
		buffer_char(out, '\n');
	}
	array_each(event, &description->events)
		add_event(out, event);
	add_time(out, "first", description->first_sample_time);
	add_time(out, "last", description->last_sample_time);
	buffer_text(out, "# ========\n#\n");
}
