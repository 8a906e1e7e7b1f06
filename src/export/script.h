/* Every sample as text, in the layout of `perf script` or as lines of JSON. */
#pragma once

#include "export/script_fields.h"
#include "export/sink.h"
#include "input/samples.h"

struct tacho_error *export_script(struct sample_source *source,
				  const struct script_options *options, struct sink *sink);
