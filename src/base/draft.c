/* A file that has no name until it is wanted. */
#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/scoped.h"

/* Not /proc/self: the agent's thread has descriptors of its own. */
#define OWN_DESCRIPTORS "/proc/thread-self/fd"

static void choose_hidden_name(struct draft *draft)
{
	uint32_t number = (uint32_t)clock_ns(CLOCK_MONOTONIC);

	(void)!getrandom(&number, sizeof(number), GRND_NONBLOCK);
	snprintf(draft->hidden_name, sizeof(draft->hidden_name), ".tacho-%08x", number);
}

bool draft_open(struct draft *draft, int directory, mode_t mode)
{
	const int flags = O_RDWR | O_CLOEXEC;

	*draft = (struct draft){ .fd = -1, .directory = directory };
	if (!access(OWN_DESCRIPTORS, X_OK))
		draft->fd = openat(directory, ".", flags | O_TMPFILE, mode);
	for (errno = EEXIST; draft->fd < 0 && errno == EEXIST;) {
		choose_hidden_name(draft);
		draft->fd = openat(directory, draft->hidden_name, flags | O_CREAT | O_EXCL, mode);
	}
	draft->is_open = draft->fd >= 0;
	return draft->is_open;
}

bool rename_to_unused(int from_directory, const char *from, int to_directory, const char *to)
{
	struct stat status;

	if (renameat2(from_directory, from, to_directory, to, RENAME_NOREPLACE) == 0)
		return true;
	/* Some file systems, such as NFS, lack the flag. */
	if (errno != EINVAL && errno != ENOSYS)
		return false;
	if (fstatat(to_directory, to, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT && renameat(from_directory, from, to_directory, to) == 0;
	errno = EEXIST;
	return false;
}

static bool link_nameless(const struct draft *draft, int directory, const char *name)
{
	char own[48];

	snprintf(own, sizeof(own), OWN_DESCRIPTORS "/%d", draft->fd);
	return linkat(AT_FDCWD, own, directory, name, AT_SYMLINK_FOLLOW) == 0;
}

bool draft_name(struct draft *draft, int directory, const char *name)
{
	if (!*draft->hidden_name)
		return link_nameless(draft, directory, name);
	if (!rename_to_unused(draft->directory, draft->hidden_name, directory, name))
		return false;
	*draft->hidden_name = '\0';
	return true;
}

bool draft_replace(struct draft *draft, int directory, const char *name)
{
	if (draft_name(draft, directory, name))
		return true;
	/* Only a rename replaces, and that takes a name. */
	while (errno == EEXIST && !*draft->hidden_name) {
		choose_hidden_name(draft);
		if (!link_nameless(draft, draft->directory, draft->hidden_name))
			*draft->hidden_name = '\0';
	}
	if (errno != EEXIST || renameat(draft->directory, draft->hidden_name, directory, name))
		return false;
	*draft->hidden_name = '\0';
	return true;
}

void draft_close(struct draft *draft)
{
	int errnum = errno;

	if (draft->is_open) {
		fd_release(&draft->fd);
		if (*draft->hidden_name)
			unlinkat(draft->directory, draft->hidden_name, 0);
	}
	draft->is_open = false;
	errno = errnum;
}

int draft_open_scratch(int directory)
{
	scoped_draft draft = { 0 };

	return draft_open(&draft, directory, 0600) ? fd_take(&draft.fd) : -1;
}
