/*
 * A function starts where a call leads, and where no code falls through to and no jump passes over.
 * One that is only ever jumped to from its neighbour counts as a part of that.
 */
#include "unwind/function_starts.h"

#include "base/scoped.h"
#include "unwind/code_reader.h"

/* Code without symbols is mostly called from its own source file, and so from nearby. */
#define NEARBY (16 * KIB)

struct start {
	uint64_t address;
	bool is_called;
	int jumps_over; /* at first, how many more than over the one before */
};

struct jump {
	uint64_t from, to;
};

struct division {
	ARRAY(struct start) starts;
};

struct sweep {
	struct code_reader reader;
	uint64_t start, end; /* of the gap */
	struct division *division;
	ARRAY(struct jump) jumps;
	bool failed;
};

void function_starts_deinit(struct function_starts *starts)
{
	map_each(slot, &starts->by_gap)
		free(((struct division *)slot->value.pointer)->starts.items);
	map_deinit_owning(&starts->by_gap);
}

static bool is_in_gap(const struct sweep *sweep, uint64_t address)
{
	return address >= sweep->start && address < sweep->end;
}

static void add_start(struct sweep *sweep, uint64_t address, bool is_called)
{
	if (is_in_gap(sweep, address))
		sweep->failed |= !array_add(&sweep->division->starts,
					    (struct start){ address, is_called, 0 });
}

static void decode(struct sweep *sweep, uint64_t address, uint64_t end)
{
	bool is_start = true;

	for (struct instruction next; address < end; address += next.size) {
		code_reader_describe(&sweep->reader, address, &next);
		uint64_t target = address + next.size + (uint64_t)next.distance;

		if (next.control == PADS)
			continue;
		if (is_start)
			add_start(sweep, address, false);
		/* 32-bit x86 calls the next instruction to learn its own address. */
		if (next.control == CALLS && next.distance)
			add_start(sweep, target, true);
		if (next.control >= BRANCHES && next.control <= JUMPS &&
		    is_in_gap(sweep, address) && is_in_gap(sweep, target))
			sweep->failed |=
				!array_add(&sweep->jumps, (struct jump){ address, target });
		is_start =
			next.control >= JUMPS && next.control != ENTERS_KERNEL && !is_call(&next);
	}
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct start *)left)->address,
		       ((const struct start *)right)->address);
}

static size_t starts_up_to(const struct division *division, uint64_t address)
{
	return count_up_to(division->starts.items, division->starts.count, address, address);
}

static void join_by_jumps(struct sweep *sweep)
{
	struct division *division = sweep->division;
	struct start *starts = division->starts.items;
	size_t count = division->starts.count, kept = 0;
	scoped_memory size_t *called_before = calloc(count + 1, sizeof(*called_before));
	int jumps_over = 0;

	sweep->failed |= !called_before;
	if (!called_before)
		return;
	for (size_t i = 0; i < count; i++)
		called_before[i + 1] = called_before[i] + starts[i].is_called;
	array_each(jump, &sweep->jumps) {
		size_t first = starts_up_to(division, MIN(jump->from, jump->to));
		size_t after = starts_up_to(division, MAX(jump->from, jump->to));
		bool is_tail_call = called_before[first] != called_before[after];

		if (first == after || is_tail_call)
			continue;
		starts[first].jumps_over++;
		if (after < count)
			starts[after].jumps_over--;
	}
	for (size_t i = 0; i < count; i++) {
		jumps_over += starts[i].jumps_over;
		if (!jumps_over && (!kept || starts[kept - 1].address != starts[i].address))
			starts[kept++] = starts[i];
	}
	division->starts.count = kept;
}

static const struct arch *arch_of(const struct elf_image *elf)
{
	static const struct arch *const all[] = { &arch_x86_64, &arch_i386, &arch_arm64 };

	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (arch_runs(all[i], elf))
			return all[i];
	return NULL;
}

static bool divide(const struct code *code, const Elf64_Phdr *segment, uint64_t start, uint64_t end,
		   struct division *out)
{
	const struct arch *arch = arch_of(code->elf);
	scoped_memory struct sweep *sweep = arch ? calloc(1, sizeof(*sweep)) : NULL;

	if (!sweep)
		return !arch;
	sweep->reader.arch = arch;
	sweep->reader.code = code;
	sweep->start = start;
	sweep->end = end;
	sweep->division = out;
	if (!code_reader_bytes(&sweep->reader, start))
		return true;
	decode(sweep, MAX(minus(start, NEARBY) & ~(uint64_t)3, segment->p_vaddr), start);
	decode(sweep, start, end);
	decode(sweep, end, MIN(end + NEARBY, segment->p_vaddr + segment->p_filesz));
	array_sort(&out->starts, compare_starts);
	join_by_jumps(sweep);
	free(sweep->jumps.items);
	return !sweep->failed;
}

bool function_starts_narrow(struct function_starts *starts, const struct code *code,
			    uint64_t elf_address, uint64_t *start, uint64_t *end)
{
	const Elf64_Phdr *segment = elf_segment_at(code->elf, elf_address);
	uint64_t first = segment ? MAX(*start, segment->p_vaddr) : 0;
	uint64_t last = segment ? MIN(*end, segment->p_vaddr + segment->p_filesz) : 0;
	struct division *division = map_get(&starts->by_gap, first).pointer;

	*start = elf_address;
	*end = elf_address + 1;
	if (!segment)
		return true;
	if (!division) {
		division = calloc(1, sizeof(*division));
		if (!division || !map_put(&starts->by_gap, first, division)) {
			free(division);
			return false;
		}
		if (!divide(code, segment, first, last, division)) {
			division->starts.count = 0;
			return false;
		}
	}
	size_t below = starts_up_to(division, elf_address);

	if (below) {
		*start = division->starts.items[below - 1].address;
		*end = below < division->starts.count ? division->starts.items[below].address
						      : last;
	}
	return true;
}
