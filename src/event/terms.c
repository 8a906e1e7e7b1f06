/* What stands between the slashes of pmu/term=value,.../. */
#include "event/terms.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "event/cache.h"
#include "event/generic.h"
#include "event/scan.h"

static const char *const built_in[] = { "config", "config1", "config2", "name", "period", "freq" };

struct term {
	const char *key;
	const char *value; /* NULL for a bare word */
};

struct terms {
	struct term *items;
	size_t count, capacity;
	char *text;
};

/* The event that is being made, and the words that its PMU knows. */
struct encoder {
	struct event *event;
	const struct pmu *pmu;
	struct name_list keys, words; /* words are keys and aliases */
	bool is_named;
};

static void terms_deinit(struct terms *terms)
{
	free(terms->items);
	free(terms->text);
}

static void encoder_deinit(struct encoder *encoder)
{
	name_list_deinit(&encoder->keys);
	name_list_deinit(&encoder->words);
}

static char *unquote(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || text[0] != '\'' || text[length - 1] != '\'')
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

static struct tacho_error *terms_split(const char *text, struct terms *out)
{
	out->text = strdup(text);
	if (!out->text)
		return error_no_memory();
	for (char *rest = *scan_trim(out->text) ? out->text : NULL; rest;) {
		char *value = rest, *end = scan_unquoted(rest, ',');

		rest = *end ? end + 1 : NULL;
		*end = '\0';
		struct term term = { .key = scan_trim(strsep(&value, "=")) };

		term.value = value ? unquote(scan_trim(value)) : NULL;
		if (!*term.key || (term.value && !*term.value))
			return error_advise(error_new(EINVAL, "a term or its value is missing"),
					    "write terms as in cpu/event=0x3c,edge/");
		if (!array_add(out, term))
			return error_no_memory();
	}
	return NULL;
}

struct tacho_error *term_set(struct perf_event_attr *attr, const struct pmu *pmu, const char *term,
			     uint64_t value)
{
	__u64 *words[] = { &attr->config, &attr->config1, &attr->config2 };
	struct pmu_format format;

	TRY(pmu_read_format(pmu, term, &format));
	int width = __builtin_popcountll(format.mask);

	if (width < 64 && value >> width)
		return error_advise(error_new(ERANGE, "%#" PRIx64 " is too wide for the term '%s'",
					      value, term),
				    "its largest value is %#" PRIx64, BIT(width) - 1);
	if (format.word >= COUNT_OF(words))
		return !value ? NULL
			      : error_advise(
					error_new(EINVAL, "the term '%s' needs config%u", term,
						  format.word),
					"leave it out: tacho sets config, config1 and config2");
	*words[format.word] &= ~format.mask;
	for (uint64_t left = format.mask; left; left &= left - 1, value >>= 1)
		*words[format.word] |= (value & 1) << __builtin_ctzll(left);
	return NULL;
}

static struct tacho_error *set_text(char **field, const char *text)
{
	char *copy = strdup(text);

	if (!copy)
		return error_no_memory();
	free(*field);
	*field = copy;
	return NULL;
}

static struct tacho_error *set_rate(struct perf_event_attr *attr, const char *key, uint64_t value)
{
	if (!value)
		return error_advise(error_new(EINVAL, "the %s is 0", key), "give 1 or more");
	attr->freq = same_string(key, "freq");
	attr->sample_period = value;
	return NULL;
}

static struct tacho_error *set_number(struct encoder *encoder, const char *key, uint64_t value)
{
	struct perf_event_attr *attr = &encoder->event->attr;

	if (same_string(key, "config"))
		attr->config = value;
	else if (same_string(key, "config1"))
		attr->config1 = value;
	else if (same_string(key, "config2"))
		attr->config2 = value;
	else if (same_string(key, "period") || same_string(key, "freq"))
		return set_rate(attr, key, value);
	else
		return term_set(attr, encoder->pmu, key, value);
	return NULL;
}

static struct tacho_error *unknown_term(const struct encoder *encoder, const struct term *term)
{
	struct suggestion suggestion = { .typed = term->key };
	scoped_buffer known = { 0 };

	if (!term->value && encoder->pmu && encoder->pmu->is_core) {
		TRY(cache_event_check(term->key));
		generic_event_suggest(&suggestion);
	}
	name_list_suggest(term->value ? &encoder->keys : &encoder->words, &suggestion);
	array_each(key, &encoder->keys)
		buffer_printf(&known, "%s%s", known.size ? ", " : "the terms are ", *key);
	return advise_suggestion(error_new(ENOENT, "unknown %s '%s'",
					   term->value ? "term" : "event or term", term->key),
				 &suggestion, buffer_string(&known));
}

static struct tacho_error *apply_term(struct encoder *encoder, const struct term *term)
{
	uint64_t value = 1;
	const char *key;

