/* Folded stacks: "thread;outermost;...;innermost COUNT", a line for each stack, sorted. */
#pragma once

#include "export/sink.h"
#include "profile/profile.h"

/* The count is of samples, or if `by_period`, in the event's units. */
struct tacho_error *export_folded(const struct profile *profile, const struct section *section,
				  bool by_period, struct sink *sink);
