/* Finds out whether this user can open an event. Only the calling thread is ever tried. */
#pragma once

#include "base/intern.h"
#include "event/event.h"
#include "system/allowance.h"
#include "system/pmu.h"

enum access {
	ACCESS_NONE,
	ACCESS_USER_MODE,
	ACCESS_CPU_WIDE, /* not of a thread; judged from privilege alone */
	ACCESS_FULL,
};

struct verdict {
	enum access access;
	/* NULL if there is none. They belong to the trials, and equal texts have equal pointers. */
	const char *reason, *remedy;
};

/* Failure to allocate is sticky. */
struct trials {
	struct allowance allowance;
	struct pmus pmus;
	struct string_pool texts;
	bool is_filtered; /* seccomp forbids perf_event_open, so nothing is tried */
	bool failed;
};

/* Deinitialize them even if this fails. */
struct tacho_error *trials_init(struct trials *trials);
void trials_deinit(struct trials *trials);
/* A text that lives as long as the trials. */
PRINTF_LIKE(2) const char *trials_text(struct trials *trials, const char *format, ...);
/* Consumes the error. NULL gives full access. */
struct verdict verdict_of(struct trials *trials, struct tacho_error *error);

/* `name` is one event, as written after -e. */
struct verdict try_counting(struct trials *trials, const char *name);
struct verdict try_sampling(struct trials *trials, const char *name);
/* The same as try_counting for an event that is encoded already. */
struct verdict try_encoding(struct trials *trials, const struct perf_event_attr *encoded);
/* `kind` is "uprobe" or "kprobe". No probe is placed. */
struct verdict try_probes(struct trials *trials, const char *kind);
struct verdict judge_cpu_wide(struct trials *trials);
