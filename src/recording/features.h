/* The feature sections of perf.data, to and from a description. */
#pragma once

#include "base/buffer.h"
#include "recording/description.h"
#include "recording/format.h"

/* False, having appended nothing, if the description has nothing to say there. */
bool feature_encode(unsigned feature, const struct description *description, struct buffer *out);
/* Whether it is known before the first record. */
bool feature_is_early(unsigned feature);
bool feature_is_understood(unsigned feature);
/* The events must be there already. False if the section is damaged. */
bool feature_decode(unsigned feature, struct cursor section, struct description *description);

/* Appends the attr as it is stored. */
void attr_encode(const struct perf_event_attr *attr, struct buffer *out);
