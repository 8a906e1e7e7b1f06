/* This process's mappings, read without allocating, so that a signal handler can. */
#pragma once

#include "system/maps.h"

enum {
	OWN_MAPS_ROOM = 8192
};

/* An entry is valid during its call. `room` has OWN_MAPS_ROOM bytes. */
void own_maps_scan(char *room, void (*on_entry)(void *context, const struct maps_entry *entry),
		   void *context);
/* Keeps a copy, for when the file is out of reach. Not signal-safe. */
void own_maps_keep(void);
