/* The feature sections of perf.data, to and from a description. */
#pragma once

#include "base/buffer.h"
#include "recording/description.h"
#include "recording/format.h"

/* Appends nothing if the description has nothing to say there. */
void feature_encode(unsigned feature, const struct description *description, struct buffer *out);
bool feature_is_understood(unsigned feature);
/* The events must be there already. False if the section is damaged. */
bool feature_decode(unsigned feature, struct cursor section, struct description *description);

/* Appends the attr as it is stored. */
void attr_encode(const struct perf_event_attr *attr, struct buffer *out);
