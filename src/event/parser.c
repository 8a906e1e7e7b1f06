/* What the parsers of the kinds of event share. */
#include "event/parser.h"

#include "event/arm_events.h"
#include "event/topdown.h"

void item_cut_modifiers(struct item *item, char *separator)
{
	if (!separator)
		return;
	*separator = '\0';
	item->modifiers = separator + 1;
}

static bool parse_digits(const char *text, int base, uint64_t *out)
{
	if (!*text || text[strspn(text, base == 16 ? "0123456789abcdefABCDEF" : "0123456789")])
		return false;
	errno = 0;
	*out = strtoull(text, NULL, base);
	return !errno;
}

static bool has_hex_prefix(const char *text)
{
	return strncasecmp(text, "0x", 2) == 0;
}

bool parse_number(const char *text, uint64_t *out)
{
	return has_hex_prefix(text) ? parse_digits(text + 2, 16, out) : parse_digits(text, 10, out);
}

bool parse_raw(const char *text, uint64_t *config)
{
	return (*text == 'r' || *text == 'R') &&
	       parse_digits(text + (has_hex_prefix(text + 1) ? 3 : 1), 16, config);
}

struct tacho_error *place_on_pmu(struct event *event, const struct pmu *pmu)
{
	const struct perf_event_attr *attr = &event->attr;

	event->is_on_core_pmu = pmu->is_core;
	event->needs_slots |= topdown_needs_slots(attr, pmu);
	if (!pmu->is_confined)
		return NULL;
	struct event_variant variant = { .type = pmu->type,
					 .config = attr->config,
					 .config1 = attr->config1,
					 .config2 = attr->config2,
					 .core_type = pmu->is_core ? pmu->core_type : NO_CORE_TYPE,
					 .cpus = pmu->cpus };

	if (event_is_generic_hardware(attr) && !arm_event_find(attr, pmu, &variant.config)) {
		variant.type = attr->type;
		variant.config |= (uint64_t)pmu->type << 32;
	}
	return array_add(&event->variants, variant) ? NULL : error_no_memory();
}

struct tacho_error *place_on_cores(struct parser *parser, struct event *event)
{
	if (!event_is_generic_hardware(&event->attr) && event->attr.type != PERF_TYPE_RAW)
		return NULL;
	event->is_on_core_pmu = true;
	TRY(pmus_read(&parser->pmus, parser->root));
	array_each(pmu, &parser->pmus)
		if (pmu->is_core)
			TRY(place_on_pmu(event, pmu));
	return NULL;
}
