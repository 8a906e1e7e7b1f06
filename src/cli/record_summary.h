/* What `tacho record` says at the end. */
#pragma once

#include "recorder/recorder.h"

/* Only what the user should know of losses and cut stacks. */
void record_summary_warn(const struct record_options *options,
			 const struct record_summary *summary);
/* That, and then the totals. */
void record_summary_show(const struct record_options *options,
			 const struct record_summary *summary);
