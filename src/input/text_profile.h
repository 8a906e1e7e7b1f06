/* What the parsers of the two text formats have in common. */
#pragma once

#include "base/cache_size.h"
#include "input/input.h"
#include "input/line_reader.h"

#define REMEMBERED_FRAMES BIT(CACHE_SIZE_BITS(16))

/* The event of folded stacks. Its period counts samples. */
#define FOLDED_EVENT_NAME "samples"

/* The same frames come up again and again, so the texts seen last are kept with their meaning. */
struct remembered_frame {
	struct frame frame;
	char *text;
	size_t size;
};

/* A parser's own struct starts with this. */
struct text_profile {
	struct input input;
	struct shared_names *shared;
	struct line_reader lines;
	struct description description;
	struct tacho_record record;
	struct frame_list frames;
	struct remembered_frame *remembered;
	struct buffer scratch;
	uint64_t weight; /* so far */
};

/* Takes over `lines`. Call text_profile_deinit() even if it fails. */
struct tacho_error *text_profile_init(struct text_profile *profile, struct line_reader *lines,
				      struct shared_names *shared);
void text_profile_deinit(struct text_profile *profile);

static inline struct remembered_frame *text_profile_slot(struct text_profile *profile,
							 struct span text, bool *is_hit)
{
	struct remembered_frame *slot =
		&profile->remembered[hash_bytes(0, text.start, span_size(text)) %
				     REMEMBERED_FRAMES];

	*is_hit = slot->text && slot->size == span_size(text) &&
		  memcmp(slot->text, text.start, slot->size) == 0;
	return slot;
}

void remember_frame(struct remembered_frame *slot, struct span text, const struct frame *frame);

/* These three give NULL when out of memory. The first is valid until any of them is called. */
const char *text_profile_string(struct text_profile *profile, struct span text);
const char *text_profile_intern(struct text_profile *profile, struct span text);
/* Knows the names that tacho makes up, such as "[truncated]" and "[libx.so+0x1a20]". */
const struct function *text_profile_function(struct text_profile *profile, enum function_kind kind,
					     const char *file, const char *name);
/* Completes `out` from the record and the frames. */
struct tacho_error *text_profile_give(struct text_profile *profile, struct named_sample *out);
/* After the last sample. */
void text_profile_end(struct text_profile *profile);
/* Refuses a stack that has no room for one more frame. */
struct tacho_error *text_profile_check_depth(const struct text_profile *profile);
/* Refuses a line with zero bytes, which would cut names short. */
struct tacho_error *text_profile_check_line(const struct text_profile *profile);
