/* One thing that -i names, giving samples with named stacks. Each kind has a file of its own. */
#pragma once

#include <tacho/record.h>

#include "input/time_range.h"
#include "naming/frame.h"
#include "naming/naming.h"
#include "recording/description.h"
#include "recording/names.h"
#include "recording/source.h"

/* The thread of folded stacks. If they name one, it is their outermost frame. */
#define NO_THREAD_NAME "[any thread]"

struct input;

struct named_sample {
	/* Text fills in what it has of pid, tid, cpu, time and sample.period. */
	const struct tacho_record *record;
	const struct input *input;
	const struct described_event *own_event; /* as its input describes it */
	size_t event; /* an input gives its own index; the source, that among all inputs' events */
	const char *thread, *label; /* interned. The label is NULL if there is none. */
	/* Innermost first. A sample without a callchain has one frame; a wait may have none. */
	const struct frame *frames;
	size_t depth;
	uint64_t stack_id; /* unless 0: samples that have the same have the same frames */
	uint64_t count;	   /* 1, but for a line of folded stacks; the period is that of them all */
	bool has_user_stack, is_truncated, is_unsampled;
};

static inline const char *sample_thread_or_root(const struct named_sample *sample)
{
	return sample->depth && strcmp(sample->thread, NO_THREAD_NAME) == 0
		       ? sample->frames[sample->depth - 1].function->name
		       : sample->thread;
}

/* A kind's own struct starts with this. */
struct input {
	/*
	 * Fills in all but `input` and `own_event`, valid until the next call. Leaves out->record
	 * NULL at the end. Without `wants_names`, it may leave out the thread and the frames.
	 */
	struct tacho_error *(*next)(struct input *input, bool wants_names,
				    struct named_sample *out);
	/* Names any address at the current sample, leaving out what is inlined. May be NULL. */
	struct tacho_error *(*name_address)(struct input *input, uint64_t address, bool in_kernel,
					    struct frame *out);
	void (*close)(struct input *input);
	const char *path; /* for messages */
	const struct description *description;
	const struct map *labels;   /* texts; may be NULL */
	const struct names *stored; /* what a recording says beside its records; may be NULL */
	bool has_names;		    /* so it reads the same on any machine */
	bool finds_events_late;	    /* the description's events grow as it is read */
	bool is_text;
	uint64_t size, position;  /* in bytes. The size of a pipe is 0 until its end. */
	uint64_t lost, throttles; /* so far */
	int64_t surplus;       /* of samples over SAMPLE records, since one may stand for a group */
	struct time_span seen; /* by its records so far, whatever the filter */
	bool has_seen_time;
};

static inline void input_see_time(struct input *input, uint64_t time)
{
	if (time < input->seen.first || !input->has_seen_time)
		input->seen.first = time;
	if (time > input->seen.last)
		input->seen.last = time;
	input->has_seen_time = true;
}

/* When sampling began and ended, or else the most that is known of that so far. */
static inline struct time_span input_span(const struct input *input)
{
	const struct description *description = input->description;

	return description->start_time && description->start_time < description->end_time
		       ? (struct time_span){ description->start_time, description->end_time }
		       : input->seen;
}
