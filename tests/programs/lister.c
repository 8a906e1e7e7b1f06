/* Prints every frame of a recording with its line, and the state of its file's debug information.
 */
#include <stdio.h>

#include "base/scoped.h"
#include "base/text.h"
#include "input/samples.h"

static struct tacho_error *list(const char *path)
{
	static const char *const states[] = {
		[DEBUG_PRESENT] = "present",	     [DEBUG_INCOMPLETE] = "incomplete",
		[DEBUG_NO_INFO] = "no info",	     [DEBUG_NO_SYMBOLS] = "no symbols",
		[DEBUG_OTHER_BUILD] = "other build", [DEBUG_NO_BINARY] = "no binary",
		[DEBUG_UNUSABLE] = "unusable",
	};
	const struct notices silence = { 0 };
	struct source_options options = { .paths = &path,
					  .path_count = 1,
					  .wants_inlined = true,
					  .wants_lines = true,
					  .notices = &silence };
	scoped(sample_source_release) struct sample_source *source = NULL;

	TRY(sample_source_open(&options, &source));
	for (const struct named_sample *sample;; puts("")) {
		TRY(sample_source_next(source, &sample));
		if (!sample)
			return NULL;
		for (size_t i = 0; i < sample->depth; i++) {
			const struct frame *frame = &sample->frames[i];
			scoped_buffer text = { 0 };

			text_add_printable(&text, frame->function->name);
			buffer_char(&text, '\t');
			text_add_printable(&text, frame->source ?: "");
			printf("%s\t%u\t%s\n", buffer_string(&text), frame->line,
			       frame->file ? states[known_file_debug_state(frame->file)] : "");
		}
	}
}

int main(int count, char **words)
{
	struct tacho_error *error = count == 2 ? list(words[1]) : NULL;

	if (!error)
		return 0;
	fprintf(stderr, "%s\n", tacho_error_message(error));
	tacho_error_free(error);
	return 1;
}
