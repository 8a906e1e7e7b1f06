/* Whole records onto the end of a file or into a pipe. False with errno set on failure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Advances `end`. A failure cuts the file back to its last whole record, and `end` with it. */
bool append_to_file(int fd, const void *records, size_t size, uint64_t *end);
bool append_to_pipe(int fd, const void *bytes, size_t size, uint64_t *end);
