/* The mappings of a running process, from /proc/PID/maps. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

struct maps_entry {
	uint64_t start, end, file_offset, inode;
	uint32_t major, minor;
	bool readable, writable, executable, is_shared;
	const char *path; /* "" if anonymous */
};

struct maps {
	ARRAY(struct maps_entry) entries;
	struct buffer text;
};

/* False if the process is gone or is not ours to read. */
bool maps_read(const char *root, int pid, struct maps *out);
void maps_deinit(struct maps *maps);
/* The one that holds the address; NULL if none does. */
const struct maps_entry *maps_find(const struct maps *maps, uint64_t address);
/* The path points into the line. Signal-safe. */
bool maps_parse_line(char *at, struct maps_entry *entry);
