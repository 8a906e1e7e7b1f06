/* Files from the servers that DEBUGINFOD_URLS names, through libdebuginfod. */
#pragma once

#include "base/buffer.h"
#include "base/notice.h"
#include "elf/image.h"

/* Zero all but the first two to start. */
struct debuginfod {
	const struct notices *notices;
	void (*on_download)(const char *name, uint64_t done, uint64_t size); /* may be NULL */
	struct debuginfod_session *session; /* from the first request on */
	bool is_unavailable;
};

void debuginfod_deinit(struct debuginfod *debuginfod);
/* A descriptor of the debug file or the executable, or -1. `name` is only for showing. */
int debuginfod_fetch(struct debuginfod *debuginfod, const struct build_id *id,
		     bool wants_debug_file, const char *name);
