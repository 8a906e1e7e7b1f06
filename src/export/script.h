/* Every sample as text, in the default layout of `perf script`. */
#pragma once

#include "export/sink.h"
#include "profile/samples.h"

struct tacho_error *export_script(struct sample_source *source, struct sink *sink);
