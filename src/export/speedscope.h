/* speedscope's own format. */
#pragma once

#include "export/exported.h"
#include "export/sink.h"

#define SPEEDSCOPE_NEEDS (NEEDS_THREADS | NEEDS_TRACKS)

struct tacho_error *export_speedscope(const struct exported *exported, struct sink *sink);
