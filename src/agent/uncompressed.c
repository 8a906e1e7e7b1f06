/* The agent brings no library into the program, so it neither compresses nor expands. */
#include "recording/compress.h"
#include "symbol/debug_section.h"

struct tacho_error *compressor_new(__attribute__((unused)) int level,
				   __attribute__((unused)) struct compressor **out)
{
	return error_new(ENOTSUP, "the agent cannot compress");
}

void compressor_free(__attribute__((unused)) struct compressor *compressor)
{
}

/* Only unwinding would want one, and the agent unwinds from memory. */
void *debug_section_load(__attribute__((unused)) const struct elf_image *elf,
			 __attribute__((unused)) const char *name,
			 __attribute__((unused)) size_t *size)
{
	return NULL;
}

struct elf_image *debug_section_unpack_symbols(__attribute__((unused)) const struct elf_image *elf)
{
	return NULL;
}
