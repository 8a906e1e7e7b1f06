/*
 * Names the addresses of a recording: by the names that it carries or, if it carries none, by
 * binaries on this machine that have the right build id.
 */
#pragma once

#include "process/view.h"
#include "profile/functions.h"
#include "recording/file.h"
#include "symbol/kernel.h"
#include "unwind/callchain.h"

struct frame {
	const struct function *function;
	const char *path;     /* of the mapping; NULL if there is none */
	uint64_t address;     /* at run time */
	uint64_t file_offset; /* in the kernel and outside files, the address */
	uint64_t function_offset;
};

struct resolver {
	const struct recording_file *file;
	const struct notices *notices;
	struct process_table processes;
	struct views views, kernel_views;
	struct function_table functions;
	struct map objects, functions_by_extent;
	const struct named_object *kernel_names;
	struct kernel_symbols local_kernel;
	bool kernel_is_local;
	uint64_t records_followed, loaded_stamp;
	struct cached_frame *cache;
	struct buffer text;
	uint64_t time;			      /* of the sample */
	const struct named_object *jit_names; /* of its process; NULL until they are needed */
	struct cached_jit_function *jit_cache;
};

/* Call resolver_deinit() even if it fails. */
struct tacho_error *resolver_init(struct resolver *resolver, const struct recording_file *file,
				  const struct notices *notices);
void resolver_deinit(struct resolver *resolver);
/* Takes the records other than samples, in order of time. */
struct tacho_error *resolver_follow(struct resolver *resolver, const struct tacho_record *record);
/* Comes before a sample's frames are named: what is at a generated address changes with time. */
static inline void resolver_begin_sample(struct resolver *resolver,
					 const struct tacho_record *sample)
{
	resolver->time = sample->time;
	resolver->jit_names = NULL;
}

/* Gives the view's code what is needed to unwind through it, from binaries on this machine. */
struct tacho_error *resolver_load_code(struct resolver *resolver, const struct view *view);
/* `view` is that of the sample's process, from resolver->views. */
struct tacho_error *resolver_name(struct resolver *resolver, const struct view *view,
				  const struct callchain_frame *raw, struct frame *out);
