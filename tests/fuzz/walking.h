/* Unwinds through a binary's code, with registers and a stack that are made up. */
#pragma once

#include "unwind/code.h"

/* Starts at each of the file offsets, which are the return addresses on the stack too. */
void walk_through(const struct code *code, const uint64_t *file_offsets, size_t count);
