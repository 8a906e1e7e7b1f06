/* Puts what a machine of the other byte order wrote into this one's, in place. */
#pragma once

#include "recording/file.h"

/* All stay inside `size`, and leave the finding of damage to whoever decodes the result. */
void swap_file_header(struct file_header *header);
void swap_words(void *bytes, size_t size);
void swap_attr(void *bytes, size_t size);
void swap_feature(uint64_t feature, void *bytes, size_t size);

static inline void swap_record_header(struct perf_event_header *header)
{
	header->type = __builtin_bswap32(header->type);
	header->misc = __builtin_bswap16(header->misc);
	header->size = __builtin_bswap16(header->size);
}

/* `header` is the record's, swapped already. A tracepoint's payload stays as it is. */
void swap_record(const struct recording_file *file, const struct perf_event_header *header,
		 uint8_t *record);
