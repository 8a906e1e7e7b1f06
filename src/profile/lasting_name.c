/* What compilers append to the names of functions. */
#include "profile/lasting_name.h"

#include "base/text.h"

#define HEX_DIGITS "0123456789abcdef"

enum {
	RUST_HASH_LENGTH = 16
};

const char *lasting_name(const char *name, struct buffer *out)
{
	size_t length = length_without_clone_suffix(name);
	size_t hash = strlen("::h") + RUST_HASH_LENGTH;

	if (length > hash && starts_with(name + length - hash, "::h") &&
	    strspn(name + length - RUST_HASH_LENGTH, HEX_DIGITS) == RUST_HASH_LENGTH)
		length -= hash;
	out->size = 0;
	buffer_add(out, name, length);
	return buffer_string(out);
}
