/*
 * libtacho-profile: the samples of a recording, with named stacks. Build with
 * `pkg-config --cflags --libs tacho-profile`. One thread uses a recording at a time.
 */
#ifndef TACHO_PROFILE_H
#define TACHO_PROFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <tacho/error.h>

struct tacho_recording;

/*
 * The library owns these structs, and may append fields. They are valid until the next sample, and
 * their strings until closing. Names come from the profiled program, and may hold any bytes.
 */
struct tacho_stack {
	const char *event, *thread;
	uint32_t pid, tid;
	uint64_t time, period;
	size_t depth; /* 0 for a wait that was recorded without its stack */
	const struct tacho_frame *const *frames; /* innermost first */
};

enum tacho_frame_kind {
	TACHO_FRAME_USER,
	TACHO_FRAME_KERNEL,
	/* The last frame of a stack that was cut short. */
	TACHO_FRAME_TRUNCATED,
	/* Generated at run time, and named by its compiler. More kinds may be added. */
	TACHO_FRAME_JIT
};

struct tacho_frame {
	const char *function; /* demangled; without a symbol, as "[libx.so+0x1a20]" */
	const char *file;     /* the path of the binary; "" if there is none */
	uint64_t address;     /* at run time */
	uint32_t kind;	      /* enum tacho_frame_kind */
	uint32_t line;	      /* 0 if unknown; in a caller, that of the call */
	const char *source;   /* the path of the source file; "" if unknown */
	bool is_inlined;      /* into the next frame, which has the same address */
};

/* `path` is a file, a directory, or "-" for standard input. */
TACHO_API struct tacho_error *tacho_recording_open(const char *path, struct tacho_recording **out);
TACHO_API void tacho_recording_close(struct tacho_recording *recording);
/* Gives the samples in order of time, then NULL. */
TACHO_API struct tacho_error *tacho_recording_next(struct tacho_recording *recording,
						   const struct tacho_stack **out);

/* Both grow as the file is read, so ask at the end. */
TACHO_API uint64_t tacho_recording_lost(const struct tacho_recording *recording);
/* What is damaged or missing, a line each; "" if nothing is. Valid until the next call. */
TACHO_API const char *tacho_recording_warnings(struct tacho_recording *recording);

#endif
