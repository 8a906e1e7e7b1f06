/* What `tacho record` says at the end. */
#pragma once

#include "recorder/recorder.h"

void record_summary_show(const struct record_options *options,
			 const struct record_summary *summary);
