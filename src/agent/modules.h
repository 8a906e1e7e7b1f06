/*
 * The code that a walk passes through, found as it goes and read in place. The loader says without
 * a lock what is loaded now, so dlopen() and dlclose() need no hooks. Signal-safe.
 */
#pragma once

#include "agent/announce.h"
#include "agent/own_maps.h"
#include "unwind/code.h"

enum {
	MOST_MODULES = 128
};

/* One executable mapping. */
struct module {
	struct code_region region;
	uint64_t fingerprint;  /* 0 unless the loader knows it */
	uint64_t checked_in;   /* the number of a walk */
	uint64_t announced_in; /* an epoch */
	bool is_permanent;     /* it cannot be unloaded, and needs no check */
	struct code code;
	struct elf_image elf;
};

/* A zeroed one is empty. One walk uses it at a time. */
struct modules {
	uint64_t walk, scans_from;
	uint64_t innermost; /* address */
	size_t count, next_to_replace;
	struct module items[MOST_MODULES];
	char text[OWN_MAPS_ROOM];
	uint64_t record[ANNOUNCEMENT_SIZE / 8];
};

/* Every region that it gives has been announced. It is valid for one walk, from `pc`. */
struct code_map modules_begin_walk(struct modules *modules, uint64_t pc);
/* Whether the address is in an object that Go has linked. */
bool modules_is_go(uint64_t address);
/* Has everything announced again, for a new recording or process. No walk may be under way. */
void modules_start_afresh(void);
