/* Prints the core, die, socket and node of each online CPU. */
#include "system/topology.h"

#include "must.h"

int main(void)
{
	struct topology topology = { 0 };

	must(topology_read("", &topology));
	array_each(cpu, &topology)
		printf("%d %d %d %d %d\n", cpu->cpu, cpu->core, cpu->die, cpu->socket, cpu->node);
	free(topology.items);
	return 0;
}
