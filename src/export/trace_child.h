/*
 * libtraceevent, in a process of its own. A print format is a little program that comes with the
 * recording, and the library runs it without checking offsets, lengths or divisors.
 */
#pragma once

#include <sys/types.h>

#include "recording/trace_formats.h"

/* Its payload follows it, and then for each function a trace_function and a terminated name. */
struct trace_request {
	uint32_t format; /* the index */
	uint32_t payload_size, functions_size;
};

static inline size_t trace_request_size(const void *bytes)
{
	struct trace_request request;

	memcpy(&request, bytes, sizeof(request));
	return sizeof(request) + request.payload_size + request.functions_size;
}

struct trace_function {
	uint64_t address, start;
};

/* A zeroed one is not running. */
struct trace_child {
	pid_t pid;
	int socket;
};

/* It works with the formats as they are now. */
struct tacho_error *trace_child_start(struct trace_child *child,
				      const struct trace_formats *formats);
/* It works on them meanwhile, and must be heard before it is asked again. */
void trace_child_ask(struct trace_child *child, struct cursor requests);
/* Appends a terminated text for each request. False, with the child stopped, if it failed. */
bool trace_child_hear(struct trace_child *child, struct buffer *texts);
void trace_child_stop(struct trace_child *child);
