/* perf.data, in file and pipe form. */
#include "reading.h"
#include "scratch.h"
#include "target.h"

void fuzz_recording(struct cursor input)
{
	read_as_commands(scratch_put("perf.data", input));
}
