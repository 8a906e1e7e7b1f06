/*
 * Runs commands for guest.py, which is at the other end of descriptor 3. It greets with one byte,
 * and then answers each request. When the host goes away it exits, which ends the guest.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	HOST = 3
};

/* Each is followed by the bytes that it gives the sizes of. */
struct request {
	uint32_t user, command_size, input_size;
};

struct reply {
	uint32_t status, output_size, error_size;
};

static void receive(int fd, void *bytes, size_t size)
{
	for (ssize_t done; size; size -= (size_t)done, bytes = (char *)bytes + done)
		if ((done = read(fd, bytes, size)) <= 0)
			err(1, "read");
}

static void transmit(int fd, const void *bytes, size_t size)
{
	for (ssize_t done; size; size -= (size_t)done, bytes = (const char *)bytes + done)
		if ((done = write(fd, bytes, size)) <= 0)
			err(1, "write");
}

static void copy(int from, int to, size_t size)
{
	static char bytes[1 << 15];

	for (size_t part; size; size -= part) {
		part = size < sizeof(bytes) ? size : sizeof(bytes);
		receive(from, bytes, part);
		transmit(to, bytes, part);
	}
}

static uint32_t rewind_giving_size(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);

	lseek(fd, 0, SEEK_SET);
	return (uint32_t)size;
}

static uint32_t run(const char *command, uint32_t user, const int streams[3])
{
	pid_t child = fork();
	int status;

	if (!child) {
		for (int fd = 0; fd < 3; fd++)
			dup2(streams[fd], fd);
		if (!setgid(user) && !setuid(user))
			execl("/bin/sh", "sh", "-ec", command, NULL);
		err(127, "cannot start a shell");
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(1, "cannot run %s", command);
	/* As the guest's first process, it inherits every orphan. */
	while (waitpid(-1, NULL, WNOHANG) >= 0) {
		kill(-1, SIGKILL);
		wait(NULL);
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void serve(void)
{
	struct request request;
	struct reply reply;
	int streams[3];

	receive(HOST, &request, sizeof(request));
	char *command = calloc(request.command_size + 1, 1);

	if (!command)
		err(1, "calloc");
	receive(HOST, command, request.command_size);
	for (int i = 0; i < 3; i++)
		streams[i] = memfd_create("stream", MFD_CLOEXEC);
	copy(HOST, streams[0], request.input_size);
	rewind_giving_size(streams[0]);

	reply.status = run(command, request.user, streams);
	reply.output_size = rewind_giving_size(streams[1]);
	reply.error_size = rewind_giving_size(streams[2]);
	transmit(HOST, &reply, sizeof(reply));
	copy(streams[1], HOST, reply.output_size);
	copy(streams[2], HOST, reply.error_size);
	for (int i = 0; i < 3; i++)
		close(streams[i]);
	free(command);
}

int main(void)
{
	if (getpid() != 1)
		errx(1, "this runs only as the first process of a guest");
	fcntl(HOST, F_SETFD, FD_CLOEXEC);
	transmit(HOST, "", 1);
	for (;;)
		serve();
}
