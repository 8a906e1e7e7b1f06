/* Real binaries of the machine, as input for tests. */
#pragma once

#include "symbol/binary.h"

/* Where g++ finds a file: `kind` is "prog" or "file". Skips the test if it has none. */
const char *toolchain_path(struct buffer *storage, const char *kind, const char *name);
/* A path from the directory of the running test. */
const char *path_beside_test(struct buffer *storage, const char *relative);
/* Skips the test if there is no such file. */
struct binary *open_binary(const char *path);
