/* The last counts that each thread's samples brought. */
#include "recorder/group_counts.h"

#include "process/history.h"

struct stream {
	uint32_t pid, tid; /* 0 unless inherited */
	uint64_t counts[];
};

void group_counts_deinit(struct group_counts *counts)
{
	map_deinit_owning(&counts->by_stream);
}

struct moment {
	struct process_table *processes;
	uint64_t time;
};

static bool has_ended(void *entry, void *context)
{
	const struct stream *stream = entry;
	const struct moment *moment = context;

	return stream->tid &&
	       !history_has_thread(moment->processes, stream->pid, stream->tid, moment->time);
}

uint64_t *group_counts_find(struct group_counts *counts, struct process_table *processes,
			    const struct tacho_record *sample, size_t members, bool is_inherited)
{
	const size_t fewest_to_sweep = 1024;
	uint32_t tid = is_inherited ? sample->tid : 0;
	uint64_t key = sample->id << 32 | tid;
	struct stream *stream = map_get(&counts->by_stream, key).pointer;

	if (stream)
		return stream->counts;
	if (counts->by_stream.count >= MAX(counts->sweep_at, fewest_to_sweep)) {
		map_free_if(&counts->by_stream, has_ended,
			    &(struct moment){ processes, sample->time });
		counts->sweep_at = 2 * counts->by_stream.count;
	}
	stream = calloc(1, sizeof(*stream) + members * sizeof(*stream->counts));
	if (!stream || !map_put(&counts->by_stream, key, stream)) {
		free(stream);
		return NULL;
	}
	stream->pid = sample->pid;
	stream->tid = tid;
	return stream->counts;
}
