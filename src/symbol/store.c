/* The binaries that running processes map. */
#include "symbol/store.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "base/text.h"
#include "process/lineage.h"
#include "process/locate.h"
#include "process/view.h"
#include "system/threads.h"

enum {
	FILES_KEPT = 64,
	MOST_PLAIN_FILES = 4096,
	MOST_ANCESTORS = 64,
	SWEEPS_TO_FREE = 2,
	/* The mappings of a process outlast it by a moment. */
	SWEEPS_AFTER_CHANGE = SWEEPS_TO_FREE + 2
};

static void free_binary(struct binary_store *store, struct binary *binary)
{
	jit_process_free(&store->directories, binary->jit);
	binary_free(binary);
}

void binary_store_deinit(struct binary_store *store)
{
	array_each(binary, &store->all)
		free_binary(store, *binary);
	free(store->all.items);
	free(store->directories.items);
	map_deinit(&store->current);
	map_deinit(&store->generated);
	map_deinit(&store->births);
	map_deinit(&store->runtimes);
	map_deinit(&store->plain_files);
}

static bool has_identity(const void *entry, const void *wanted)
{
	return identity_equal(&((const struct binary *)entry)->identity, wanted);
}

/* Consumes `binary`, which may be NULL. */
static bool adopt(struct binary_store *store, struct binary *binary, uint64_t since)
{
	if (!binary || !array_add(&store->all, binary)) {
		binary_free(binary);
		return false;
	}
	binary->since = since;
	binary->code.id = ++store->last_id;
	return true;
}

/* Containers that share a /tmp use the same inner pids, and so the same map, one after another. */
static void retire_namesakes(struct binary_store *store, const struct jit_process *process)
{
	if (!process->is_nested)
		return;
	map_each(slot, &store->generated) {
		struct jit_process *other = ((struct binary *)slot->value.pointer)->jit;

		if (other->directory == process->directory &&
		    other->inner_pid == process->inner_pid)
			jit_process_retire(other, process->started);
	}
}

/* These give NULL when out of memory. */
static struct binary *new_generated(struct binary_store *store, struct jit_origin origin,
				    struct binary *parent)
{
	struct identity identity = names_jit_identity(origin.pid);
	struct binary *binary = binary_new(&identity, NULL, "");

	if (!adopt(store, binary, origin.seen))
		return NULL;
	origin.clock = store->clock;
	origin.parent = parent ? parent->jit : NULL;
	binary->code.is_generated = true;
	binary->forked_from = parent;
	binary->runtime =
		map_get(&store->runtimes, origin.pid).number ?: (parent ? parent->runtime : 0);
	binary->jit = jit_process_new(&store->directories, &origin);
	return binary->jit ? binary : NULL;
}

static struct binary *add_generated(struct binary_store *store, uint32_t pid, uint64_t time,
				    struct binary *parent)
{
	struct jit_origin origin = { .pid = pid,
				     .born = map_get(&store->births, pid).number / 2,
				     .seen = time };
	struct binary *binary = new_generated(store, origin, parent);

	if (!binary)
		return NULL;
	retire_namesakes(store, binary->jit);
	store->wants_watch = true;
	return map_put(&store->generated, pid, binary) ? binary : NULL;
}

/* A process whose fork was not seen may still run code of its ancestors. */
static struct binary *open_generated(struct binary_store *store, uint32_t pid, uint64_t time)
{
	uint32_t unknown[MOST_ANCESTORS];
	struct binary *binary = NULL;
	size_t count = 0;

	while ((pid || !count) && count < COUNT_OF(unknown) &&
	       !(binary = map_get(&store->generated, pid).pointer)) {
		unknown[count++] = pid;
		pid = map_get(&store->births, pid).number % 2 ? 0 : lineage_forked_from(pid);
	}
	while (count && (binary = add_generated(store, unknown[--count], time, binary)))
		;
	return binary;
}

