/* The Firefox Profiler's processed format. */
#pragma once

#include "export/exported.h"
#include "export/sink.h"

#define FIREFOX_NEEDS (NEEDS_THREADS | NEEDS_LINES | NEEDS_TRACKS)

struct tacho_error *export_firefox(const struct exported *exported, struct sink *sink);
