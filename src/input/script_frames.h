/* Names the frames of `perf script` text as those of a recording are named. */
#pragma once

#include "input/script_syntax.h"
#include "input/text_profile.h"

struct tacho_error *script_name_frame(struct text_profile *profile,
				      const struct script_frame *parsed, struct frame *out);
/* For a whole stack: settles what only a frame's neighbours tell. */
struct tacho_error *script_settle_frames(struct text_profile *profile);
