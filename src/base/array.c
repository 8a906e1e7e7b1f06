/* Typed growable arrays. */
#include "base/array.h"

#include <string.h>

#include "base/setback.h"

bool array_grow(void *items, size_t *capacity, size_t width)
{
	size_t larger = *capacity ? 2 * *capacity : 8;
	void *memory;

	memcpy(&memory, items, sizeof(memory));
	memory = reallocarray(memory, larger, width);
	if (!memory) {
		setback_note();
		return false;
	}
	memcpy(items, &memory, sizeof(memory));
	*capacity = larger;
	return true;
}
