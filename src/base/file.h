/* Whole reads and writes. Each gives false with errno set on failure. */
#pragma once

#include "base/buffer.h"

/* Fails with ENODATA if the file ends first. Signal-safe. */
bool file_read_at(int fd, void *out, size_t size, uint64_t offset);
bool file_write_at(int fd, const void *bytes, size_t size, uint64_t offset);
/* Appends the file to `out`. Works on /proc and /sys, whose files have no size. */
bool file_read_all(const char *path, struct buffer *out);
/* Opens for reading, and refuses a device or a pipe, whose opening could block or act. */
int file_open_regular(const char *path);
/* Whether it is a regular file that starts with `magic`, a text of at most 16 bytes. */
bool file_starts_with(const char *path, const char *magic);
/* The same for one that is open, or -1. */
bool fd_starts_with(int fd, const char *magic);
/* What follows the last slash. */
const char *file_base_name(const char *path);
