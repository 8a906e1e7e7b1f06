/* Holds records back until the samples among them have their user frames. */
#include "input/deferred_stacks.h"

#include <sys/stat.h>

#include "base/scoped.h"
#include "unwind/callchain.h"

#define LONGEST_WAIT (32 * MIB)

/* The user frames of all the samples of one stay in the kernel. */
struct user_stack {
	uint64_t cookie, position; /* the second, of the first record that had the cookie */
	uint64_t *entries;
	size_t count, users;
	bool is_settled; /* its frames have come, or never will */
};

/* In the queue, the record follows. */
struct queued {
	size_t event;
	struct user_stack *stack; /* NULL unless it is a deferred sample */
};

static void release(struct user_stack *stack)
{
	if (!stack || --stack->users)
		return;
	free(stack->entries);
	free(stack);
}

static size_t size_in_queue(const struct perf_event_header *header)
{
	return sizeof(struct queued) + align_up(header->size, sizeof(uint64_t));
}

static const struct queued *oldest(const struct deferred_stacks *stacks)
{
	return stacks->head < stacks->queue.size
		       ? (const void *)(stacks->queue.bytes + stacks->head)
		       : NULL;
}

static void drop_oldest(struct deferred_stacks *stacks)
{
	const struct queued *queued = oldest(stacks);

	stacks->head += size_in_queue((const void *)(queued + 1));
	release(queued->stack);
}

void deferred_stacks_deinit(struct deferred_stacks *stacks)
{
	while (oldest(stacks))
		drop_oldest(stacks);
	map_each(slot, &stacks->by_thread)
		release(slot->value.pointer);
	map_each(slot, &stacks->late)
		release(slot->value.pointer);
	map_deinit(&stacks->by_thread);
	map_deinit(&stacks->late);
	buffer_deinit(&stacks->queue);
	buffer_deinit(&stacks->whole_sample);
}

static void give_up(struct deferred_stacks *stacks, uint32_t tid)
{
	struct user_stack *stack = map_get(&stacks->by_thread, tid).pointer;

	if (!stack)
		return;
	stack->is_settled = true;
	map_remove(&stacks->by_thread, tid);
	release(stack);
}

/* A new cookie shows that the thread has left the kernel since the last. NULL if out of memory. */
static struct user_stack *stack_for(struct deferred_stacks *stacks, uint32_t tid, uint64_t cookie)
{
	struct user_stack *known = map_get(&stacks->by_thread, tid).pointer;

	if (known && known->cookie == cookie)
		return known;
	give_up(stacks, tid);
	scoped_memory struct user_stack *stack = malloc(sizeof(*stack));

	if (!stack || !map_put(&stacks->by_thread, tid, stack))
		return NULL;
	*stack = (struct user_stack){ .cookie = cookie, .position = stacks->position, .users = 1 };
	return take(stack);
}

static bool settle(struct user_stack *stack, const uint64_t *entries, size_t count)
{
	stack->is_settled = true;
	if (stack->count || !count)
		return true;
	stack->entries = malloc(count * sizeof(*entries));
	if (!stack->entries)
		return false;
	memcpy(stack->entries, entries, count * sizeof(*entries));
	stack->count = count;
	return true;
}

/* Gives the stack that the record needs or brings, if any. A sample may follow its frames. */
static struct tacho_error *follow(struct deferred_stacks *stacks, const struct tacho_record *record,
				  struct user_stack **out)
{
	const struct tacho_sample *sample = &record->sample;

	*out = NULL;
	if (sample_is_deferred(record)) {
		*out = stack_for(stacks, record->tid,
				 sample->callchain[sample->callchain_length - 1]);
		if (!*out)
			return error_no_memory();
	} else if (record->type == RECORD_CALLCHAIN_DEFERRED) {
		*out = stack_for(stacks, record->tid, deferred_cookie(record));
		if (!*out || !settle(*out, sample->callchain, sample->callchain_length))
			return error_no_memory();
	} else if (record->type == PERF_RECORD_EXIT) {
		give_up(stacks, record->task.tid);
	} else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		/* The frames that will come are another program's. */
		give_up(stacks, record->comm.tid);
	}
	stacks->position += size_in_queue(record->header);
	return NULL;
}

/* Every record is queued, so that the queue's size bounds the stacks' too. */
static struct tacho_error *enqueue(struct deferred_stacks *stacks,
				   const struct recording_reader *reader)
{
	const struct tacho_record *record = &reader->record;
	struct user_stack *stack;

	TRY(follow(stacks, record, &stack));
	if (stacks->head > stacks->queue.size / 4) {
		buffer_drop_front(&stacks->queue, stacks->head);
		stacks->head = 0;
	}
	struct queued *queued = buffer_reserve(&stacks->queue, size_in_queue(record->header));

	if (!queued)
		return error_no_memory();
	*queued = (struct queued){ reader->event, sample_is_deferred(record) ? stack : NULL };
	if (queued->stack)
		queued->stack->users++;
	memcpy(queued + 1, record->header, record->size);
	stacks->queue.size += size_in_queue(record->header);
	return NULL;
}

