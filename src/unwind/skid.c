/* Puts the address of a precise event in its place in a stack that was taken a little later. */
#include "unwind/skid.h"

#include "unwind/callchain.h"
#include "unwind/walker.h"

enum {
	MOST_CALLS = 4,	  /* that the thread may have made meanwhile */
	MOST_BYTES = 128, /* of code that it may have run since a return */
};

/* By runtime address. */
struct function {
	const struct code_region *region;
	uint64_t start, end;
};

static bool find_function(const struct code_map *code, uint64_t address, struct function *out)
{
	const struct code_region *region = code_map_find(code, address);
	struct go_function in_go;
	struct cfi_entry entry;
	uint64_t elf_address;

	if (!region || !region->code->elf ||
	    !elf_address_of(region->code->elf, region_file_offset(region, address), &elf_address))
		return false;
	uint64_t bias = address - elf_address;

	if (go_table_find(&region->code->go, elf_address, &in_go))
		*out = (struct function){ region, in_go.start + bias, in_go.end + bias };
	else if (code_find_entry(region->code, elf_address, &entry))
		*out = (struct function){ region, entry.start + bias, entry.end + bias };
	else
		return false;
	return true;
}

/* The last byte of a call to `callee` shortly before the address, in the same function; or 0. */
static uint64_t find_call(const struct arch *arch, const struct code_map *code, uint64_t address,
			  const struct function *callee)
{
	uint8_t bytes[CALL_WINDOW + MOST_BYTES];
	struct function caller;
	int64_t distance;

	if (!find_function(code, address, &caller) ||
	    !elf_read(caller.region->code->elf,
		      region_file_offset(caller.region, address) - sizeof(bytes), bytes,
		      sizeof(bytes)))
		return 0;
	for (size_t back = 0; back <= MOST_BYTES && address - back > caller.start; back++)
		if (arch->ends_in_call(bytes + MOST_BYTES - back, &distance) && distance &&
		    address - back + (uint64_t)distance == callee->start)
			return address - back - 1;
	return 0;
}

void skid_undo(const struct arch *arch, const struct code_map *code, uint64_t precise_address,
	       uint64_t *entries, size_t *count)
{
	uint64_t *frames = entries + 1;
	size_t depth = 0;
	struct function precise;

	if (!find_function(code, precise_address, &precise))
		return;
	while (depth < MIN(*count - 1, MOST_CALLS) && frames[depth] < CALLCHAIN_TRUNCATED)
		depth++;
	for (size_t i = 0; i < depth; i++) {
		bool is_running = frames[i] - precise.start < precise.end - precise.start;
		uint64_t call = is_running ? 0 : find_call(arch, code, frames[i], &precise);
		size_t kept = *count - 2 - i, place = is_running ? 1 : 2;

		if (!is_running && (!call || *count == WALK_MOST_ENTRIES))
			continue;
		memmove(frames + place, frames + i + 1, kept * sizeof(*frames));
		frames[place - 1] = call;
		frames[0] = precise_address;
		*count = 1 + place + kept;
		return;
	}
}
