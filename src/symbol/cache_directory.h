/*
 * The directory of tacho's caches. Only one of this user's own is opened, and not through a link:
 * under sudo, HOME may be another user's, who could otherwise steer where root writes and deletes.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* These give a descriptor, or -1. */
int cache_directory_open(bool creates);
int cache_open_subdirectory(int parent, const char *name, bool creates);
/* For reading. Accepts -1. */
int cache_open_file(int directory, const char *name);

uint64_t cache_size_limit(void);
/* With room to spare, since the recording may be on the same disk, and matters more. */
bool cache_has_room(int fd, uint64_t size);
