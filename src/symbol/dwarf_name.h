/* The name of an inlined function, as its symbol would have it. */
#pragma once

#include "base/buffer.h"
#include "symbol/binary.h"
#include "symbol/dwarf_file.h"

/*
 * Appends a mangled name if there is one, and else a qualified one; nothing if it has no name.
 * `binary` lends its symbols. False if the name lacks its namespace and class.
 */
bool dwarf_name_add(struct buffer *out, struct dwarf_entry call, struct binary *binary);
