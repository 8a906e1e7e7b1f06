/* The bytes that a gzipped source stands for. */
#pragma once

#include "recording/source.h"

bool gzip_starts(const struct record_source *source);
/* Borrows the descriptor of `packed`. NULL when out of memory. */
struct gzip_reader *gzip_reader_new(const struct record_source *packed);
void gzip_reader_free(struct gzip_reader *reader);
/* As source_read(). */
ssize_t gzip_read(struct gzip_reader *reader, void *out, size_t size);
/* In the packed bytes. */
struct source_position gzip_position(const struct gzip_reader *reader);
