/* What processors say of a sample, in the words of `perf script`. */
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"

/* `number` is a bit of an attr's mask. `arch` may be NULL. */
void add_register_name(struct buffer *out, const char *arch, unsigned number, size_t width);
/* "|OP LOAD|LVL L1 hit|…" */
void add_data_source(struct buffer *out, uint64_t source);
/* "4K" */
void add_page_size(struct buffer *out, uint64_t size);
/* "" if the processor did not tell. */
const char *branch_kind(const struct perf_branch_entry *branch);
/* "/P/-/-/12/COND " */
void add_branch_flags(struct buffer *out, const struct perf_branch_entry *branch);
