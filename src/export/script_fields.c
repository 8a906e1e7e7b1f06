/* Which fields `script` prints for an event. */
#include "export/script_fields.h"

#include "base/scoped.h"
#include "base/suggest.h"
#include "base/text.h"

#define HEADING (SHOW_COMM | SHOW_TID | SHOW_CPU | SHOW_TIME | SHOW_EVENT)
#define PLACE (SHOW_IP | SHOW_SYM | SHOW_SYMOFF | SHOW_DSO)
#define MEMORY                                                                     \
	(SHOW_ADDR | SHOW_DATA_SRC | SHOW_WEIGHT | SHOW_INS_LAT | SHOW_PHYS_ADDR | \
	 SHOW_DATA_PAGE_SIZE | SHOW_CODE_PAGE_SIZE)
#define ONLY_IN_PERF                                                                         \
	" bpf-output brcntr brstackdisasm brstackinsn brstackinsnlen brstackoff callindent " \
	"cgroup disasm dsoff flags insn insnlen ipc machine_pid metric retire_lat srccode "  \
	"synth tod vcpu "

static const struct field {
	const char *name;
	uint32_t bit;
	uint64_t needs;	    /* any of these in sample_type */
	const char *remedy; /* the flag of `perf record` that samples it */
} fields[] = {
	{ "comm", SHOW_COMM, 0, NULL },
	{ "pid", SHOW_PID, PERF_SAMPLE_TID, NULL },
	{ "tid", SHOW_TID, PERF_SAMPLE_TID, NULL },
	{ "cpu", SHOW_CPU, PERF_SAMPLE_CPU, "--sample-cpu" },
	{ "misc", SHOW_MISC, 0, NULL },
	{ "time", SHOW_TIME, PERF_SAMPLE_TIME, "-T" },
	{ "period", SHOW_PERIOD, 0, NULL },
	{ "event", SHOW_EVENT, 0, NULL },
	{ "label", SHOW_LABEL, 0, NULL },
	{ "trace", SHOW_TRACE, PERF_SAMPLE_RAW, "-R" },
	{ "addr", SHOW_ADDR, PERF_SAMPLE_ADDR, "-d" },
	{ "data_src", SHOW_DATA_SRC, PERF_SAMPLE_DATA_SRC, "-d" },
	{ "weight", SHOW_WEIGHT, PERF_SAMPLE_WEIGHT_TYPE, "-W" },
	{ "ins_lat", SHOW_INS_LAT, PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
	{ "ip", SHOW_IP, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN, NULL },
	{ "sym", SHOW_SYM, 0, NULL },
	{ "symoff", SHOW_SYMOFF, 0, NULL },
	{ "dso", SHOW_DSO, 0, NULL },
	{ "srcline", SHOW_SRCLINE, 0, NULL },
	{ "iregs", SHOW_IREGS, PERF_SAMPLE_REGS_INTR, "--intr-regs" },
	{ "uregs", SHOW_UREGS, PERF_SAMPLE_REGS_USER, "--user-regs" },
	{ "brstack", SHOW_BRSTACK, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "brstacksym", SHOW_BRSTACKSYM, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "phys_addr", SHOW_PHYS_ADDR, PERF_SAMPLE_PHYS_ADDR, "--phys-data" },
	{ "data_page_size", SHOW_DATA_PAGE_SIZE, PERF_SAMPLE_DATA_PAGE_SIZE, "--data-page-size" },
	{ "code_page_size", SHOW_CODE_PAGE_SIZE, PERF_SAMPLE_CODE_PAGE_SIZE, "--code-page-size" },
};

const char *script_field_name(size_t index)
{
	return index < COUNT_OF(fields) ? fields[index].name : NULL;
}

static const char *const prefixes[] = { [FAMILY_HARDWARE] = "hw:",
					[FAMILY_SOFTWARE] = "sw:",
					[FAMILY_TRACEPOINT] = "trace:",
					[FAMILY_RAW] = "raw:",
					[FAMILY_BREAKPOINT] = "break:" };

static struct tacho_error *find_field(const char *name, uint32_t *out)
{
	struct suggestion suggestion = { .typed = name };
	scoped_buffer text = { 0 };

	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		*out = fields[i].bit;
		if (same_string(fields[i].name, name))
			return NULL;
		suggestion_offer(&suggestion, fields[i].name);
	}
	buffer_printf(&text, " %s ", name);
	if (strstr(ONLY_IN_PERF, buffer_string(&text)))
		return error_advise(
			error_new(ENOTSUP, "tacho does not have perf's field '%s'", name),
			"leave it out, or use `perf script`");
	struct tacho_error *error = error_new(EINVAL, "there is no field '%s'", name);

	if (*suggestion.best)
		return error_advise(error, "did you mean '%s'?", suggestion.best);
	text.size = 0;
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		buffer_printf(&text, "%s%s", i ? ", " : "", fields[i].name);
	return error_advise(error, "the fields are %s", buffer_string(&text));
}