/* A thread may sleep in the kernel for hours, so the file is read once more for such stacks. */
static struct tacho_error *find_late_stacks(const char *path, struct map *late)
{
	static const struct notices none;
	scoped(recording_reader_close) struct recording_reader reader = { 0 };
	scoped(deferred_stacks_deinit) struct deferred_stacks scan = { 0 };

	TRY(recording_reader_open(&reader, path, NULL, &none));
	for (const struct tacho_record *record;;) {
		uint64_t position = scan.position;
		struct user_stack *stack;

		TRY(recording_reader_next(&reader, &record));
		if (!record)
			return NULL;
		scan.is_active |=
			sample_is_deferred(record) || record->type == RECORD_CALLCHAIN_DEFERRED;
		if (!scan.is_active)
			continue;
		TRY(follow(&scan, record, &stack));
		if (!stack || !stack->count || position - stack->position <= LONGEST_WAIT ||
		    map_get(late, stack->position).pointer)
			continue;
		if (!map_put(late, stack->position, stack))
			return error_no_memory();
		stack->users++;
	}
}

static bool can_be_read_again(const struct recording_file *file)
{
	struct stat status;

	return !file->is_stdin && !stat(file->path, &status) &&
	       (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

static struct tacho_error *stop_waiting(struct deferred_stacks *stacks,
					const struct recording_file *file, struct user_stack *stack)
{
	if (!stacks->has_sought_late && can_be_read_again(file))
		TRY(find_late_stacks(file->path, &stacks->late));
	stacks->has_sought_late = stack->is_settled = true;
	const struct user_stack *late = map_get(&stacks->late, stack->position).pointer;

	return !late || late->cookie != stack->cookie || settle(stack, late->entries, late->count)
		       ? NULL
		       : error_no_memory();
}

/* The sample's bytes as they would be without deferring, since raw stacks are decoded again. */
static void make_whole(const struct tacho_record *record, const struct user_stack *stack,
		       struct buffer *out)
{
	const struct tacho_sample *sample = &record->sample;
	const uint8_t *start = (const void *)record->header,
		      *chain = (const void *)sample->callchain;
	size_t before = (size_t)(chain - start), given = sample->callchain_length - 2;
	size_t after = record->size - before - sample->callchain_length * sizeof(uint64_t);
	/* The cookie's place takes one entry. */
	size_t room = (UINT16_MAX - record->size) / sizeof(uint64_t) + 1;

	out->size = 0;
	buffer_add(out, start, before + given * sizeof(uint64_t));
	buffer_u64(out, PERF_CONTEXT_USER);
	if (stack->count && stack->count <= room) {
		buffer_add(out, stack->entries, stack->count * sizeof(uint64_t));
	} else {
		if (stack->count)
			buffer_add(out, stack->entries, (room - 1) * sizeof(uint64_t));
		else if (!record_in_kernel(record) && sample->ip && room > 1)
			buffer_u64(out, sample->ip);
		buffer_u64(out, CALLCHAIN_TRUNCATED);
	}
	uint64_t length = (out->size - before) / sizeof(uint64_t);

	buffer_add(out, start + record->size - after, after);
	uint16_t size = (uint16_t)out->size;

	buffer_patch(out, before - sizeof(length), &length, sizeof(length));
	buffer_patch(out, offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static struct tacho_error *dequeue(struct deferred_stacks *stacks, struct recording_reader *reader)
{
	const struct queued *queued = oldest(stacks);
	const struct perf_event_attr *attr =
		&reader->file.description.events.items[queued->event].attr;

	reader->event = queued->event;
	record_decode((const void *)(queued + 1), attr, &reader->record);
	if (queued->stack) {
		make_whole(&reader->record, queued->stack, &stacks->whole_sample);
		TRY(buffer_error(&stacks->whole_sample));
		record_decode((const void *)stacks->whole_sample.bytes, attr, &reader->record);
	}
	drop_oldest(stacks);
	return NULL;
}

struct tacho_error *deferred_stacks_join(struct deferred_stacks *stacks,
					 struct recording_reader *reader,
					 const struct tacho_record **record)
{
	stacks->is_active = true;
	for (;;) {
		TRY(take(*record) ? enqueue(stacks, reader) : NULL);
		const struct queued *queued = oldest(stacks);
		struct user_stack *awaited = queued ? queued->stack : NULL;

		if (awaited && !awaited->is_settled &&
		    stacks->position - awaited->position > LONGEST_WAIT)
			TRY(stop_waiting(stacks, &reader->file, awaited));
		if (queued && (!awaited || awaited->is_settled || stacks->is_read)) {
			*record = &reader->record;
			return dequeue(stacks, reader);
		}
		if (stacks->is_read)
			return NULL;
		TRY(recording_reader_next(reader, record));
		stacks->is_read = !*record;
	}
}
