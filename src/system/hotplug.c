/* The kernel's announcements of CPUs that come online. */
#include "system/hotplug.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include "base/scoped.h"
#include "base/text.h"
#include "system/cpus.h"

int hotplug_listen(void)
{
	struct sockaddr_nl from_kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	scoped_fd fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			      NETLINK_KOBJECT_UEVENT);

	return fd >= 0 && bind(fd, (struct sockaddr *)&from_kernel, sizeof(from_kernel)) == 0
		       ? fd_take(&fd)
		       : -1;
}

int hotplug_next(int fd)
{
	static const char prefix[] = "online@/devices/system/cpu/cpu";

	for (;;) {
		char message[64] = "";

		if (recv(fd, message, sizeof(message) - 1, 0) < 0 && errno != ENOBUFS)
			return -1;
		unsigned long cpu = starts_with(message, prefix)
					    ? strtoul(message + strlen(prefix), NULL, 10)
					    : CPU_LIMIT;

		if (cpu < CPU_LIMIT)
			return (int)cpu;
	}
}
