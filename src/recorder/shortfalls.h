/* The limits of a file that are known only as it ends. */
#pragma once

#include "recorder/capture.h"

#define ESCAPE_NOTICE \
	"%s%s is missing from the profile: only root may sample a setuid or unreadable program"
#define WAKEUP_NOTICE                                                                              \
	"sleeps include the wait for a CPU after them, as the kernel did not report the wake-up; " \
	"-a and -G, as root, see them all"
#define FRAME_POINTER_NOTICE \
	"code without frame pointers cuts stacks short, and such cuts cannot be marked"

/* Sums from the start of the recording. */
struct shortfalls {
	uint64_t cpu_time, kernel_time; /* where only user mode may be sampled */
	struct escapes escapes;
	struct sleeps sleeps;
};

/* Adds what has come between the two. */
void shortfalls_describe(const struct capture *capture, const struct shortfalls *before,
			 const struct shortfalls *now, struct limit_list *out);
