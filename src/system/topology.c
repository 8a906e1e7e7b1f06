/* Which core, die, socket and NUMA node each online CPU belongs to. */
#include "system/topology.h"

#include <stdio.h>

#include "system/sysfile.h"

static int read_id(const char *root, int cpu, const char *name)
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology/%s", cpu, name);
	long id = sysfile_number(root, path, 0);

	return (int)MAX(id, 0);
}

static struct tacho_error *assign_nodes(const char *root, struct topology *topology)
{
	scoped_buffer storage = { 0 };
	struct cpus nodes, members;

	TRY(cpus_parse(sysfile_text(&storage, root, "/sys/devices/system/node/online") ?: "",
		       &nodes));
	for (int node = -1; (node = cpus_next(&nodes, node)) >= 0;) {
		TRY(cpus_parse(sysfile_text(&storage, root,
					    "/sys/devices/system/node/node%d/cpulist", node)
				       ?: "",
			       &members));
		array_each(cpu, topology)
			if (cpus_has(&members, cpu->cpu))
				cpu->node = node;
	}
	return NULL;
}

struct tacho_error *topology_read(const char *root, struct topology *out)
{
	struct cpus online;

	*out = (struct topology){ 0 };
	TRY(cpus_read(root, "online", &online));
	for (int cpu = -1; (cpu = cpus_next(&online, cpu)) >= 0;) {
		struct cpu_topology entry = { cpu, read_id(root, cpu, "core_id"),
					      read_id(root, cpu, "die_id"),
					      read_id(root, cpu, "physical_package_id"), 0 };

		if (!array_add(out, entry))
			return error_no_memory();
	}
	return assign_nodes(root, out);
}
