/* The suffixes of copies of functions. */
#include "elf/clone_suffix.h"

#include "base/numbers.h"
#include "base/text.h"

#define DIGITS "0123456789"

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

static const char *after_suffixes(const char *text)
{
	for (size_t length; (length = length_of_suffix(text));)
		text += length;
	return text;
}

bool is_clone_suffix(const char *text)
{
	return starts_with(text, " [clone .") || !*after_suffixes(text);
}

size_t length_without_clone_suffix(const char *name)
{
	const char *clone = strstr(name, " [clone .");

	for (const char *dot = name; !clone && *dot && (dot = strchr(dot + 1, '.'));) {
		const char *after = after_suffixes(dot);

		if (!*after)
			clone = dot;
		else if (after > dot)
			dot = after - 1;
	}
	return clone ? (size_t)(clone - name) : strlen(name);
}
