/* A callchain from the calls that the processor recorded. */
#include "recording/branch_calls.h"

struct tacho_error *branch_calls_follow(struct tacho_sample *sample, struct buffer *storage)
{
	size_t user = 0;

	while (user < sample->callchain_length && sample->callchain[user] != PERF_CONTEXT_USER)
		user++;
	if (user == sample->callchain_length || !sample->branch_count)
		return NULL;
	storage->size = 0;
	buffer_add(storage, sample->callchain, (user + 1) * sizeof(uint64_t));
	buffer_u64(storage, user + 1 < sample->callchain_length ? sample->callchain[user + 1]
								: sample->branches->to);
	/* The marker says that the address is the call's own, and not the one after it. */
	for (size_t i = 0; i < sample->branch_count; i++) {
		buffer_u64(storage, PERF_CONTEXT_USER);
		buffer_u64(storage, sample->branches[i].from);
	}
	TRY(buffer_error(storage));
	sample->callchain = (const void *)storage->bytes;
	sample->callchain_length = storage->size / sizeof(uint64_t);
	return NULL;
}
