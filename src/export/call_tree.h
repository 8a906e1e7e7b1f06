/* A call tree as text. */
#pragma once

#include "export/sink.h"
#include "profile/profile.h"

/* Leaves out what has less than `limit` percent. If `inverted`, callers hang from their callees. */
struct tacho_error *export_call_tree(const struct profile *profile, const struct section *section,
				     bool inverted, double limit, size_t width, struct sink *sink);
