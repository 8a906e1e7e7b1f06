/*
 * Prints the depth and the innermost function of each sample of a recording.
 *
 *   cc list_stacks.c $(pkg-config --cflags --libs tacho-profile) && ./a.out [perf.data]
 */
#include <stdio.h>
#include <stdlib.h>
#include <tacho/profile.h>

static void check(struct tacho_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", tacho_error_message(error));
	if (tacho_error_remedy(error))
		fprintf(stderr, "%s\n", tacho_error_remedy(error));
	exit(1);
}

int main(int argc, char **argv)
{
	struct tacho_recording *recording;
	const struct tacho_stack *stack;

	check(tacho_recording_open(argc > 1 ? argv[1] : "perf.data", &recording));
	for (check(tacho_recording_next(recording, &stack)); stack;
	     check(tacho_recording_next(recording, &stack))) {
		/* A wait that was recorded without privilege has no frames. */
		const char *function = stack->depth ? stack->frames[0]->function : "-";

		printf("%u %zu ", stack->tid, stack->depth);
		/* A name may hold anything. */
		for (const char *at = function; *at; at++)
			putchar(*at >= ' ' && *at <= '~' ? *at : '?');
		putchar('\n');
	}
	fputs(tacho_recording_warnings(recording), stderr);
	tacho_recording_close(recording);
	return 0;
}
