/* What the keys of a sort mean. */
#include "profile/keys.h"

#include "base/file.h"
#include "base/text.h"
#include "recording/names.h"

static const struct {
	const char *name, *alias;
	uint64_t needs; /* of an event's sample_type */
	const char *lack, *remedy;
} kinds[] = {
	[SORT_THREAD_NAME] = { "comm", NULL, 0, "names of threads", "sort by symbol" },
	[SORT_PID] = { "pid", "tgid", PERF_SAMPLE_TID, "process ids", "sort by comm" },
	[SORT_TID] = { "tid", NULL, PERF_SAMPLE_TID, "thread ids", "sort by comm" },
	[SORT_CPU] = { "cpu", NULL, PERF_SAMPLE_CPU, "CPU numbers", "record with --sample-cpu" },
	[SORT_LABEL] = { "label", NULL, 0, "labels",
			 "a program sets labels with tacho_agent_set_label()" },
	[SORT_FILE] = { "dso", NULL, 0, "names of binaries", "sort by symbol" },
	[SORT_FUNCTION] = { .name = "symbol", .alias = "sym" },
	[SORT_SOURCE_FILE] = { "srcfile", NULL, 0, "source files",
			       "they come from the recorded binaries, which must be built with "
			       "-g" },
	[SORT_SOURCE_LINE] = { "srcline", NULL, 0, "source lines",
			       "they come from the recorded binaries, which must be built with "
			       "-g" },
};

const char *sort_key_name(enum sort_key key)
{
	return kinds[key].name;
}

struct tacho_error *sort_keys_parse(struct sort_keys *keys, const char *text)
{
	scoped_memory char *words = strdup(text);

	if (!words)
		return error_no_memory();
	for (char *rest = words; rest;) {
		const char *word = strsep(&rest, ", ");
		enum sort_key key = 0;

		if (!*word && (rest || keys->count))
			continue;
		while (key < SORT_KEY_COUNT && !same_string(word, kinds[key].name) &&
		       !(kinds[key].alias && same_string(word, kinds[key].alias)))
			key++;
		if (key == SORT_KEY_COUNT)
			return error_advise(error_new(EINVAL, "tacho cannot sort by '%s'", word),
					    "give any of comm, pid, tid, cpu, label, dso, symbol, "
					    "srcfile and srcline, with commas between them");
		if (!(keys->set & BIT(key)))
			keys->items[keys->count++] = key;
		keys->set |= BIT(key);
	}
	return NULL;
}

bool profile_has_files(const struct profile *profile)
{
	bool lacks_some = false;

	array_each(place, &profile->places)
		if (!*place->function->file && place->function->kind == FUNCTION_USER)
			lacks_some = true;
		else if (place->function->kind == FUNCTION_USER && *place->function->file != '[')
			return true;
	return !lacks_some;
}

/* Source lines are lacking only if no binary could give them; the report names any that could. */
static bool has_key(const struct profile *profile, enum sort_key key)
{
	if (key == SORT_FILE)
		return profile_has_files(profile);
	if (key == SORT_THREAD_NAME)
		return profile->origins.count != 1 ||
		       !same_string(profile->origins.items->thread, NO_THREAD_NAME);
	if (key == SORT_LABEL)
		return profile->source->labels.count;
	if (BIT(key) & KEYS_OF_SOURCE) {
		array_each(place, &profile->places)
			if (place->source || place->file)
				return true;
		return false;
	}
	array_each(section, &profile->sections)
		if (section->totals.samples &&
		    (section->event->attr.sample_type & kinds[key].needs) == kinds[key].needs)
			return true;
	return false;
}

struct tacho_error *sort_keys_check(const struct sort_keys *keys, const struct profile *profile)
{
	const struct sample_source *source = profile->source;

	for (size_t i = 0; i < keys->count && source->totals.all.samples; i++) {
		enum sort_key key = keys->items[i];

		if (!has_key(profile, key))
			return error_advise(error_new(ENODATA, "cannot sort by %s: %s has no %s",
						      kinds[key].name, sample_source_name(source),
						      kinds[key].lack),
					    "%s", kinds[key].remedy);
	}
	return NULL;
}

const char *function_file(const struct function *function)
{
	return function->kind == FUNCTION_KERNEL && same_string(function->file, KERNEL_PATH)
		       ? "[kernel]"
		       : function->file;
}

/* Marks such as [blocked] are in no file, and stand for themselves. */
static const char *file_or_mark(const struct function *function)
{
	return function_kind_is_mark(function->kind) ? function->name : function_file(function);
}

static void add_id(struct buffer *out, const struct profile *profile, uint32_t id)
{
	const char *name = map_get(&profile->name_by_tid, id).pointer;

	buffer_printf(out, "%d%s%s", (int32_t)id, name ? ":" : "", name ?: "");
}

