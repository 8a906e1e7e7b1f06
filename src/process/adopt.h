/* The records that a running process would have caused, had it been followed from its start. */
#pragma once

#include <tacho/record.h>

#include "base/error.h"
#include "base/map.h"
#include "elf/build_id.h"
#include "system/maps.h"

/* Zero the rest to start. */
struct adopter {
	struct tacho_error *(*on_record)(void *context, const struct tacho_record *record);
	void *context;
	bool wants_data_mappings;
	struct map build_ids; /* by device and inode */
	uint64_t unreadable;  /* processes whose mappings are not ours to see */
};

/* Gives a COMM for each thread and an MMAP2 for each mapping. One that has ended is no error. */
struct tacho_error *adopt_process(struct adopter *adopter, int pid, uint64_t time);
struct tacho_error *adopt_thread(struct adopter *adopter, int pid, int tid, uint64_t time);
void adopter_deinit(struct adopter *adopter);

/* These make an MMAP2 of a record that has its pid and tid. It borrows from them. Signal-safe. */
void adopt_describe_mapping(const struct maps_entry *entry, struct tacho_record *record);
void adopt_give_build_id(const struct build_id *id, struct tacho_record *record);
