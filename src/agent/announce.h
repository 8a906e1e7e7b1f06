/* The side-band records that the kernel would write. All are signal-safe, and false if there was no
 * room. */
#pragma once

#include "elf/build_id.h"
#include "system/maps.h"

enum {
	ANNOUNCEMENT_SIZE = 8192
};

bool announce_name(int tid, const char *name, bool is_new_program);
bool announce_exit(int tid);
/* `room` has ANNOUNCEMENT_SIZE bytes. */
bool announce_mapping(const struct maps_entry *entry, const struct build_id *id, void *room);
