/* A mapped file with what is needed to unwind through it and to name its functions. */
#pragma once

#include "elf/symbols.h"
#include "recording/names.h"
#include "unwind/function_starts.h"

/* What makes or unpacks code in a process, as far as advice depends on it. */
enum runtime {
	RUNTIME_UNKNOWN,
	RUNTIME_JVM,
	RUNTIME_NODE,
	RUNTIME_UPX
};

struct binary {
	struct code code;
	struct identity identity;
	uint64_t since;		  /* when it was first mapped */
	bool lacked_descriptor;	  /* which is why it is unreadable */
	struct jit_process *jit;  /* if it is generated code, whose */
	_Atomic uint64_t samples; /* roughly, and only of generated code */
	/* That a file is, or that made or unpacked this code. It may become known late. */
	_Atomic enum runtime runtime;
	/* These are the store's. */
	struct binary *forked_from;
	uint64_t last_use, idle_sweeps;
	bool is_replaced, is_needed;
	/* Once the binary is shared, the rest belongs to the one thread that names functions. */
	struct elf_image *debug;
	struct elf_symbols symbols;
	struct function_starts starts;
	bool is_indexed, has_frames;
	bool was_judged, lacks_own_tables; /* for advice on truncation */
	char path[];
};

/* Consumes `elf`, which may be NULL. Debug files are sought under `root`. NULL if out of memory. */
struct binary *binary_new(const struct identity *identity, struct elf_image *elf, const char *root);
/* Consumes both images, which may be NULL, and leaves the CFI to binary_load_frames(). */
struct binary *binary_new_bare(const struct identity *identity, struct elf_image *elf,
			       struct elf_image *debug);
/* Once is enough, and after it `code` no longer changes. */
void binary_load_frames(struct binary *binary);
/* Whether its own code seems to have been built without one: the linker and the C library add a
 * few entries to any. */
bool binary_lacks_eh_frame(const struct binary *binary);
void binary_free(struct binary *binary);

static inline struct binary *binary_of(const struct code *code)
{
	return (struct binary *)code;
}

/* For the `nth` sample of some reader. Few are looked at, so that readers seldom meet here. */
static inline void binary_count_sample(const struct code_map *code, uint64_t address, uint64_t nth)
{
	const uint64_t stride = 13;
	const struct code_region *region = nth % stride ? NULL : code_map_find(code, address);

	if (region && region->code->is_generated)
		binary_of(region->code)->samples += stride;
}

/* Happens by itself on first use. Doing it sooner guards against the file being overwritten. */
void binary_read_symbols(struct binary *binary);
/* The symbol that starts at the address; NULL if there is none. */
const char *binary_symbol_at(struct binary *binary, uint64_t elf_address);
/* The function at an offset, named or not. Leaves out->size 0 if the file is unreadable. */
struct tacho_error *binary_find_extent(struct binary *binary, uint64_t file_offset,
				       struct extent *out);
