/* Getting a library into the programs that we start, through the dynamic loader. */
#pragma once

#include "base/error.h"

/* Why the loader would not put it into this command. One that cannot be run is not judged. */
struct tacho_error *preload_check(const char *command);
/* Changes our environment. */
struct tacho_error *preload_add(const char *library);
