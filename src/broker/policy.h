/* Which events the broker opens, and how. */
#pragma once

#include "event/broker_wire.h"
#include "system/pmu.h"

struct policy {
	bool allows_kernel;
	struct tacho_events named; /* by the operator */
	struct pmus pmus;
	bool has_remove_on_exec;
};

void policy_deinit(struct policy *policy);
/* Adds a list in the syntax of events. `allows_kernel` must be settled. */
struct tacho_error *policy_allow_events(struct policy *policy, const char *text);
bool policy_has_uprobe(const struct policy *policy);
/* Learns what the kernel has, and fails unless this process can open all that is allowed. */
struct tacho_error *policy_try(struct policy *policy);

struct tacho_error *policy_check_kernel_symbols(const struct policy *policy);
/* Opens a disabled event on the broker's `tid`, if the request is allowed. */
struct tacho_error *policy_open(const struct policy *policy, const struct broker_request *request,
				int tid, int *fd, size_t *ring_size);
