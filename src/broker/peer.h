/* Who is at the other end of a connection, and which threads are its own. */
#pragma once

#include <sys/socket.h>

#include "base/error.h"
#include "base/map.h"

struct peer {
	struct ucred credentials; /* when it connected */
	int pidfd;
};

struct peer_thread {
	int tid;       /* in the broker's pid namespace */
	int directory; /* in /proc: it stays with the thread, whoever gets its id next */
};

/* Whether the kernel and /proc are fit to identify peers. */
struct tacho_error *peers_check_system(void);
/* Sets `pidfd`, given the credentials. */
struct tacho_error *peer_pin(struct peer *peer, int connection);
/*
 * `own_tid` is in the peer's pid namespace. `hints` remembers such ids between calls. The caller
 * closes the directory.
 */
struct tacho_error *peer_find_thread(const struct peer *peer, int own_tid, struct map *hints,
				     struct peer_thread *out);
/* That the peer and the thread have lived ever since they were found, and are the user's own. */
struct tacho_error *peer_verify(const struct peer *peer, const struct peer_thread *thread);
