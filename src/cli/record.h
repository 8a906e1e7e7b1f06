/* Recording, for the commands that go on to show the result. */
#pragma once

#include "recorder/recorder.h"

/* As record_run(). `shows_status` allows a status line on a terminal. */
struct tacho_error *record_with_status(const struct record_options *options, bool shows_status,
				       struct record_summary *summary);
