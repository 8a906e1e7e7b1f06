/* The options that every reading command has: what to read, how to name it, and the filters. */
#pragma once

#include "cli/arguments.h"
#include "input/samples.h"

enum {
	OPTION_INPUT = 1000,
	OPTION_COMMS,
	OPTION_CPU,
	OPTION_DSOS,
	/* A command's own option ids start here. */
	FIRST_OWN_OPTION = 2000
};

extern const struct option reading_options[];

struct word_list {
	const char **items;
	size_t count, capacity;
};

struct reading_request {
	struct source_options source; /* points into the rest */
	struct filter filter;
	struct word_list inputs, operands;
	bool without_pager;
};

void reading_request_init(struct reading_request *request, const struct notices *notices);
void reading_request_deinit(struct reading_request *request);
/* For an option of reading_options. */
struct tacho_error *reading_request_apply(struct reading_request *request,
					  const struct arguments *arguments);
/* For a further name after -i. It leaves out what `-i perf.data.*` catches besides the pieces. */
struct tacho_error *reading_request_add_further(struct reading_request *request, const char *path);
/* After the last option. */
struct tacho_error *reading_request_finish(struct reading_request *request);
