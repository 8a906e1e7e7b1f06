/* What a seccomp filter would do to a system call, found without making it. */
#pragma once

#include <linux/filter.h>
#include <stdint.h>

/* Of the native architecture. Only one of its arguments is known. */
struct system_call {
	int number;
	int index; /* of that argument, or -1 */
	uint32_t value;
};

enum verdict {
	VERDICT_ALLOWS = 1 << 0,
	VERDICT_FAILS = 1 << 1,
	VERDICT_ASKS = 1 << 2, /* a tracer or a supervisor */
	VERDICT_KILLS = 1 << 3 /* or sends SIGSYS */
};

/* All that it can come to. One thread calls this at a time. */
unsigned seccomp_verdicts(const struct sock_fprog *filter, struct system_call call);
