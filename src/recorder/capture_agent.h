/* The agents' side of a recording, in the shape of the kernel's. */
#pragma once

#include "recorder/capture.h"
#include "symbol/kernel.h"

/* In place of capture_open(). The channel must outlive it. */
struct tacho_error *capture_open_channel(struct capture *capture,
					 const struct record_options *options,
					 const struct channel *channel);
/* Has them read from the broker, if the kernel's samples come from there. */
void capture_borrow_kernel_symbols(const struct capture *capture, struct kernel_symbols *symbols);
