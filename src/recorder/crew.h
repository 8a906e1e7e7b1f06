/* The reader threads of a recording, taken together. */
#pragma once

#include "recorder/reader.h"

/* A zeroed one is empty. */
struct crew {
	const struct record_options *options;
	struct placement placement;
	ARRAY(struct reader *) readers;
	uint64_t stored_size; /* what they wrote themselves, once they have stopped */
};

struct tacho_error *crew_plan(struct crew *crew, const struct capture *capture);
/* `directory` is where they write their own files, or NULL. `setup` is what they have in common. */
struct tacho_error *crew_start(struct crew *crew, struct reader_setup setup,
			       struct writer *directory);
/* Gives whether any had something to flush. */
bool crew_ask_to_flush(struct crew *crew);
struct tacho_error *crew_ask_to_switch(struct crew *crew, struct writer *directory);
bool crew_has_flushed(const struct crew *crew);
/* Of the first that has failed. */
struct tacho_error *crew_failure(struct crew *crew);
void crew_pin(struct crew *crew);
/* Waits until all have emptied their rings and ended. */
struct tacho_error *crew_stop(struct crew *crew);
void crew_deinit(struct crew *crew);
