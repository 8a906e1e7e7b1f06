/* The broker's socket in the file system. */
#include "broker/listener.h"

#include <sys/socket.h>

#include "base/file.h"
#include "base/safe_path.h"
#include "base/scoped.h"
#include "event/broker_wire.h"

#ifndef SO_PASSRIGHTS
#define SO_PASSRIGHTS 83 /* Linux 6.16 */
#endif

#define SOCKET_KIND (SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK)

/* Removes only a socket of our own on which nothing listens. */
static struct tacho_error *make_way(const struct sockaddr_un *address)
{
	struct stat status;

	if (lstat(address->sun_path, &status))
		return NULL;
	if (!S_ISSOCK(status.st_mode) || status.st_uid != geteuid())
		return error_advise(
			error_new(EEXIST, "it exists, and is not a socket of this user"),
			"remove it, or choose another path");
	scoped_fd probe = socket(AF_UNIX, SOCKET_KIND, 0);

	if (!connect(probe, (const struct sockaddr *)address, sizeof(*address)) ||
	    errno != ECONNREFUSED)
		return error_advise(error_new(EADDRINUSE, "another program is listening there"),
				    "stop it, or choose another path");
	return unlink(address->sun_path) ? error_os(errno, "cannot remove the old socket") : NULL;
}

static struct tacho_error *listen_here(struct listener *listener)
{
	scoped_fd fd = socket(AF_UNIX, SOCKET_KIND, 0);
	struct sockaddr_un address;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)))
		return error_os(errno, "cannot make a socket");
	/* A descriptor from a client could be one whose closing blocks. */
	setsockopt(fd, SOL_SOCKET, SO_PASSRIGHTS, &(int){ 0 }, sizeof(int));
	TRY(broker_address(listener->name, &address));
	TRY(make_way(&address));
	/* Anyone may connect: credentials decide. A chmod afterwards could follow a link. */
	mode_t mask = umask(0111);
	int failed = bind(fd, (struct sockaddr *)&address, sizeof(address));

	umask(mask);
	if (failed || listen(fd, SOMAXCONN) || lstat(listener->name, &listener->file))
		return error_advise(error_os(errno, "cannot create it"),
				    "choose a directory in which the broker may write");
	listener->fd = fd_take(&fd);
	return NULL;
}

struct tacho_error *listener_open(struct listener *listener, const char *path)
{
	struct sockaddr_un address;
	scoped_safe_path place = { 0 };

	TRY(broker_address(path, &address));
	listener->name = file_base_name(path);
	if (!safe_path_find(&place, path) || fchdir(place.directory))
		return safe_path_error(errno, "listen on", path,
				       "create the socket's directory first");
	struct tacho_error *error = listen_here(listener);

	return error ? error_wrap(error, "cannot listen on %s", path) : NULL;
}

struct tacho_error *listener_close(struct listener *listener)
{
	scoped_fd fd = fd_take(&listener->fd);
	struct stat status;

	if (fd < 0 || lstat(listener->name, &status) || status.st_dev != listener->file.st_dev ||
	    status.st_ino != listener->file.st_ino || !unlink(listener->name))
		return NULL;
	return error_os(errno, "cannot remove the socket %s", listener->name);
}
