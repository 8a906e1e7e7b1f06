/*
 * libtacho-agent: a program profiles itself, into a perf.data file. Build with
 * `pkg-config --cflags --libs tacho-agent`. It needs no other library of tacho's.
 *
 * Any thread may call these; a signal handler may only set a label. Those that give an int give 0,
 * or an errno value; tacho_agent_message() then has the cause.
 */
#ifndef TACHO_AGENT_H
#define TACHO_AGENT_H

#include <stdint.h>
#include <tacho/error.h>

enum tacho_agent_engine {
	TACHO_AGENT_AUTO,   /* perf events; where they are refused, the broker if one is given, else
			       timers */
	TACHO_AGENT_EVENTS, /* from the broker if one is given */
	TACHO_AGENT_TIMERS
};

enum tacho_agent_flag {
	TACHO_AGENT_USER_ONLY = 1 << 0, /* leave out the time in the kernel */
	TACHO_AGENT_NO_KERNEL_STACKS = 1 << 1,
	TACHO_AGENT_FRAME_POINTERS = 1 << 2, /* in place of unwind tables */
	TACHO_AGENT_NO_STACKS = 1 << 3,
	TACHO_AGENT_SAMPLE_CPU = 1 << 4, /* store each sample's CPU */
	TACHO_AGENT_ON_ONE_CPU = 1 << 5, /* sample only on `cpu` */
	TACHO_AGENT_WALL = 1 << 6,	 /* sleeping threads too; it interrupts some system calls */
	TACHO_AGENT_PAUSED = 1 << 7	 /* until tacho_agent_resume() */
};

/* Zero selects the default. Fields are only ever appended. */
struct tacho_agent_options {
	uint64_t size; /* sizeof(struct tacho_agent_options) */
	uint64_t flags;
	const char *output; /* "perf.data"; %p stands for the pid */
	const char *event;  /* one, in perf's syntax: cycles, or cpu-clock without a PMU */
	uint64_t frequency; /* samples a second: 999 */
	uint64_t period;    /* or events a sample */
	uint32_t engine;    /* enum tacho_agent_engine */
	uint32_t cpu;
	const char *broker;  /* its socket: what TACHO_BROKER says */
	const char *control; /* as --control of `tacho record` */
};

/* Samples every thread, and forked children. `options` may be NULL. EBUSY if it is sampling
 * already. */
TACHO_API int tacho_agent_start(const struct tacho_agent_options *options);
TACHO_API int tacho_agent_pause(void);
TACHO_API int tacho_agent_resume(void);
/*
 * Moves the samples so far to a finished file at `path` or, with NULL, at the output's path with
 * the time after it. Sampling goes on.
 */
TACHO_API int tacho_agent_dump(const char *path);
/* Finishes the file, as exit and exec also do. It can then be started again. */
TACHO_API int tacho_agent_stop(void);

/*
 * Labels the calling thread's samples from now on; NULL or "" for none. The first 127 bytes are
 * copied. It makes no system call, and also works under `tacho record --engine agent`.
 */
TACHO_API void tacho_agent_set_label(const char *label);

/*
 * What the calling thread's last call has to say, in lines: its fallbacks and warnings, and on
 * failure the cause and the remedy. "" if nothing. Valid until that thread's next call.
 */
TACHO_API const char *tacho_agent_message(void);

#endif
