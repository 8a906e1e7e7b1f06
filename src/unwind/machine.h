/* What a walk knows of the sampled thread: its registers and a stretch of its stack. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/numbers.h"

/* By DWARF number. The program counter is column 16 on x86-64 and 32 on arm64. */
enum {
	REGISTER_COUNT = 33
};

struct registers {
	uint64_t values[REGISTER_COUNT];
	uint64_t known; /* a bit for each */
};

struct stack {
	uint64_t start; /* runtime address */
	const uint8_t *bytes;
	size_t size;
};

static inline bool registers_get(const struct registers *registers, uint64_t number,
				 uint64_t *value)
{
	if (number >= REGISTER_COUNT || !(registers->known & BIT(number)))
		return false;
	*value = registers->values[number];
	return true;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= BIT(number);
}

/* `size` is that of an address in the process. */
static inline bool stack_read_word(const struct stack *stack, uint64_t address, size_t size,
				   uint64_t *value)
{
	uint64_t offset = address - stack->start;
	uint32_t narrow;

	if (offset >= stack->size || stack->size - offset < size)
		return false;
	if (size == sizeof(*value)) {
		memcpy(value, stack->bytes + offset, sizeof(*value));
	} else {
		memcpy(&narrow, stack->bytes + offset, sizeof(narrow));
		*value = narrow;
	}
	return true;
}

static inline bool stack_read(const struct stack *stack, uint64_t address, uint64_t *value)
{
	return stack_read_word(stack, address, sizeof(*value), value);
}
