/* Unwinds through a binary's code. */
#include "walking.h"

#include "base/scoped.h"
#include "target.h"
#include "unwind/callchain.h"
#include "unwind/walker.h"

enum {
	STACK_START = 0x7000000,
	STACK_WORDS = 192,
	LOAD_ADDRESS = 0x10000000
};

void walk_through(const struct code *code, const uint64_t *file_offsets, size_t count)
{
	const struct arch *arch = code->elf->machine == EM_AARCH64 ? &arch_arm64
				  : code->elf->machine == EM_386   ? &arch_i386
								   : &arch_x86_64;
	struct code_region region = { LOAD_ADDRESS, LOAD_ADDRESS + code->elf->size, 0, code };
	struct registers registers = { .known = BIT(arch->pc + 1) - 1 };
	uint64_t words[STACK_WORDS], entries[WALK_MOST_ENTRIES];
	struct walk_input input = { &(struct code_map){ .regions = &region, .count = 1 },
				    &registers,
				    { STACK_START, (uint8_t *)words, sizeof(words) },
				    0 };
	scoped(walker_deinit) struct walker walker = { 0 };

	require(succeeds(walker_init(&walker, arch)));
	for (size_t i = 0; count && i < STACK_WORDS; i++)
		words[i] = i % 4 == 2 ? STACK_START + 8 * (i + 4)
				      : LOAD_ADDRESS + file_offsets[i % count];
	for (size_t i = 0; i < count; i++) {
		size_t length;

		for (size_t number = 0; number < REGISTER_COUNT; number++)
			registers.values[number] = words[i % 8 + number];
		registers.values[arch->sp] = STACK_START + 8 * (i % 4);
		registers.values[arch->fp] = STACK_START + 16;
		registers.values[arch->pc] = LOAD_ADDRESS + file_offsets[i];
		enum walk_end end = walker_walk(&walker, &input, entries, &length);

		require(length >= 2 && length <= WALK_MOST_ENTRIES);
		require(callchain_is_truncated(entries, length) == (end != WALK_WHOLE));
	}
}
