/* What the browser asks of a profile. */
#include "tui/figures.h"

#define FUNCTION_KEYS (BIT(SORT_FUNCTION) | BIT(SORT_FILE))

enum {
	INSIDE,
	OUTSIDE
};

uint64_t function_id(const struct function *function)
{
	return hash_text(hash_text(function->kind, function->name), function->file) | 1;
}

/* Folded stacks have only names. */
static uint64_t thread_id(const struct origin *origin)
{
	return (origin->tid ? hash_mix(0, (uint64_t)origin->pid << 32 | origin->tid)
			    : hash_text(0, origin->thread)) |
	       1;
}

const char *origin_name(const struct profile *profile, const struct origin *thread)
{
	const char *last = thread->tid ? map_get(&profile->name_by_tid, thread->tid).pointer : NULL;
	const char *name = last ?: thread->thread;

	return *name ? name : "[unnamed]";
}

/* Places by function, and origins as INSIDE or OUTSIDE. */
static bool classify(struct classes *classes, const struct scope *scope)
{
	const struct profile *profile = scope->profile;

	if (!classes_init(classes, profile, FUNCTION_KEYS))
		return false;
	for (size_t i = 0; i < profile->origins.count; i++)
		classes->of_origin[i] =
			!scope->thread || thread_id(&profile->origins.items[i]) == scope->thread
				? INSIDE
				: OUTSIDE;
	return true;
}

static struct tacho_error *add_functions(const struct scope *scope, bool follows_filter,
					 struct entries *out)
{
	scoped(classes_deinit) struct classes classes = { 0 };
	scoped(rows_deinit) struct rows rows = { 0 };

	if (!classify(&classes, scope))
		return error_no_memory();
	if (follows_filter)
		classes_follow_filter(&classes, scope->profile);
	TRY(profile_weigh(scope->profile, scope->section, &classes, &rows));
	array_each(row, &rows) {
		const struct function *function = scope->profile->places.items[row->place].function;

		if (row->origin == INSIDE && row->total.samples &&
		    !array_add(out, (struct entry){ .id = function_id(function),
						    .function = function,
						    .self = row->self,
						    .total = row->total,
						    .is_inlined = !row->is_called }))
			return error_no_memory();
	}
	return NULL;
}

struct tacho_error *list_functions(const struct scope *scope, struct entries *out)
{
	return add_functions(scope, true, out);
}

/* Finds the entry with the id and role of `blank`, or adds that. NULL when out of memory. */
static struct entry *entry_like(struct entry blank, struct entries *entries, struct map *indexes)
{
	uint64_t key = blank.id + blank.role, number = map_get(indexes, key).number;

	if (!number &&
	    (!array_add(entries, blank) || !map_put_number(indexes, key, entries->count)))
		return NULL;
	return &entries->items[(number ?: entries->count) - 1];
}

struct tacho_error *list_threads(const struct scope *scope, struct entries *out)
{
	const struct profile *profile = scope->profile;
	scoped(classes_deinit) struct classes classes = { 0 };
	scoped(rows_deinit) struct rows rows = { 0 };
	scoped(map_deinit) struct map indexes = { 0 };
	size_t kept = 0;

	if (!classes_init(&classes, profile, FUNCTION_KEYS))
		return error_no_memory();
	for (size_t i = 0; i < profile->origins.count; i++) {
		const struct origin *origin = &profile->origins.items[i];
		struct entry *entry = entry_like(
			(struct entry){ .id = thread_id(origin), .thread = origin }, out, &indexes);

		if (!entry)
			return error_no_memory();
		classes.of_origin[i] = (uint32_t)(entry - out->items);
	}
	TRY(profile_weigh(profile, scope->section, &classes, &rows));
	array_each(row, &rows) {
		struct entry *entry = &out->items[row->origin];

		amount_add(&entry->total, &row->self);
		if (row->self.weight > entry->self.weight) {
			entry->self = row->self;
			entry->function = profile->places.items[row->place].function;
		}
	}
	array_each(entry, out)
		if (entry->total.samples)
			out->items[kept++] = *entry;
	out->count = kept;
	return NULL;
}