	TRY(name_list_find(&encoder->keys, term->key, &key));
	if (!key)
		return unknown_term(encoder, term);
	if (same_string(key, "name")) {
		encoder->is_named = true;
		return term->value ? set_text(&encoder->event->name, term->value)
				   : error_advise(error_new(EINVAL, "the name is missing"),
						  "write name=TEXT");
	}
	if (term->value && !parse_number(term->value, &value))
		return error_advise(error_new(EINVAL,
					      "the value '%s' of '%s' is not a 64-bit number",
					      term->value, key),
				    "write it in decimal, or in hexadecimal after 0x");
	return set_number(encoder, key, value);
}

static struct tacho_error *require_parameter(const struct terms *given, const char *alias,
					     const char *key)
{
	array_each(term, given)
		if (strcasecmp(term->key, key) == 0)
			return NULL;
	return error_advise(error_new(EINVAL, "'%s' needs a value for '%s'", alias, key),
			    "add it, as in %s,%s=1", alias, key);
}

static struct tacho_error *read_scale_and_unit(struct encoder *encoder, const char *alias)
{
	scoped_buffer storage = { 0 };
	const char *text = pmu_read_alias(encoder->pmu, alias, ".scale", &storage);
	char *end;

	if (text) {
		encoder->event->scale = strtod(text, &end);
		if (*end || !isfinite(encoder->event->scale) || encoder->event->scale <= 0)
			return error_advise(
				error_new(EINVAL, "sysfs gives '%s' the scale '%s'", alias, text),
				"write out the event's terms to get plain counts");
	}
	text = pmu_read_alias(encoder->pmu, alias, ".unit", &storage);
	return text && *text ? set_text(&encoder->event->unit, text) : NULL;
}

static struct tacho_error *apply_alias(struct encoder *encoder, const char *alias,
				       const struct terms *given)
{
	scoped(terms_deinit) struct terms terms = { 0 };
	scoped_buffer storage = { 0 };
	const char *text = pmu_read_alias(encoder->pmu, alias, "", &storage);

	if (!text)
		return error_advise(error_os(errno, "cannot read what '%s' stands for", alias),
				    "write out the event's terms");
	TRY(terms_split(text, &terms));
	array_each(term, &terms)
		TRY(term->value && same_string(term->value, "?")
			    ? require_parameter(given, alias, term->key)
			    : apply_term(encoder, term));
	return read_scale_and_unit(encoder, alias);
}

/* Applies a bare word if it is an alias, a generic event or a raw one. */
static struct tacho_error *try_event(struct encoder *encoder, const char *word,
				     const struct terms *given, bool *is_event)
{
	struct perf_event_attr *attr = &encoder->event->attr, generic = { 0 };
	const char *found;
	uint64_t raw;

	TRY(name_list_find(&encoder->words, word, &found));
	*is_event = !found || !name_list_has(&encoder->keys, found);
	if (found)
		return *is_event ? apply_alias(encoder, found, given) : NULL;
	if (encoder->pmu->is_core && generic_event_find(word, &generic) &&
	    generic.type != PERF_TYPE_SOFTWARE) {
		attr->type = generic.type;
		attr->config = generic.config;
	} else if (parse_raw(word, &raw)) {
		attr->config = raw;
	} else {
		*is_event = false;
	}
	return NULL;
}

/* Applies the one term that names an event, if any does. */
static struct tacho_error *apply_event(struct encoder *encoder, const struct terms *terms,
				       const struct term **chosen)
{
	array_each(term, terms) {
		bool is_event = false;

		if (!term->value)
			TRY(try_event(encoder, term->key, terms, &is_event));
		if (is_event && *chosen)
			return error_advise(error_new(EINVAL, "both '%s' and '%s' name an event",
						      (*chosen)->key, term->key),
					    "give each event slashes of its own");
		if (is_event)
			*chosen = term;
	}
	return NULL;
}

static void learn_words(struct encoder *encoder)
{
	if (encoder->pmu) {
		pmu_list_terms(encoder->pmu, &encoder->keys);
		pmu_list_aliases(encoder->pmu, &encoder->words);
	}
	for (size_t i = 0; i < COUNT_OF(built_in); i++)
		name_list_add(&encoder->keys, "%s", built_in[i]);
	array_each(key, &encoder->keys)
		name_list_add(&encoder->words, "%s", *key);
}

struct tacho_error *terms_apply(struct event *event, const struct pmu *pmu, const char *text,
				bool *is_named)
{
	scoped(encoder_deinit) struct encoder encoder = { .event = event, .pmu = pmu };
	scoped(terms_deinit) struct terms terms = { 0 };
	const struct term *chosen = NULL;

	TRY(terms_split(text, &terms));
	learn_words(&encoder);
	/* The event goes first, so that the other terms override it wherever they stand. */
	if (pmu) {
		event->attr.type = pmu->type;
		TRY(apply_event(&encoder, &terms, &chosen));
	}
	uint64_t config = event->attr.config;

	array_each(term, &terms)
		if (term != chosen)
			TRY(apply_term(&encoder, term));
	if (pmu && event->attr.type != pmu->type && event->attr.config != config)
		return error_advise(
			error_new(EINVAL, "a generic event has no bits for terms to set"),
			"give the event by its number, as in event=0x3c");
	*is_named = encoder.is_named;
	return NULL;
}
