/* Who is at the other end of a connection, and which threads are its own. */
#include "broker/peer.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/scoped.h"
#include "system/sysfile.h"
#include "system/threads.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77 /* Linux 6.5 */
#endif

enum {
	MOST_HINTS = 1 << 17
};

/* A thread's ids, from the pid namespace of /proc inwards. */
struct nested_ids {
	int count, innermost;
};

static struct nested_ids nested_ids_in(const char *status)
{
	const char *at = sysfile_field(status, "NSpid") ?: sysfile_field(status, "Pid");
	struct nested_ids ids = { 0 };

	for (char *end; at && *at != '\n'; at = end, ids.count++) {
		int id = (int)strtol(at, &end, 10);

		if (end == at)
			break;
		ids.innermost = id;
	}
	return ids;
}

static const char *status_in(int directory, struct buffer *storage)
{
	return sysfile_text(storage, "", "/proc/self/fd/%d/status", directory);
}

struct tacho_error *peers_check_system(void)
{
	scoped_buffer storage = { 0 };
	scoped_fd pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0);

	if (pidfd < 0)
		return error_advise(error_os(errno, "cannot open a pidfd"),
				    "use Linux 5.3 or later, and allow pidfd_open");
	if (nested_ids_in(sysfile_text(&storage, "", "/proc/self/status")).count != 1)
		return error_advise(error_new(EINVAL, "/proc is not that of this pid namespace"),
				    "mount a proc of its own, as `unshare --mount-proc` does");
	return NULL;
}

static struct tacho_error *has_ended(void)
{
	return error_new(ESRCH, "the process that connected has ended");
}

struct tacho_error *peer_pin(struct peer *peer, int connection)
{
	socklen_t size = sizeof(peer->pidfd);

	if (peer->credentials.pid <= 0)
		return error_advise(
			error_new(EPERM, "the client is outside the broker's pid namespace"),
			"run the broker in the client's pid namespace, or in one around it");
	/* Without the option, the greeting's challenge shows that the id was not reused. */
	if (getsockopt(connection, SOL_SOCKET, SO_PEERPIDFD, &peer->pidfd, &size))
		peer->pidfd = errno == ENOPROTOOPT
				      ? (int)syscall(SYS_pidfd_open, peer->credentials.pid, 0)
				      : -1;
	if (peer->pidfd >= 0)
		return NULL;
	return errno == ESRCH || errno == EINVAL ? has_ended()
						 : error_os(errno, "cannot identify the client");
}

/* Gives the thread's own id, or 0 if the peer has no such thread. */
static int open_thread(const struct peer *peer, int tid, struct peer_thread *out)
{
	scoped_buffer storage = { 0 };
	char path[48];

	fd_release(&out->directory);
	snprintf(path, sizeof(path), "/proc/%d/task/%d", peer->credentials.pid, tid);
	*out = (struct peer_thread){ tid, open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) };
	return out->directory < 0 ? 0
				  : nested_ids_in(status_in(out->directory, &storage)).innermost;
}

/*
 * Newest first, as that is the one usually wanted. Threads last seen with another id are left for a
 * second pass, or each of a process's threads would cost a look at all the others.
 */
static bool search(const struct peer *peer, int own_tid, struct map *hints, struct peer_thread *out)
{
	scoped(thread_ids_deinit) struct thread_ids threads = { 0 };

	tacho_error_free(threads_of_process("", peer->credentials.pid, &threads));
	if (hints->count > MOST_HINTS)
		map_deinit(hints);
	for (int pass = 0; pass < 2; pass++)
		for (size_t i = threads.count; i--;) {
			int tid = threads.items[i], seen = (int)map_get(hints, tid).number;

			if (pass == 0 && seen && seen != own_tid)
				continue;
			seen = open_thread(peer, tid, out);
			if (seen)
				map_put_number(hints, tid, seen);
			if (seen == own_tid)
				return true;
		}
	return false;
}

static bool is_in_inner_namespace(const struct peer *peer)
{
	scoped_buffer storage = { 0 };

	return nested_ids_in(sysfile_text(&storage, "", "/proc/%d/status", peer->credentials.pid))
		       .count > 1;
}

struct tacho_error *peer_find_thread(const struct peer *peer, int own_tid, struct map *hints,
				     struct peer_thread *out)
{
	if (own_tid > 0 && (open_thread(peer, own_tid, out) == own_tid ||
			    (is_in_inner_namespace(peer) && search(peer, own_tid, hints, out))))
		return NULL;
	return error_advise(error_new(ESRCH, "%d is not a thread of the client", own_tid),
			    "a process can ask only for its own threads");
}

/* The real, effective, saved and file-system ids. */
static bool all_ids_are(const char *status, const char *key, unsigned long wanted)
{
	const char *at = sysfile_field(status, key);
	char *end;

	for (int i = 0; i < 4; i++, at = end)
		if (!at || strtoul(at, &end, 10) != wanted || end == at)
			return false;
	return true;
}

struct tacho_error *peer_verify(const struct peer *peer, const struct peer_thread *thread)
{
	scoped_buffer storage = { 0 };
	struct stat file;
	/* The files of a process that is not dumpable belong to root. */
	bool is_dumpable = fstatat(thread->directory, "status", &file, 0) == 0 &&
			   file.st_uid == peer->credentials.uid;
	const char *status = status_in(thread->directory, &storage);

	if (poll(&(struct pollfd){ .fd = peer->pidfd, .events = POLLIN }, 1, 0))
		return has_ended();
	/* So do those of a thread that has let go of its memory. */
	if (!sysfile_field(status, "VmSize"))
		return error_new(ESRCH, "the thread has ended");
	if (!all_ids_are(status, "Uid", peer->credentials.uid) ||
	    !all_ids_are(status, "Gid", peer->credentials.gid))
		return error_advise(
			error_new(EPERM, "the client is setuid or setgid, or has changed its ids"),
			"record such a program as root");
	if (!is_dumpable)
		return error_advise(error_new(EPERM, "the client is not dumpable"),
				    "a program that has changed its user can call "
				    "prctl(PR_SET_DUMPABLE, 1); else record it as root");
	return NULL;
}
