/* Rules for Go's functions. Signal-safe. */
#pragma once

#include "unwind/rule.h"

/* False if no Go function is at the address. */
bool go_rule_make(const struct arch *arch, const struct code *code, uint64_t elf_address,
		  struct rule *out);
/* Whether a direct call to the Go function that holds `callee_offset` ends at `return_offset`. */
bool go_is_call_to(const struct arch *arch, const struct code *code, uint64_t return_offset,
		   uint64_t callee_offset);
