/* From a command line to the words that exec takes. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

struct words {
	struct buffer text;
	ARRAY(char *) list; /* into `text`, and ends in NULL */
};

void words_deinit(struct words *words);
/* These fill zeroed words. The first follows a shell's quoting, and refuses its other syntax. */
struct tacho_error *words_split(struct words *words, const char *line);
struct tacho_error *words_for_shell(struct words *words, const char *line);
