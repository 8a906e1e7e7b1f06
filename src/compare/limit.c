/* Whether the commands of a comparison keep within its limit. */
#include "compare/limit.h"

enum outcome limit_outcome_of(const struct comparison *comparison,
			      const struct contender *contender)
{
	struct change change;

	/* Whoever stops the runs chooses the look, which the intervals do not allow for. */
	if (comparison->was_interrupted)
		return OUTCOME_UNDECIDED;
	if (!comparison_change(comparison, contender, comparison->judged, &change))
		return OUTCOME_UNCOUNTED;
	/* As ratios, so that a change of exactly the limit is not rounded to above it. */
	if (1 + change.low > 1 + comparison->limit)
		return OUTCOME_ABOVE;
	return 1 + change.high <= 1 + comparison->limit ? OUTCOME_WITHIN : OUTCOME_UNDECIDED;
}

static enum outcome find_decisive(const struct comparison *comparison,
				  const struct contender **decisive)
{
	enum outcome whole = OUTCOME_WITHIN;

	for (size_t i = 1; i < comparison->contenders.count; i++) {
		enum outcome own = limit_outcome_of(comparison, &comparison->contenders.items[i]);

		if (own > whole) {
			whole = own;
			*decisive = &comparison->contenders.items[i];
		}
	}
	return whole;
}

enum outcome limit_outcome(const struct comparison *comparison)
{
	const struct contender *decisive;

	return find_decisive(comparison, &decisive);
}

static struct tacho_error *explain_doubt(const struct comparison *comparison,
					 const struct contender *contender)
{
	const char *name = comparison->metrics.items[comparison->judged].name;
	struct change change;

	if (!comparison_change(comparison, contender, comparison->judged, &change))
		return error_advise(error_new(ENODATA, "%s was not fully counted", name), "%s",
				    tacho_count_explain(comparison_status(comparison, contender,
									  comparison->judged)));
	if (change.verdict == VERDICT_TOO_FEW_RUNS)
		return error_advise(error_new(ENODATA, "%s was counted in too few runs", name),
				    "allow more runs, or count fewer events with -e");
	return error_advise(
		error_new(ENODATA, "after %zu runs the change in %s is between %+.1f%% and %+.1f%%",
			  contender->runs, name, 100 * change.low, 100 * change.high),
		"%s, or judge by a steadier metric with --on",
		comparison->looks == ONE_LOOK ? "leave out --runs to go on until it can tell"
					      : "raise --time-limit");
}

struct tacho_error *limit_explain(const struct comparison *comparison)
{
	const struct contender *decisive = NULL;
	enum outcome outcome = find_decisive(comparison, &decisive);

	if (!decisive)
		return NULL;
	if (outcome == OUTCOME_ABOVE)
		return error_new(ERANGE, "`%s` is worse in %s by more than %g%%", decisive->line,
				 comparison->metrics.items[comparison->judged].name,
				 100 * comparison->limit);
	return error_wrap(explain_doubt(comparison, decisive),
			  "cannot tell whether `%s` is within %g%%", decisive->line,
			  100 * comparison->limit);
}
