/* Zeroed memory for a table that will be used all over. */
#pragma once

#include <stddef.h>

/* As calloc(). Reading a fresh page and then writing it takes two faults, and this takes none. */
void *calloc_dense(size_t count, size_t size);
