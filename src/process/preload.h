/* Getting a library into the programs that we start, through the dynamic loader. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

#define PRELOAD_VARIABLE "LD_PRELOAD"
/* AddressSanitizer would refuse to start behind another library. */
#define SANITIZER_VARIABLE "ASAN_OPTIONS"
#define ANY_LINK_ORDER "verify_asan_link_order=0"

/* As execvp() does. These two are signal-safe. */
bool preload_find_program(const char *command, char path[PATH_MAX]);
/* Whether the program's loader is known to take the agent, without a word. */
bool preload_is_sure(const char *path);

/* Why the loader would not put it into this command. One that cannot be run is not judged. */
struct tacho_error *preload_check(const char *command);
/* Changes our environment. */
struct tacho_error *preload_add(const char *library);
