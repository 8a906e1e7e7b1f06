/* What every test adds to cmocka. */
#include "check.h"

#include <stdlib.h>

void *exact_copy(const void *bytes, size_t size)
{
	void *copy = malloc(size ?: 1);

	assert_non_null(copy);
	return memcpy(copy, bytes, size);
}
