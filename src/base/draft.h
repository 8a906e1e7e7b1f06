/*
 * A file that has no name until it is wanted, so that nothing is left behind however tacho ends.
 * Where the file system cannot do that, as NFS, it has a hidden name meanwhile. Each function fails
 * with errno set.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A zeroed one can be closed. */
struct draft {
	bool is_open;
	int fd, directory;    /* the second is borrowed */
	char hidden_name[16]; /* empty if it has none */
};

/* For reading and writing. The umask applies to `mode`. */
bool draft_open(struct draft *draft, int directory, mode_t mode);
/* These name it, on the file system where it was opened. The first fails with EEXIST. */
bool draft_name(struct draft *draft, int directory, const char *name);
bool draft_replace(struct draft *draft, int directory, const char *name);
/* Unless it was named, it is gone. It needs neither memory nor descriptors. */
void draft_close(struct draft *draft);
#define scoped_draft __attribute__((cleanup(draft_close))) struct draft

/* A private file that never gets a name, or -1. */
int draft_open_scratch(int directory);
/* As renameat(), but fails with EEXIST rather than replace. */
bool rename_to_unused(int from_directory, const char *from, int to_directory, const char *to);
