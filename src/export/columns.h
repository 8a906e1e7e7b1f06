/* Names and numbers that fit the columns of a terminal. */
#pragma once

#include "base/text.h"

/* For the program to call first: names are measured as UTF-8, whatever the user's locale. */
void columns_set_locale(void);
/*
 * Adds `name`, made printable and shortened to at most `width` columns: first by leaving out
 * template arguments, then its middle. Gives the columns used.
 */
size_t columns_add(struct buffer *out, const char *name, size_t width);
/* The columns that `name` takes when it is made printable. */
size_t columns_of(const char *name);
/* Adds printable lines, all but the first after `indent`, and gives their number. */
size_t add_wrapped(struct buffer *out, const char *text, size_t width, const char *indent);
/* The same for each of `lines`, which it spoils. */
void add_wrapped_lines(struct buffer *out, struct buffer *lines, size_t width);
/* These pad what was added since `start` to `width` bytes. */
void align_left(struct buffer *out, size_t start, size_t width);
void align_right(struct buffer *out, size_t start, size_t width);

struct number_text duration_text(uint64_t nanoseconds);
struct number_text size_text(uint64_t bytes);
/* With two decimals, and never 0.00% for a part that is not nothing. */
struct number_text share_text(uint64_t part, uint64_t whole);
/* As in "1 sample" and "1,000 samples". */
void add_counted(struct buffer *out, uint64_t count, const char *noun);
