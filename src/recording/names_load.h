/* Finds the names of a recording: in its trailer or, if it is unfinished, in its journal. */
#pragma once

#include "recording/file.h"

/* Sets file->names and file->has_names. Damaged names are left out, with a notice. */
struct tacho_error *names_load(struct recording_file *file, bool is_finished,
			       const struct notices *notices);
