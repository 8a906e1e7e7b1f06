/* What a seccomp filter would do to a system call. Its jumps lead only forward, so one pass does.
 */
#include "system/seccomp.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#if defined(__x86_64__)
#define OWN_ARCH AUDIT_ARCH_X86_64
#else
#define OWN_ARCH AUDIT_ARCH_AARCH64
#endif

/* Only the accumulator is followed. Where it is unknown, both branches are taken. */
struct state {
	bool is_reached, is_known;
	uint32_t value;
};

static const struct state unknown = { .is_reached = true };

static struct state known(uint32_t value)
{
	return (struct state){ true, true, value };
}

static struct state load(struct system_call call, uint32_t offset)
{
	size_t argument = offsetof(struct seccomp_data, args) + 8 * (size_t)call.index;

	if (offset == offsetof(struct seccomp_data, nr))
		return known((uint32_t)call.number);
	if (offset == offsetof(struct seccomp_data, arch))
		return known(OWN_ARCH);
	if (call.index >= 0 && (offset == argument || offset == argument + 4))
		return known(offset == argument ? call.value : 0);
	return unknown;
}

static unsigned verdict_of(uint32_t result)
{
	switch (result & SECCOMP_RET_ACTION_FULL) {
	case SECCOMP_RET_ALLOW:
	case SECCOMP_RET_LOG:
		return VERDICT_ALLOWS;
	case SECCOMP_RET_ERRNO:
		return VERDICT_FAILS;
	case SECCOMP_RET_TRACE:
	case SECCOMP_RET_USER_NOTIF:
		return VERDICT_ASKS;
	default:
		return VERDICT_KILLS;
	}
}

static bool holds(const struct sock_filter *jump, uint32_t value)
{
	switch (BPF_OP(jump->code)) {
	case BPF_JEQ:
		return value == jump->k;
	case BPF_JGT:
		return value > jump->k;
	case BPF_JGE:
		return value >= jump->k;
	default:
		return value & jump->k;
	}
}

static struct state after(const struct sock_filter *step, struct system_call call, struct state now)
{
	if (step->code == (BPF_LD | BPF_W | BPF_ABS))
		return load(call, step->k);
	if (step->code == (BPF_LD | BPF_IMM))
		return known(step->k);
	if (step->code == (BPF_ALU | BPF_AND | BPF_K) && now.is_known)
		return known(now.value & step->k);
	return unknown;
}

static void reach(struct state *states, size_t count, size_t at, struct state arriving)
{
	if (at >= count)
		return;
	if (!states[at].is_reached)
		states[at] = arriving;
	else if (!arriving.is_known || arriving.value != states[at].value)
		states[at] = unknown;
}

unsigned seccomp_verdicts(const struct sock_fprog *filter, struct system_call call)
{
	static struct state states[BPF_MAXINSNS];
	size_t count = filter->len <= BPF_MAXINSNS ? filter->len : 0;
	unsigned verdicts = 0;

	memset(states, 0, count * sizeof(*states));
	reach(states, count, 0, known(0));
	for (size_t at = 0; at < count; at++) {
		const struct sock_filter *step = &filter->filter[at];
		struct state now = states[at];
		bool is_decided = now.is_known && BPF_SRC(step->code) == BPF_K;

		if (!now.is_reached)
			continue;
		if (step->code == (BPF_RET | BPF_K)) {
			verdicts |= verdict_of(step->k);
		} else if (BPF_CLASS(step->code) == BPF_RET) {
			verdicts |= now.is_known ? verdict_of(now.value) : ~0U;
		} else if (step->code == (BPF_JMP | BPF_JA)) {
			reach(states, count, at + 1 + step->k, now);
		} else if (BPF_CLASS(step->code) == BPF_JMP) {
			if (!is_decided || holds(step, now.value))
				reach(states, count, at + 1 + step->jt, now);
			if (!is_decided || !holds(step, now.value))
				reach(states, count, at + 1 + step->jf, now);
		} else {
			/* Dividing by zero ends the filter with a kill. */
			verdicts |= step->code == (BPF_ALU | BPF_DIV | BPF_X) ? VERDICT_KILLS : 0;
			reach(states, count, at + 1, after(step, call, now));
		}
	}
	return verdicts;
}