static struct tacho_error *change_choice(struct field_choice *choice, const char *list)
{
	scoped_memory char *copy = strdup(list);
	bool replaces = *list != '+' && *list != '-';

	if (!copy)
		return error_no_memory();
	if (replaces)
		*choice = (struct field_choice){ .replaces_default = true };
	for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
		bool has_sign = *item == '+' || *item == '-';
		uint32_t bit;

		if (!*item)
			continue;
		if (has_sign == replaces)
			return error_advise(
				error_new(EINVAL, "-F %s both lists fields and changes the list",
					  list),
				"put + or - before every field, or before none");
		TRY(find_field(item + has_sign, &bit));
		choice->named = *item == '-' ? choice->named & ~bit : choice->named | bit;
		choice->removed = *item == '-' ? choice->removed | bit : choice->removed & ~bit;
	}
	return NULL;
}

struct tacho_error *script_choose_fields(struct script_options *options, const char *list)
{
	for (size_t family = 0; family < COUNT_OF(prefixes); family++)
		if (starts_with(list, prefixes[family]))
			return change_choice(&options->fields[family],
					     list + strlen(prefixes[family]));
	if (strchr(list, ':'))
		return error_advise(error_new(EINVAL, "there is no kind of event '%.*s'",
					      (int)strcspn(list, ":"), list),
				    "the kinds are hw, sw, trace, raw and break");
	if (!list[strspn(list, ",")])
		return error_advise(error_new(EINVAL, "-F names no field"),
				    "list some, as in -F comm,tid,ip,sym");
	for (size_t family = 0; family < FAMILY_COUNT; family++)
		TRY(change_choice(&options->fields[family], list));
	return NULL;
}

static uint32_t default_fields(const struct script_options *options, enum event_family family,
			       bool shows_stack)
{
	if (options->as_json)
		return ~(uint32_t)(SHOW_SRCLINE | SHOW_BRSTACKSYM | SHOW_MISC);
	if (family == FAMILY_TRACEPOINT)
		return HEADING | SHOW_TRACE | (shows_stack ? PLACE : 0);
	return HEADING | SHOW_PERIOD | PLACE | (family == FAMILY_RAW ? MEMORY : 0);
}

static uint32_t chosen_fields(const struct script_options *options, enum event_family family,
			      bool shows_stack)
{
	const struct field_choice *choice = &options->fields[family];
	uint32_t usual =
		choice->replaces_default ? 0 : default_fields(options, family, shows_stack);

	return (usual | choice->named) & ~choice->removed;
}

struct tacho_error *script_check_fields(const struct script_options *options)
{
	for (enum event_family family = 0; family < FAMILY_COUNT; family++) {
		uint32_t named = options->fields[family].named;
		uint32_t all = chosen_fields(options, family, true);

		if (named & SHOW_SYMOFF && !(all & SHOW_SYM))
			return error_advise(error_new(EINVAL, "the field symoff needs sym"),
					    "add sym to -F");
		if (named & SHOW_SRCLINE && !(all & SHOW_IP))
			return error_advise(error_new(EINVAL, "the field srcline needs ip"),
					    "add ip to -F");
	}
	return NULL;
}

bool script_wants_lines(const struct script_options *options)
{
	for (size_t family = 0; family < FAMILY_COUNT; family++)
		if (options->fields[family].named & SHOW_SRCLINE)
			return true;
	return false;
}

bool script_shows_stack(const struct script_options *options, const struct described_event *event)
{
	return !options->hides_stacks && event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
}

static enum event_family family_of(const struct perf_event_attr *attr)
{
	switch (attr->type) {
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_HW_CACHE:
		return FAMILY_HARDWARE;
	case PERF_TYPE_SOFTWARE:
		return FAMILY_SOFTWARE;
	case PERF_TYPE_TRACEPOINT:
		return FAMILY_TRACEPOINT;
	case PERF_TYPE_RAW:
		return FAMILY_RAW;
	case PERF_TYPE_BREAKPOINT:
		return FAMILY_BREAKPOINT;
	default:
		return FAMILY_OTHER;
	}
}

static struct tacho_error *not_sampled(const struct described_event *event,
				       const struct field *field)
{
	struct tacho_error *error = error_new(ENODATA, "the samples of %s have no field '%s'",
					      event->name, field->name);

	return field->remedy
		       ? error_advise(error, "leave it out of -F, or record with perf's flag %s",
				      field->remedy)
		       : error_advise(error, "leave it out of -F");
}

struct tacho_error *script_fields_of(const struct script_options *options,
				     const struct described_event *event, uint32_t *out)
{
	const struct perf_event_attr *attr = &event->attr;
	enum event_family family = family_of(attr);
	bool is_dummy = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;

	*out = chosen_fields(options, family, script_shows_stack(options, event));
	if (family != FAMILY_TRACEPOINT)
		*out &= ~SHOW_TRACE;
	for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
		if (!(*out & field->bit) || !field->needs || attr->sample_type & field->needs)
			continue;
		if (options->fields[family].named & field->bit && !is_dummy)
			return not_sampled(event, field);
		*out &= ~field->bit;
	}
	return NULL;
}
