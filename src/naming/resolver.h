/*
 * Names the addresses of a recording: by the names that it carries or, if it carries none, by
 * binaries on this machine that have the right build id.
 */
#pragma once

#include "naming/frame.h"
#include "naming/generated.h"
#include "naming/inlined.h"
#include "naming/kernel_names.h"
#include "process/view.h"
#include "recording/simpleperf_symbols.h"
#include "unwind/callchain.h"

/* The time to ask its views for: it has followed no record that is later than the sample. */
#define RESOLVER_NOW (UINT64_MAX - 1)

struct resolver {
	const struct recording_file *file;
	struct shared_names *shared;
	struct process_table processes;
	struct views views, kernel_views;
	struct map objects, functions_by_extent;
	const struct named_object *stored_kernel;
	struct kernel_names kernel;
	struct source_chains kernel_chains;
	struct generated_names generated;
	struct simpleperf_symbols simpleperf;
	uint64_t records_followed, loaded_stamp;
	struct cached_frame *cache;
	unsigned cache_bits;
	uint64_t misses;
	struct buffer text;
	uint64_t time;			   /* of the sample */
	struct generated_source jit_names; /* of its process, if the sample depends on time */
	/* Grows whenever the same address under the same stamp may come to have other frames. */
	uint64_t epoch;
	bool sample_depends_on_time; /* so its frames cannot serve for another sample */
};

/* Call resolver_deinit() even if it fails. */
struct tacho_error *resolver_init(struct resolver *resolver, const struct recording_file *file,
				  struct shared_names *shared);
void resolver_deinit(struct resolver *resolver);
/* Takes the records other than samples, in order of time. */
struct tacho_error *resolver_follow(struct resolver *resolver, const struct tacho_record *record);
/* Comes before a sample's frames are named: what is at a generated address changes with time. */
static inline void resolver_begin_sample(struct resolver *resolver,
					 const struct tacho_record *sample)
{
	resolver->time = sample->time;
	resolver->sample_depends_on_time = false;
}

/* Gives the view's code what is needed to unwind through it, from binaries on this machine. */
struct tacho_error *resolver_load_code(struct resolver *resolver, const struct view *view);
/*
 * Appends the address's frames: any that are inlined, then the function's own. `view` is that of
 * the sample's process, from resolver->views.
 */
struct tacho_error *resolver_name(struct resolver *resolver, const struct view *view,
				  const struct callchain_frame *raw, struct frame_list *frames);
/* Starts to fetch what resolver_name() will look at, so that a stack's cache misses overlap. */
void resolver_prefetch(struct resolver *resolver, const struct view *view,
		       const struct callchain_frame *raw);
