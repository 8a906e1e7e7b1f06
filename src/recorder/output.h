/* The files of a recording, one after the other. Each is complete in itself. */
#pragma once

#include "process/table.h"
#include "recorder/capture.h"
#include "recorder/namer.h"
#include "recorder/outlet.h"
#include "recording/claim.h"

struct piece {
	struct writer writer;
	struct compressor *compressor;
	struct sample_counts counts;
	struct limit_list cuts, limits; /* its own, beside those of every file */
	size_t lasting_limits;		/* how many of those it has */
};

/* A zeroed one can be closed. */
struct output {
	const struct record_options *options;
	struct piece *current, *next;
	struct claim claim;
	struct namer namer;
	struct capture *capture;
	struct description *description;
	struct process_table *processes;
	bool has_kernel;
	/* Of the files that are finished, but for what readers wrote themselves. */
	struct sample_counts counts;
	struct limit_list cuts;
	uint64_t files, size;
	uint64_t start_time; /* of the present file, or the next */
	ARRAY(char *) kept;  /* their paths, oldest first, if only so many are to be kept */
	uint64_t last_stamp;
	struct buffer last_path, lasting_names;
};

/* Prepares the first file, which finds out whether it can be written. */
struct tacho_error *output_open(struct output *output, const struct record_options *options);
void output_close(struct output *output);
/* Says what the files are of. Both must outlive the output. */
void output_describe(struct output *output, struct capture *capture,
		     struct process_table *processes);

/* Creates output->next, as yet without a name. */
struct tacho_error *output_prepare(struct output *output);
/* Removes it again. */
void output_abandon(struct output *output);
/* Makes it output->current, and writes what samples to come need to be understood. */
struct tacho_error *output_begin(struct output *output);
/* Gives it the name that was asked for. */
struct tacho_error *output_publish(struct output *output);
/* The records go to `outlet` if there is one. */
struct tacho_error *output_write(struct output *output, const struct parcel *parcel,
				 struct outlet *outlet);
/* Adds entries to the names of this file and of every later one. */
struct tacho_error *output_keep_names(struct output *output, const struct buffer *entries);
/* Of all the files so far, but for what readers wrote themselves. */
uint64_t output_size(const struct output *output);
struct tacho_error *output_end_round(struct output *output);
/* Completes it, up to `end_time`. If `is_stamped`, its name gets the time as a suffix. */
struct tacho_error *output_finish(struct output *output, uint64_t sideband_lost, uint64_t end_time,
				  bool is_stamped);

/* Does a little slow work that would have to be done later. False if there is none. */
bool output_work_ahead(struct output *output);
/* For tracker_sweep(). */
void output_forget_binary(void *output, struct binary *binary);