/* A child shows its parent's dump too, which is all that tells of a parent that has ended. */
static bool open_dump(struct binary_store *store, struct binary *binary,
		      const struct tacho_record *record)
{
	uint32_t pid = jit_dump_pid(record->mmap.path);
	struct binary *author = binary;

	while (author->jit->inner_pid && author->jit->inner_pid != pid && author->forked_from)
		author = author->forked_from;
	if (author->jit->inner_pid && author->jit->inner_pid != pid) {
		struct jit_origin origin = {
			.pid = pid, .born = 1, .seen = record->time, .has_only_dump = true
		};

		if (!(author->forked_from = new_generated(store, origin, NULL)))
			return false;
		author->forked_from->jit->user = binary->jit->first_user;
		author->forked_from->jit->inner_pid = pid;
		author->jit->parent = author->forked_from->jit;
		author = author->forked_from;
	}
	jit_process_open_dump(author->jit, &record->mmap);
	return true;
}

/* Consumes `elf`, which may be NULL. */
static struct binary *add_file(struct binary_store *store, uint32_t pid, uint64_t time,
			       const struct identity *identity, struct elf_image *elf)
{
	uint64_t key = identity_hash(identity);
	struct binary *known = map_find(&store->current, &key, has_identity, identity);
	bool lacked_descriptor = !elf && errno == EMFILE;
	char root[32];

	if (elf && store->descriptor_limit && elf->fd >= store->descriptor_limit) {
		elf_close(take(elf));
		lacked_descriptor = true;
	}
	if (known && (known->code.elf ? elf_is_unchanged(known->code.elf) : !elf)) {
		elf_close(elf);
		return known;
	}
	snprintf(root, sizeof(root), "/proc/%d/root", thread_still_running((int)pid));
	struct binary *binary = binary_new(identity, elf, root);

	if (!adopt(store, binary, time))
		return NULL;
	binary->lacked_descriptor = lacked_descriptor;
	if (known)
		known->is_replaced = true;
	/* Packages replace their files, and never overwrite them. */
	if (!path_is_packaged(identity->path))
		binary_read_symbols(binary);
	return map_put(&store->current, key, binary) ? binary : NULL;
}

/* Consumes `elf`. */
static struct binary *add_member(struct binary_store *store, const struct tacho_record *record,
				 struct elf_image *elf)
{
	scoped_buffer path = { 0 };
	struct identity identity = identity_of_member(&record->mmap, elf, &path);

	if (!path.failed)
		return add_file(store, record->mmap.pid, record->time, &identity, elf);
	elf_close(elf);
	return NULL;
}

static struct binary *open_file(struct binary_store *store, const struct tacho_record *record,
				const struct identity *identity)
{
	const struct tacho_mmap *mmap = &record->mmap;
	uint64_t hash = identity_hash(identity), key = hash;
	struct binary *known = map_find(&store->current, &key, has_identity, identity);
	struct plain_file plain = { .bare_until = map_get(&store->plain_files, hash).number };

	if (known && known->code.elf &&
	    elf_has_code_in(known->code.elf, mmap->file_offset, mmap->size) &&
	    elf_is_unchanged(known->code.elf))
		return known;
	if (mmap->file_offset < plain.bare_until)
		return open_generated(store, mmap->pid, record->time);
	struct elf_image *elf = locate_mapped_code(
		mmap, clock_convert(record->time, store->clock, CLOCK_REALTIME), &plain);

	if (elf && elf->base)
		return add_member(store, record, elf);
	/* No loader shares a library's code. */
	bool is_shared = !identity->build_id.size && (mmap->flags & MAP_SHARED);

	if (elf || !(plain.was_seen || is_shared || jit_may_be_in(identity)))
		return add_file(store, mmap->pid, record->time, identity, elf);
	if (store->plain_files.count >= MOST_PLAIN_FILES)
		map_deinit(&store->plain_files);
	if (plain.bare_until && !map_put_number(&store->plain_files, hash, plain.bare_until))
		return NULL;
	return open_generated(store, mmap->pid, record->time);
}

