/* Folded stacks, and what `perf script` prints. */
#include "profile/text_input.h"

#include "profile/recording_input.h"

struct tacho_error *input_open_text(const char *path, struct record_source *head,
				    struct shared_names *shared, struct input **out)
{
	return input_open_recording(path, head, shared, out);
}
