/* Says how a profile falls short of the truth, in the same words for every reader. */
#pragma once

#include "export/columns.h"
#include "profile/profile.h"

/* These append a printable sentence on a line of its own for each limit that is worth one. */
void limits_add_of_recording(const struct sample_source *source, struct buffer *out);
/* The same without the lost samples, for a reader that has another place for them. */
void limits_add_beside_loss(const struct sample_source *source, struct buffer *out);
/* Its shares are of the weight, as those of the section's table are. */
void limits_add_of_section(const struct profile *profile, const struct section *section,
			   struct buffer *out);
/* Both, for what would be the first section. It needs no profile. */
void limits_add_all(const struct sample_source *source, struct buffer *out);

/* Appends such lines, each after the name of the profile that it is about. */
void limits_add_named(const char *name, struct buffer *lines, struct buffer *out);

/* A list of objects with all of them, however small. */
void limits_add_json(const struct sample_source *source, struct buffer *out);

/* Of all samples that were taken, whatever the filters. */
struct number_text limits_lost_share(const struct sample_source *source);

static inline struct number_text limits_truncated_share(const struct sample_totals *totals)
{
	return share_text(totals->truncated_weight, totals->whole_weight);
}
