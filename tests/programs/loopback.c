/* Preloaded into a server: it listens on a free port of 127.0.0.1 alone, and prints the port. */
#include <netinet/in.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, const struct sockaddr *address, socklen_t size)
{
	struct sockaddr_in four = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_in6 six = { .sin6_family = AF_INET6 };
	int is_six = address->sa_family == AF_INET6, off = 0;
	struct sockaddr *own = is_six ? (struct sockaddr *)&six : (struct sockaddr *)&four;

	if (!is_six && address->sa_family != AF_INET)
		return (int)syscall(SYS_bind, fd, address, size);
	six.sin6_addr.s6_addr32[2] = htonl(0xffff);
	six.sin6_addr.s6_addr32[3] = four.sin_addr.s_addr;
	if (is_six)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
	size = is_six ? sizeof(six) : sizeof(four);
	if (syscall(SYS_bind, fd, own, size) || getsockname(fd, own, &size))
		return -1;
	dprintf(STDOUT_FILENO, "port %d\n", ntohs(is_six ? six.sin6_port : four.sin_port));
	return 0;
}
