/*
 * A claim is a lock on one byte of the directory, far past its end: the name picks a range, and the
 * pid a byte in that. A directory takes only shared locks, so each holder looks for others.
 */
#include "recording/claim.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/scoped.h"
#include "recording/trailer.h"

enum {
	PID_BITS = 22
};

static off_t range_of(const char *name, const char *suffix)
{
	scoped_buffer whole = { 0 };

	buffer_printf(&whole, "%s%s", name, suffix);
	return (off_t)(hash_slot(hash_text(0, buffer_string(&whole)), 62 - PID_BITS) << PID_BITS);
}

/* 0 if there is none. */
static int other_holder(int fd, off_t range)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = range, .l_len = BIT(PID_BITS) };

	return fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type == F_UNLCK || lock.l_len != 1
		       ? 0
		       : (int)(lock.l_start - range);
}

static void set_own_lock(int fd, off_t range, short type)
{
	fcntl(fd, F_OFD_SETLK,
	      &(struct flock){ .l_type = type, .l_start = range + getpid(), .l_len = 1 });
}

static struct tacho_error *refuse(const struct safe_path *place, const char *suffix, int holder)
{
	return error_advise(error_new(EBUSY, "cannot write %s: process %d is recording to %s%s",
				      place->path, holder, place->path, suffix),
			    "use -o to name another file, or wait until that one has finished");
}

struct tacho_error *claim_take(struct claim *claim, const struct safe_path *place)
{
	scoped_fd fd = openat(place->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	off_t range = range_of(place->name, "");

	if (fd < 0)
		return errno == EACCES ? NULL : error_os(errno, "cannot write %s", place->path);
	int holder = other_holder(fd, range_of(place->name, OLD_SUFFIX));

	if (holder)
		return refuse(place, OLD_SUFFIX, holder);
	/* Two that come at once both step back, for times that differ. */
	while (!(holder = other_holder(fd, range))) {
		set_own_lock(fd, range, F_RDLCK);
		if (!other_holder(fd, range)) {
			*claim = (struct claim){ true, fd_take(&fd) };
			return NULL;
		}
		set_own_lock(fd, range, F_UNLCK);
		usleep((useconds_t)hash_slot(clock_ns(CLOCK_MONOTONIC), 11));
	}
	return refuse(place, "", holder);
}

void claim_release(struct claim *claim)
{
	if (claim->is_held)
		close(claim->fd);
	claim->is_held = false;
}
