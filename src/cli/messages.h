/* Notices and errors, on standard error. */
#pragma once

#include "base/notice.h"

extern const struct notices stderr_notices;

/* If there is an error, prints it, frees it and gives `status`; else gives 0. */
int fail(struct tacho_error *error, int status);
