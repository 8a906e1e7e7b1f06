/* A name, as a recording or a text profile may have it. */
#include "base/scoped.h"
#include "symbol/demangle.h"
#include "target.h"

void fuzz_demangle(struct cursor input)
{
	scoped_memory char *symbol = text_of(input);
	scoped_buffer name = { 0 };

	demangle(symbol, &name);
	demangle_text(symbol, &name);
	require(!name.failed);
}
