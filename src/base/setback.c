/* Failures that were passed over. */
#include "base/setback.h"

#include <stdatomic.h>
#include <string.h>

static atomic_int latest;

static const char *remedy_for(int errnum)
{
	if (errnum == ENOMEM)
		return "free some memory, or raise `ulimit -v`";
	if (errnum == EMFILE || errnum == ENFILE)
		return "raise `ulimit -n`";
	return errnum == EIO ? "check the disk" : NULL;
}

void setback_note(void)
{
	if (remedy_for(errno))
		latest = errno;
}

void setback_mention(const struct notices *notices)
{
	int errnum = atomic_exchange(&latest, 0);
	char words[128];

	if (errnum)
		notice(notices, "names, callers or lines may be missing: %s; %s",
		       strerror_r(errnum, words, sizeof(words)), remedy_for(errnum));
}
