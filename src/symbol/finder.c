/* Finds the binaries that recordings name. */
#include "symbol/finder.h"

struct finder {
	struct finder_options options;
	const struct notices *notices;
};

struct tacho_error *finder_new(const struct finder_options *options, const struct notices *notices,
			       struct finder **out)
{
	*out = malloc(sizeof(**out));
	if (!*out)
		return error_no_memory();
	**out = (struct finder){ *options, notices };
	return NULL;
}

void finder_free(struct finder *finder)
{
	free(finder);
}