void key_add_text(struct buffer *out, const struct profile *profile, enum sort_key key,
		  const struct origin *origin, const struct place *place)
{
	const struct function *function = place->function;

	switch (key) {
	case SORT_THREAD_NAME:
		buffer_text(out, *origin->thread ? origin->thread : "[unnamed]");
		break;
	case SORT_PID:
	case SORT_TID:
		add_id(out, profile, key == SORT_PID ? origin->pid : origin->tid);
		break;
	case SORT_CPU:
		buffer_printf(out, "%d", (int32_t)origin->cpu);
		break;
	case SORT_LABEL:
		buffer_text(out, origin->label ?: "[none]");
		break;
	case SORT_FILE:
		buffer_text(out, file_or_mark(function));
		break;
	case SORT_SOURCE_FILE:
		if (place->source)
			buffer_text(out, place->source);
		else
			name_by_file(out, file_or_mark(function));
		break;
	case SORT_SOURCE_LINE:
		if (place->source)
			buffer_printf(out, "%s:%u", file_base_name(place->source), place->line);
		else
			buffer_printf(out, "%s:?", function->name);
		break;
	default:
		buffer_text(out, function->name);
	}
}

static int compare_texts(const char *a, const char *b)
{
	return a == b ? 0 : !a || !b ? COMPARE(!a, !b) : strcmp(a, b);
}

static int compare_functions(const struct function *a, const struct function *b)
{
	return a == b ? 0 : strcmp(a->name, b->name) ?: strcmp(a->file, b->file) ?: COMPARE(a->kind, b->kind);
}

static int compare_origins(uint64_t keys, const struct origin *a, const struct origin *b)
{
	return (keys & BIT(SORT_THREAD_NAME) ? compare_texts(a->thread, b->thread) : 0) ?:
	       (keys & BIT(SORT_PID) ? COMPARE(a->pid, b->pid) : 0) ?:
	       (keys & BIT(SORT_TID) ? COMPARE(a->tid, b->tid) : 0) ?:
	       (keys & BIT(SORT_CPU) ? COMPARE(a->cpu, b->cpu) : 0) ?:
	       (keys & BIT(SORT_LABEL) ? compare_texts(a->label, b->label) : 0);
}

/* Code without a source goes by its binary for a file, and by its function for a line. */
static int compare_places(uint64_t keys, const struct place *a, const struct place *b)
{
	bool lacks_source = !a->source && !b->source;

	if (lacks_source && (keys & BIT(SORT_SOURCE_LINE)))
		keys |= BIT(SORT_FUNCTION);
	if (lacks_source && (keys & BIT(SORT_SOURCE_FILE)))
		keys |= BIT(SORT_FILE);
	return (keys & KEYS_OF_SOURCE ? compare_texts(a->source, b->source) : 0) ?:
	       (keys & BIT(SORT_SOURCE_LINE) ? COMPARE(a->line, b->line) : 0) ?:
	       (keys & BIT(SORT_FUNCTION) ? compare_functions(a->function, b->function) : 0) ?:
	       (keys & BIT(SORT_FILE) ? compare_texts(file_or_mark(a->function), file_or_mark(b->function)) : 0);
}

int keys_compare(uint64_t keys, const struct origin *a_origin, const struct place *a,
		 const struct origin *b_origin, const struct place *b)
{
	return compare_places(keys, a, b) ?: compare_origins(keys, a_origin, b_origin);
}

struct ordering {
	const struct profile *profile;
	uint64_t keys;
	bool of_places;
};

static int compare_indexes(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	const struct origin *origins = ordering->profile->origins.items;
	const struct place *places = ordering->profile->places.items;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return ordering->of_places ? compare_places(ordering->keys, &places[a], &places[b])
				   : compare_origins(ordering->keys, &origins[a], &origins[b]);
}

static uint32_t *classify(struct ordering ordering, size_t count)
{
	scoped_memory uint32_t *sorted = calloc(count + 1, sizeof(*sorted));
	uint32_t *classes = sorted ? calloc(count + 1, sizeof(*classes)) : NULL;

	if (!classes)
		return NULL;
	for (uint32_t i = 0; i < count; i++)
		sorted[i] = i;
	qsort_r(sorted, count, sizeof(*sorted), compare_indexes, &ordering);
	for (size_t i = 0, first = 0; i < count; i++) {
		if (compare_indexes(&sorted[first], &sorted[i], &ordering))
			first = i;
		classes[sorted[i]] = sorted[first];
	}
	return classes;
}

bool classes_init(struct classes *classes, const struct profile *profile, uint64_t keys)
{
	classes->of_origin =
		classify((struct ordering){ profile, keys, false }, profile->origins.count);
	classes->of_place =
		classify((struct ordering){ profile, keys, true }, profile->places.count);
	return classes->of_origin && classes->of_place;
}

void classes_deinit(struct classes *classes)
{
	free(classes->of_origin);
	free(classes->of_place);
}