static bool note_runtime(struct binary_store *store, uint32_t pid, enum runtime runtime)
{
	struct binary *generated = map_get(&store->generated, pid).pointer;

	if (generated)
		generated->runtime = runtime;
	return map_put_number(&store->runtimes, pid, runtime);
}

static void mark_used(struct binary_store *store, struct binary *binary)
{
	binary->idle_sweeps = 0;
	binary->last_use = ++store->uses;
}

struct tacho_error *binary_store_open(struct binary_store *store, const struct tacho_record *record,
				      struct binary **out)
{
	struct identity identity = identity_of(&record->mmap);
	bool is_dump = jit_dump_pid(identity.path);
	uint32_t pid = record->mmap.pid;
	struct binary *binary = *out = is_dump || identity_is_anonymous(&identity)
					       ? open_generated(store, pid, record->time)
					       : open_file(store, record, &identity);

	if (!binary || (is_dump && !open_dump(store, binary, record)) ||
	    (binary->runtime && !binary->jit && !note_runtime(store, pid, binary->runtime)))
		return error_no_memory();
	mark_used(store, binary);
	store->sweeps_due = SWEEPS_AFTER_CHANGE;
	return NULL;
}

struct tacho_error *binary_store_add_copied(struct binary_store *store, uint32_t pid, uint64_t time,
					    struct copied_code *code, struct binary **out)
{
	*out = add_file(store, pid, time, &code->identity, take(code->elf));
	if (!*out)
		return error_no_memory();
	if (code->is_unpacked && map_get(&store->runtimes, pid).number == RUNTIME_UPX)
		(*out)->runtime = RUNTIME_UPX;
	mark_used(store, *out);
	return NULL;
}

struct tacho_error *binary_store_watch(struct binary_store *store, uint64_t *pause)
{
	*pause = UINT64_MAX;
	map_each(slot, &store->generated) {
		uint64_t own =
			jit_process_watch(((struct binary *)slot->value.pointer)->jit, false);

		if (!own)
			return error_no_memory();
		*pause = MIN(*pause, own);
	}
	return NULL;
}

static struct tacho_error *begin_life(struct binary_store *store, uint32_t pid, uint64_t time,
				      bool is_fork)
{
	struct binary *earlier = map_get(&store->generated, pid).pointer;

	if (earlier)
		jit_process_retire(earlier->jit, time);
	map_remove(&store->generated, pid);
	map_remove(&store->runtimes, pid);
	return map_put_number(&store->births, pid, 2 * (time ?: 1) + is_fork) ? NULL
									      : error_no_memory();
}

/* Parent and child go on to put different code into the memory that both have. */
static struct tacho_error *inherit(struct binary_store *store, struct process_table *processes,
				   const struct tacho_record *fork)
{
	struct binary *parent = map_get(&store->generated, fork->task.parent_pid).pointer;
	uint32_t pid = fork->task.pid;

	if (!parent)
		return NULL;
	scoped(views_deinit) struct views views = { .table = processes };
	const struct view *view = views_find(&views, pid, fork->time);
	struct binary *child = add_generated(store, pid, fork->time, parent);

	/* What the parent lists from here on is not the child's. */
	if (!view || !child || !jit_process_watch(parent->jit, true))
		return error_no_memory();
	for (size_t i = 0; i < view->code.count; i++) {
		const struct code_region *region = &view->code.regions[i];
		struct tacho_record record = {
			.type = PERF_RECORD_MMAP2,
			.time = fork->time,
			.mmap = { .pid = pid,
				  .tid = pid,
				  .start = region->start,
				  .size = region->end - region->start,
				  .path = "//anon" },
		};

		if (region->code == &parent->code)
			TRY(process_table_map(processes, &record, &child->code));
	}
	return NULL;
}

