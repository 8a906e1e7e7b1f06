/* The agent, inside the static program. AGENT_FILE is its path while building. */
#include <stdint.h>

#include "recorder/engine.h"

__asm__(".pushsection .rodata\n"
	"agent_start: .incbin \"" AGENT_FILE "\"\n"
	"agent_end:\n"
	".popsection");
extern const uint8_t agent_start[] __attribute__((visibility("hidden")));
extern const uint8_t agent_end[] __attribute__((visibility("hidden")));

const void *engine_embedded_agent(size_t *size)
{
	*size = (uintptr_t)agent_end - (uintptr_t)agent_start;
	return agent_start;
}
