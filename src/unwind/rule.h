/* All that a walk usually needs to know about one address, in eight bytes. Signal-safe. */
#pragma once

#include "unwind/arch.h"

enum rule_kind {
	RULE_FROM_SP, /* the CFA is the stack pointer plus an offset */
	RULE_FROM_FP,
	RULE_OUTERMOST,
	RULE_GENERAL,	    /* too rich to reduce: interpret the CFI each time */
	RULE_SIGNAL_RETURN, /* the saved registers are at the offset of the CFA */
	RULE_NO_CFI,
	RULE_IN_CHAIN, /* a runtime's code, which keeps a chain of frame pointers and no other ABI
			*/
	RULE_UNREADABLE,
	RULE_GO_EXIT, /* outermost, and planted as the return address of a goroutine's function */
	/* These have the offsets of RULE_FROM_SP. */
	RULE_GO_LARGE, /* but the return address is at the stack pointer, too far for an offset */
	RULE_GO_INJECTED,  /* a signal handler made it look called from the interrupted instruction
			    */
	RULE_GO_SWITCH,	   /* it may have moved the stack pointer, even to another stack */
	RULE_GO_SCHEDULER, /* likewise, but it leaves its goroutine for good */
};

struct rule {
	int32_t cfa_offset : 24;
	uint32_t kind : 8;
	/* From the CFA; 0 if the value is still in its register. */
	int16_t return_address_offset, fp_offset;
};
_Static_assert(sizeof(struct rule) == 8, "four cached rules to a cache line");

/* What precedes an address that may be a return address. */
enum call_site {
	NOT_A_CALL,
	CALL,
	CALL_TO_DESCRIBED_FRAME, /* to a function that has both CFI and a frame pointer */
	SYSTEM_CALL,
};

struct rule rule_make(const struct arch *arch, const struct code *code, uint64_t file_offset);
enum call_site call_site_before(const struct arch *arch, const struct code *code,
				uint64_t file_offset);
