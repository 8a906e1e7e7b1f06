/* What a recording holds, for people or as JSON. */
#pragma once

#include "input/samples.h"

/* The source must have been read to its end. */
void export_info(const struct sample_source *source, struct buffer *out);
void export_info_json(const struct sample_source *source, struct buffer *out);
