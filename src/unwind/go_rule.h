/* Rules for Go's functions. Signal-safe. */
#pragma once

#include "unwind/rule.h"

/* False if no Go function is at the address. */
bool go_rule_make(const struct arch *arch, const struct code *code, uint64_t elf_address,
		  struct rule *out);
