/* Which core, die, socket and NUMA node each online CPU belongs to. */
#pragma once

#include "base/array.h"
#include "system/cpus.h"

/* What the kernel does not say is 0. Cores and dies are numbered within their socket. */
struct cpu_topology {
	int cpu, core, die, socket, node;
};

/* Ascending by CPU. free(topology.items) releases it. */
struct topology {
	struct cpu_topology *items;
	size_t count, capacity;
};

struct tacho_error *topology_read(const char *root, struct topology *out);
