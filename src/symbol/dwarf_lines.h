/* Makes a line table fit for libdw. */
#pragma once

#include "symbol/dwarf_file.h"

/*
 * Reads the table at `offset`, and moves the lines of code that the linker discarded out of the
 * way. False if there is no table.
 */
bool dwarf_lines_prepare(struct dwarf_unit *unit, uint64_t offset);