struct tacho_error *stacks_init(struct stacks *stacks, const struct scope *scope)
{
	const struct tree *from = &scope->section->tree;
	scoped(classes_deinit) struct classes classes = { 0 };
	scoped_memory struct amount *sums = tree_sum(from);
	scoped_memory uint32_t *images = calloc(from->nodes.count + 1, sizeof(*images));
	uint32_t root = NO_NODE;

	stacks->profile = scope->profile;
	if (!sums || !images || !classify(&classes, scope) ||
	    !tree_descend(&stacks->tree, &root, 0))
		return error_no_memory();
	for (size_t i = 0; i < from->nodes.count; i++) {
		const struct tree_node *node = &from->nodes.items[i];

		if (node->parent == NO_NODE) {
			images[i] = classes.of_origin[node->label] == INSIDE ? root : NO_NODE;
		} else {
			images[i] = sums[i].samples ? images[node->parent] : NO_NODE;
			if (images[i] != NO_NODE &&
			    !tree_descend(&stacks->tree, &images[i], classes.of_place[node->label]))
				return error_no_memory();
		}
		if (images[i] != NO_NODE)
			amount_add(&stacks->tree.nodes.items[images[i]].own, &node->own);
	}
	stacks->sums = tree_sum(&stacks->tree);
	return stacks->sums ? NULL : error_no_memory();
}

void stacks_deinit(struct stacks *stacks)
{
	tree_deinit(&stacks->tree);
	free(stacks->sums);
	*stacks = (struct stacks){ 0 };
}

/* Whether the same call is made further out, where its samples have been counted. */
static bool is_repeated(const struct tree_node *nodes, uint32_t call)
{
	uint32_t callee = nodes[call].label, caller = nodes[nodes[call].parent].label;

	for (uint32_t at = nodes[call].parent; nodes[at].parent; at = nodes[at].parent)
		if (nodes[at].label == callee && nodes[nodes[at].parent].label == caller)
			return true;
	return false;
}

static bool add_call(const struct stacks *stacks, uint32_t call, enum role role,
		     struct entries *out, struct map *indexes)
{
	const struct tree_node *nodes = stacks->tree.nodes.items;
	const struct function *other =
		stacks_function(stacks, role == ROLE_CALLER ? nodes[call].parent : call);
	struct entry *entry = entry_like(
		(struct entry){ .id = function_id(other), .function = other, .role = role }, out,
		indexes);

	if (!entry)
		return false;
	amount_add(&entry->self, &nodes[call].own);
	if (!is_repeated(nodes, call))
		amount_add(&entry->total, &stacks->sums[call]);
	return true;
}

static void entries_deinit(struct entries *entries)
{
	free(entries->items);
}

struct tacho_error *list_relatives(const struct scope *scope, uint64_t function,
				   struct entries *out)
{
	scoped(entries_deinit) struct entries all = { 0 };
	scoped(stacks_deinit) struct stacks stacks = { 0 };
	scoped(map_deinit) struct map indexes = { 0 }, inlined = { 0 };
	struct entry subject = { 0 };
	bool ok = true;

	TRY(add_functions(scope, false, &all));
	array_each(entry, &all) {
		ok &= !entry->is_inlined || map_put_number(&inlined, entry->id, 1);
		if (entry->id == function)
			subject = *entry;
	}
	if (!subject.function)
		return NULL;
	subject.role = ROLE_SUBJECT;
	TRY(stacks_init(&stacks, scope));
	for (uint32_t call = 1; ok && call < stacks.tree.nodes.count; call++) {
		uint32_t parent = stacks.tree.nodes.items[call].parent;

		if (parent && stacks_function(&stacks, call) == subject.function)
			ok = add_call(&stacks, call, ROLE_CALLER, out, &indexes);
		if (ok && stacks_function(&stacks, parent) == subject.function)
			ok = add_call(&stacks, call, ROLE_CALLEE, out, &indexes);
	}
	array_each(entry, out)
		entry->is_inlined = map_get(&inlined, entry->id).number;
	return ok && array_add(out, subject) ? NULL : error_no_memory();
}