struct tacho_error *binary_store_follow(struct binary_store *store, struct process_table *processes,
					const struct tacho_record *record)
{
	const struct tacho_task *task = &record->task;

	store->sweeps_due = SWEEPS_AFTER_CHANGE;
	if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		return begin_life(store, record->comm.pid, record->time, false);
	if (record->type == PERF_RECORD_EXIT && task->tid == task->pid) {
		map_remove(&store->births, task->pid);
		map_remove(&store->runtimes, task->pid);
	}
	/* That flag marks a process that was already running. */
	if (record->type != PERF_RECORD_FORK || task->pid == task->parent_pid ||
	    (record->misc & PERF_RECORD_MISC_FORK_EXEC))
		return NULL;
	TRY(begin_life(store, task->pid, record->time, true));
	return inherit(store, processes, record);
}

bool binary_store_wants_sweep(const struct binary_store *store)
{
	bool has_only_current_files = store->all.count == store->current.count;

	return store->sweeps_due && (store->all.count > FILES_KEPT || !has_only_current_files);
}

static bool is_idle(const struct binary *binary)
{
	return binary->idle_sweeps >= SWEEPS_TO_FREE && !binary->is_needed;
}

static bool is_worth_keeping(const struct binary *binary)
{
	return is_idle(binary) && binary->code.elf && !binary->is_replaced;
}

/* The idle files that were last used at this point or later are kept. */
static uint64_t oldest_use_kept(const struct binary_store *store)
{
	uint64_t limit = UINT64_MAX;

	for (int kept = 0; limit && kept < FILES_KEPT; kept++) {
		uint64_t next = 0;

		array_each(binary, &store->all)
			if (is_worth_keeping(*binary) && (*binary)->last_use < limit)
				next = MAX(next, (*binary)->last_use);
		limit = next;
	}
	return limit;
}

/* A file that there is no memory to list is only opened again. */
static void list_current_files(struct binary_store *store)
{
	map_deinit(&store->current);
	array_each(entry, &store->all) {
		struct binary *binary = *entry;
		uint64_t key = identity_hash(&binary->identity);

		if (!binary->code.is_generated && !binary->is_replaced &&
		    !map_find(&store->current, &key, has_identity, &binary->identity))
			binary->is_replaced = !map_put(&store->current, key, binary);
	}
}

/* Backwards, since a child comes after its parent, whose names it needs. */
static void count_idleness(struct binary_store *store, const struct map *ids_in_use)
{
	array_each(binary, &store->all)
		(*binary)->is_needed = false;
	for (size_t i = store->all.count; i--;) {
		struct binary *binary = store->all.items[i];

		if (map_get(ids_in_use, binary->code.id).number)
			mark_used(store, binary);
		else
			binary->idle_sweeps++;
		if (binary->forked_from && !is_idle(binary))
			binary->forked_from->is_needed = true;
	}
}

void binary_store_sweep(struct binary_store *store, const struct map *ids_in_use,
			void (*on_free)(void *context, struct binary *), void *context)
{
	count_idleness(store, ids_in_use);
	uint64_t oldest_kept = oldest_use_kept(store);
	size_t kept = 0;

	for (size_t i = store->all.count; i--;) {
		struct binary *binary = store->all.items[i];

		if (!is_idle(binary) ||
		    (is_worth_keeping(binary) && binary->last_use >= oldest_kept))
			continue;
		on_free(context, binary);
		if (binary->jit && map_get(&store->generated, binary->jit->pid).pointer == binary)
			map_remove(&store->generated, binary->jit->pid);
		free_binary(store, take(store->all.items[i]));
	}
	array_each(binary, &store->all)
		if (*binary)
			store->all.items[kept++] = *binary;
	store->sweeps_due -= store->sweeps_due > 0;
	if (kept == store->all.count)
		return;
	store->all.count = kept;
	list_current_files(store);
}
