/* pprof's profile.proto, gzipped. */
#pragma once

#include "export/exported.h"
#include "export/sink.h"

#define PPROF_NEEDS (NEEDS_THREADS | NEEDS_LABELS | NEEDS_LINES | NEEDS_OFFSETS)

struct tacho_error *export_pprof(const struct exported *exported, struct sink *sink);
