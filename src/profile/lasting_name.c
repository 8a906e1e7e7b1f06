/* What compilers append to the names of functions. */
#include "profile/lasting_name.h"

#include "base/numbers.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

enum {
	RUST_HASH_LENGTH = 16
};

/* 0 if there is none. Most need their number, since Go and Java have dots in ordinary names. */
static size_t length_of_suffix(const char *text)
{
	static const char *const numbered[] = { ".isra.",	 ".constprop.", ".part.",
						".lto_priv.",	 ".llvm.",	".__uniq.",
						".specialized.", ".clone.",	".cold.",
						".localalias." };
	static const char *const plain[] = { ".cold", ".localalias" };

	for (size_t i = 0; i < COUNT_OF(numbered); i++) {
		size_t length = strlen(numbered[i]);

		if (starts_with(text, numbered[i]) && strspn(text + length, DIGITS))
			return length + strspn(text + length, DIGITS);
	}
	for (size_t i = 0; i < COUNT_OF(plain); i++)
		if (starts_with(text, plain[i]))
			return strlen(plain[i]);
	return 0;
}

bool is_clone_suffix(const char *text)
{
	if (starts_with(text, " [clone ."))
		return true;
	for (size_t length; (length = length_of_suffix(text));)
		text += length;
	return !*text;
}

const char *lasting_name(const char *name, struct buffer *out)
{
	const char *clone = strstr(name, " [clone .");

	for (const char *dot = name; !clone && *dot && (dot = strchr(dot + 1, '.'));)
		if (is_clone_suffix(dot))
			clone = dot;
	size_t length = clone ? (size_t)(clone - name) : strlen(name);
	size_t hash = strlen("::h") + RUST_HASH_LENGTH;

	if (length > hash && starts_with(name + length - hash, "::h") &&
	    strspn(name + length - RUST_HASH_LENGTH, HEX_DIGITS) == RUST_HASH_LENGTH)
		length -= hash;
	out->size = 0;
	buffer_add(out, name, length);
	return buffer_string(out);
}
