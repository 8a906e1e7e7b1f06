/* Notices when generated code that was hit is replaced. */
#include "recorder/code_watch.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/scoped.h"
#include "process/memory.h"

enum {
	MOST_READ_AGAIN = 512
};

void code_watch_deinit(struct code_watch *watch)
{
	free(watch->blocks.items);
	map_deinit(&watch->by_address);
}

bool code_watch_add(struct code_watch *watch, uint64_t address)
{
	address &= -JIT_BLOCK_SIZE;
	return array_add(&watch->blocks, (struct watched_block){ .address = address }) &&
	       map_put_number(&watch->by_address, address, watch->blocks.count);
}

/* A runtime patches calls in living code, and fills the room beside it. */
static bool is_other_code(const uint8_t *old, const uint8_t *new)
{
	const uint8_t trap = 0xcc;
	size_t used = 0, changed = 0;

	for (size_t i = 0; i < JIT_BLOCK_SIZE; i++) {
		bool is_used = old[i] && old[i] != trap;

		used += is_used;
		changed += is_used && old[i] != new[i];
	}
	return 2 * changed > used;
}

bool code_watch_read(struct code_watch *watch, const struct jit_process *process,
		     bool (*on_replaced)(void *context, uint64_t address), void *context)
{
	scoped_fd memory = process_memory_open(process->pid);
	size_t old_count = watch->read_count, again = MIN(old_count, MOST_READ_AGAIN);
	uint64_t now = clock_ns(process->clock);

	while (memory >= 0 && (again || watch->read_count < watch->blocks.count)) {
		struct watched_block *block =
			&watch->blocks
				 .items[again ? watch->next++ % old_count : watch->read_count++];
		uint8_t bytes[JIT_BLOCK_SIZE];

		again -= again > 0;
		if (!file_read_at(memory, bytes, sizeof(bytes), block->address))
			continue;
		if (is_other_code(block->bytes, bytes)) {
			block->replacement = (struct jit_replacement){ block->read_at, now };
			if (!on_replaced(context, block->address))
				return false;
		}
		memcpy(block->bytes, bytes, sizeof(bytes));
		block->read_at = now;
	}
	return true;
}

struct jit_replacement code_watch_replacement(const struct code_watch *watch, uint64_t address)
{
	size_t number = map_get(&watch->by_address, address & -JIT_BLOCK_SIZE).number;

	return number ? watch->blocks.items[number - 1].replacement : (struct jit_replacement){ 0 };
}
