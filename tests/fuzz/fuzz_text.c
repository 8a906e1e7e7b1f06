/* Folded stacks, and what `perf script` prints. */
#include "reading.h"
#include "scratch.h"
#include "target.h"

void fuzz_text(struct cursor input)
{
	read_as_commands(scratch_put("profile.txt", input));
}
