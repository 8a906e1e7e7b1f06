/* The report: for each section a table and, if asked for, a call tree. */
#pragma once

#include "export/call_tree.h"
#include "export/table.h"
#include "profile/rows.h"

enum report_order {
	REPORT_BY_SELF,
	REPORT_BY_TOTAL,
	REPORT_SELF_ONLY,
};

struct report_options {
	struct sort_keys keys;
	enum report_order order;
	/* The least percentage that is listed. A negative one asks for a short table. */
	double limit;
	size_t most_rows; /* 0 for no bound */
	bool shows_samples, shows_period;
	bool without_advice;	  /* on empty tables and debug information */
	struct table_style style; /* without titles, there are no headings or remarks either */
	struct tree_options tree;
};

struct tacho_error *export_report(const struct profile *profile,
				  const struct report_options *options, struct sink *sink);
struct tacho_error *export_report_json(const struct profile *profile,
				       const struct report_options *options, struct sink *sink);

/* Gives the section's rows with the `shown` first, in order. */
struct tacho_error *report_choose_rows(const struct profile *profile, const struct section *section,
				       const struct report_options *options, struct rows *rows,
				       size_t *shown);
/* Not for an event that is only there to carry other records. */
bool report_has_section(const struct profile *profile, const struct section *section);
/* What a weight counts, for scripts. */
const char *report_unit(const struct section *section);
