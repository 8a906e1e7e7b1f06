/* What the broker and its clients have in common. */
#include "event/broker_wire.h"

#include <sys/socket.h>

bool broker_takes_by_number(uint32_t type)
{
	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE ||
	       type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_BREAKPOINT;
}

struct tacho_error *broker_address(const char *path, struct sockaddr_un *out)
{
	size_t length = strlen(path);

	*out = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!length || length >= sizeof(out->sun_path))
		return error_advise(error_new(EINVAL, "'%s' cannot be the broker's socket", path),
				    "give a path of 1 to %zu bytes", sizeof(out->sun_path) - 1);
	memcpy(out->sun_path, path, length);
	return NULL;
}

bool broker_send(int connection, const void *message, size_t size, int fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = { 0 };
	struct iovec part = { (void *)message, size };
	struct msghdr packet = { .msg_iov = &part, .msg_iovlen = 1 };

	if (fd >= 0) {
		struct cmsghdr *rights = (struct cmsghdr *)control;

		*rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(fd)),
					    .cmsg_level = SOL_SOCKET,
					    .cmsg_type = SCM_RIGHTS };
		memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
		packet.msg_control = control;
		packet.msg_controllen = sizeof(control);
	}
	return sendmsg(connection, &packet, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}
