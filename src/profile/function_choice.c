/* Finds the sampled functions that a typed name means. */
#include "profile/function_choice.h"

#include "base/text.h"
#include "profile/lasting_name.h"
#include "symbol/demangle.h"

/* A name is sought in each of these ways only if the one before found nothing. */
enum likeness {
	LIKE_EXACTLY, /* or as a clone that the compiler made */
	LIKE_DEMANGLED,
	LIKE_LOOSELY, /* without template arguments, parameters or outer scopes */
	LIKENESS_COUNT
};

static bool is_same_or_clone(const char *name, const char *wanted)
{
	return starts_with(name, wanted) && is_clone_suffix(name + strlen(wanted));
}

/* Rust's <Type as Trait>::method becomes Type::method. */
static const char *without_brackets(const char *name, struct buffer *out)
{
	size_t depth = 0;
	bool in_type = *name == '<';

	out->size = 0;
	for (const char *at = name + in_type; *at; at++) {
		bool is_operator = out->size >= 8 && !depth &&
				   memcmp(out->bytes + out->size - 8, "operator", 8) == 0;
		size_t length =
			is_operator ? (*at == '(' ? strspn(at, "()") : strspn(at, "<>=-")) : 0;

		if (length) {
			buffer_add(out, at, MIN(length, 2));
			at += MIN(length, 2) - 1;
		} else if (in_type && !depth && (*at == '>' || starts_with(at, " as "))) {
			in_type = false;
			depth = *at != '>';
		} else if (*at == '<' || *at == '(') {
			depth++;
		} else if (depth) {
			depth -= *at == '>' || *at == ')';
		} else {
			buffer_char(out, *at);
		}
	}
	return buffer_string(out);
}

/* What follows the next "::" or ".", or NULL. */
static const char *inner_scope(const char *name)
{
	name += strcspn(name, ":.");
	return *name ? name + strspn(name, ":.") : NULL;
}

static bool is_like(const char *name, const char *wanted, enum likeness likeness,
		    struct buffer *scratch)
{
	if (likeness != LIKE_LOOSELY)
		return is_same_or_clone(name, wanted);
	for (name = without_brackets(name, scratch); name && *wanted; name = inner_scope(name))
		if (is_same_or_clone(name, wanted))
			return true;
	return false;
}

static bool has_name_like(const struct function *function, const char *wanted,
			  enum likeness likeness, struct buffer *scratch)
{
	function_each_name(name, function)
		if (is_like(name, wanted, likeness, scratch))
			return true;
	return false;
}

static const struct spot *candidate(const struct sample_source *source,
				    const struct hot_spots *spots, size_t event,
				    const struct function *function)
{
	if (function_kind_is_mark(function->kind) ||
	    !filter_has_function(source->options.filter, function))
		return NULL;
	return hot_spots_of(spots, event, function);
}

static struct tacho_error *explain_absence(const struct sample_source *source,
					   const struct hot_spots *spots, size_t event,
					   const char *typed)
{
	struct suggestion suggestion = { .typed = typed };
	scoped_buffer scratch = { 0 };
	struct tacho_error *error = error_new(ENOENT, "no sample of %s has a function '%s'",
					      source->events.items[event]->described.name, typed);

	array_each(function, &source->shared.functions.all) {
		for (size_t other = 0; other < source->events.count; other++)
			if (same_string((*function)->name, typed) &&
			    candidate(source, spots, other, *function))
				return error_advise(error, "--event %s has it",
						    source->events.items[other]->described.name);
		if (!candidate(source, spots, event, *function))
			continue;
		for (const char *name = without_brackets((*function)->name, &scratch); name;
		     name = inner_scope(name))
			suggestion_offer(&suggestion, name);
	}
	return advise_suggestion(error, &suggestion,
				 "`tacho report --percent-limit 0` lists those that were sampled");
}

static int compare_heaviest_first(const void *left, const void *right)
{
	const struct spot *a = *(const struct spot *const *)left;
	const struct spot *b = *(const struct spot *const *)right;

	return COMPARE(total_weight(&b->weights), total_weight(&a->weights))
		       ?: COMPARE(a->key.function->index, b->key.function->index);
}

static struct tacho_error *choose_hottest(const struct sample_source *source,
					  const struct hot_spots *spots, size_t event,
					  struct chosen_functions *out)
{
	const struct spot *best = NULL;

	array_each(function, &source->shared.functions.all) {
		const struct spot *spot = candidate(source, spots, event, *function);

		if (spot && (!best || spot->innermost.weight > best->innermost.weight))
			best = spot;
	}
	if (!best)
		return error_advise(error_new(ENOENT, "no function was sampled"),
				    "record a longer run, or leave out the filters");
	return array_add(out, best) ? NULL : error_no_memory();
}

struct tacho_error *choose_functions(const struct sample_source *source,
				     const struct hot_spots *spots, size_t event, const char *typed,
				     struct chosen_functions *out)
{
	scoped_buffer plain = { 0 };
	scoped_buffer loose = { 0 };
	scoped_buffer scratch = { 0 };

	if (!typed)
		return choose_hottest(source, spots, event, out);
	demangle(typed, &plain);
	const char *const wanted[] = { typed, buffer_string(&plain),
				       without_brackets(buffer_string(&plain), &loose) };

	for (enum likeness likeness = 0; likeness < LIKENESS_COUNT && !out->count; likeness++)
		array_each(function, &source->shared.functions.all) {
			const struct spot *spot = candidate(source, spots, event, *function);

			if (spot &&
			    has_name_like(*function, wanted[likeness], likeness, &scratch) &&
			    !array_add(out, spot))
				return error_no_memory();
		}
	array_sort(out, compare_heaviest_first);
	return out->count ? NULL : explain_absence(source, spots, event, typed);
}
