/* Option structs that start with their own size. */
#include "base/options.h"

#include <string.h>

#include "base/numbers.h"

static struct tacho_error *too_new(const char *name)
{
	return error_advise(
		error_new(E2BIG, "struct %s asks for something that this libtacho does not know",
			  name),
		"zero the fields and flags that you do not use, or install a newer libtacho");
}

struct tacho_error *options_import_sized(void *ours, size_t known, const void *theirs, size_t given,
					 const char *name)
{
	const uint8_t *bytes = theirs;

	memset(ours, 0, known);
	if (given < 8 || given > 4096 || given % 8)
		return error_advise(error_new(EINVAL, "the size in struct %s is %zu", name, given),
				    "set it to sizeof(struct %s)", name);
	for (size_t i = known; i < given; i++)
		if (bytes[i])
			return too_new(name);
	memcpy(ours, bytes, MIN(given, known));
	return NULL;
}

struct tacho_error *options_import(void *ours, size_t known, const void *theirs, const char *name)
{
	static const uint64_t nothing = sizeof(nothing);
	const uint64_t *size = theirs ?: &nothing;

	return options_import_sized(ours, known, size, *size, name);
}

struct tacho_error *options_check_flags(uint64_t flags, uint64_t known, const char *name)
{
	return flags & ~known ? too_new(name) : NULL;
}
