/* Asking the broker, from inside someone else's program. */
#include "event/broker_client.h"

#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "event/broker_wire.h"
#include "event/signalled.h"

/* For each answer. */
#define EVENT_PATIENCE (3 * SECOND)
#define SYMBOLS_PATIENCE (30 * SECOND)
/* For a broker that keeps saying that it is busy. */
#define BUSY_PATIENCE (10 * SECOND)
#define LONGEST_PAUSE (64 * MILLISECOND)

struct call {
	const char *path;
	uint64_t patience;
	int connection, granted;
	int cancel_state;
};

static struct call call_begin(const char *path, uint64_t patience)
{
	struct call call = { .path = path, .patience = patience, .connection = -1, .granted = -1 };

	/* A cancelled thread would leave its descriptors behind. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &call.cancel_state);
	return call;
}

static void hang_up(struct call *call)
{
	/* Closing is not enough if another thread has forked meanwhile. */
	if (call->connection >= 0)
		shutdown(call->connection, SHUT_RDWR);
	fd_release(&call->connection);
	fd_release(&call->granted);
}

static void call_end(struct call *call)
{
	hang_up(call);
	pthread_setcancelstate(call->cancel_state, NULL);
}

/* False if nothing comes in time. With -1 it only sleeps. */
static bool await(int fd, uint64_t patience)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + patience;
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	for (;;) {
		uint64_t left = minus(deadline, clock_ns(CLOCK_MONOTONIC));

		if (poll(&wanted, 1, (int)((left + MILLISECOND - 1) / MILLISECOND)) > 0)
			return true;
		if (!left)
			return false;
	}
}

/* To the caller, EACCES and ENOENT would speak of the event. */
static struct tacho_error *unreachable(const struct call *call, int errnum)
{
	char words[128];

	return error_advise(error_new(errnum == EAGAIN ? EAGAIN : ECONNREFUSED,
				      "cannot reach the broker at %s: %s", call->path,
				      strerror_r(errnum, words, sizeof(words))),
			    "check that `tacho broker` runs with this --socket, and that this "
			    "process can see it");
}

static struct tacho_error *dial(struct call *call)
{
	struct sockaddr_un address;

	TRY(broker_address(call->path, &address));
	call->connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (call->connection < 0 && errno == EMFILE)
		return error_advise(error_os(errno, "cannot call the broker"), "raise `ulimit -n`");
	if (call->connection < 0 ||
	    connect(call->connection, (struct sockaddr *)&address, sizeof(address)))
		return unreachable(call, errno);
	return NULL;
}

static struct tacho_error *refusal_in(const struct call *call, struct broker_reply *reply)
{
	reply->message[sizeof(reply->message) - 1] = reply->remedy[sizeof(reply->remedy) - 1] = 0;
	struct tacho_error *error = error_new(reply->errnum, "the broker at %s refuses: %s",
					      call->path, reply->message);

	return *reply->remedy ? error_advise(error, "%s", reply->remedy) : error;
}

static struct tacho_error *receive(struct call *call, struct broker_reply *reply)
{
	/* Room for exactly one descriptor: the kernel closes any more. */
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct iovec part = { reply, sizeof(*reply) };
	struct msghdr packet = { .msg_iov = &part,
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = CMSG_LEN(sizeof(int)) };

	if (!await(call->connection, call->patience))
		return error_advise(
			error_new(ETIMEDOUT, "the broker at %s does not answer", call->path),
			"check that it is not stopped, and restart it");
	ssize_t size = recvmsg(call->connection, &packet, MSG_CMSG_CLOEXEC);

	/* It hung up: the next attempt will tell whether it has ended. */
	if (size <= 0)
		return error_new(EAGAIN, "the broker at %s hung up", call->path);
	const struct cmsghdr *rights = CMSG_FIRSTHDR(&packet);

	fd_release(&call->granted);
	if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof(int)))
		memcpy(&call->granted, CMSG_DATA(rights), sizeof(int));
	if (size != sizeof(*reply) || reply->version != BROKER_VERSION)
		return error_advise(
			error_new(EPROTO, "%s is not a broker of this version", call->path),
			"use a broker and an agent of the same release");
	return reply->errnum ? refusal_in(call, reply) : NULL;
}

static struct tacho_error *ask_once(struct call *call, struct broker_request *request)
{
	struct broker_reply reply = { 0 };

	TRY(dial(call));
	TRY(receive(call, &reply));
	request->challenge = reply.challenge;
	/* If the broker has hung up, its reason is waiting. */
	if (!broker_send(call->connection, request, sizeof(*request), -1) && errno != EPIPE &&
	    errno != ECONNRESET)
		return unreachable(call, errno);
	TRY(receive(call, &reply));
	if (call->granted < 0)
		return error_advise(error_new(EMFILE, "the broker's descriptor did not arrive"),
				    "raise `ulimit -n`, or look for a security module's denial");
	return NULL;
}

static struct tacho_error *ask(struct call *call, struct broker_request request)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + BUSY_PATIENCE;

	request.version = BROKER_VERSION;
	for (uint64_t pause = MILLISECOND;; pause = MIN(2 * pause, LONGEST_PAUSE)) {
		struct tacho_error *error = ask_once(call, &request);

		if (!error || tacho_error_errno(error) != EAGAIN ||
		    clock_ns(CLOCK_MONOTONIC) >= deadline)
			return error;
		tacho_error_free(error);
		hang_up(call);
		await(-1, pause);
	}
}

static uint32_t flags_of(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	return (attr->exclude_user ? 0 : BROKER_USER_MODE) |
	       (attr->exclude_kernel ? 0 : BROKER_KERNEL_MODE) |
	       (attr->exclude_hv ? 0 : BROKER_HYPERVISOR_MODE) |
	       (attr->exclude_guest ? BROKER_NOT_GUEST : 0) |
	       (attr->exclude_host ? BROKER_NOT_HOST : 0) |
	       (attr->exclude_idle ? BROKER_NOT_IDLE : 0) | (attr->freq ? BROKER_FREQUENCY : 0) |
	       (event->wants_most_precise ? BROKER_MOST_PRECISE : 0) |
	       (attr->sample_type & PERF_SAMPLE_CALLCHAIN ? BROKER_KERNEL_STACKS : 0) |
	       (attr->sigtrap ? BROKER_SIGTRAP : 0);
}

static struct tacho_error *describe(const struct event *event, struct broker_request *request)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->pinned || attr->exclusive)
		return error_advise(
			error_new(EPERM, "a broker does not reserve counters for %s", event->name),
			"drop the modifiers D and e");
	request->flags = flags_of(event);
	request->precision = attr->precise_ip;
	request->period = attr->sample_period;
	if (!event->probe && broker_takes_by_number(attr->type)) {
		request->want = BROKER_WANTS_EVENT;
		request->type = attr->type;
		request->config = attr->config;
		request->breakpoint_access = attr->bp_type;
		request->breakpoint_address = attr->bp_addr;
		request->breakpoint_length = attr->bp_len;
		return NULL;
	}
	if (strlen(event->name) >= sizeof(request->name))
		return error_advise(
			error_new(ENAMETOOLONG, "the event's name is too long for a broker"),
			"keep it under %zu bytes", sizeof(request->name));
	request->want = BROKER_WANTS_NAMED_EVENT;
	memcpy(request->name, event->name, strlen(event->name));
	return NULL;
}

struct tacho_error *broker_open_event(const char *socket_path, const struct event *event, int tid,
				      int cpu, int *fd, struct perf_event_mmap_page **ring)
{
	scoped(call_end) struct call call = call_begin(socket_path, EVENT_PATIENCE);
	struct broker_request request = { .tid = tid, .cpu = cpu };

	TRY(describe(event, &request));
	TRY(ask(&call, request));
	if (event->filter && ioctl(call.granted, PERF_EVENT_IOC_SET_FILTER, event->filter))
		return error_os(errno, "the kernel refuses the filter '%s' for %s", event->filter,
				event->name);
	/* Until we hang up the broker has the ring mapped, so it costs us no locked memory. */
	void *mapping = mmap(NULL, (size_t)getpagesize() + signalled_ring_size(&event->attr),
			     PROT_READ | PROT_WRITE, MAP_SHARED, call.granted, 0);

	if (mapping == MAP_FAILED)
		return error_os(errno, "cannot map the ring that the broker made for %s",
				event->name);
	*ring = mapping;
	*fd = fd_take(&call.granted);
	return NULL;
}

struct tacho_error *broker_open_kernel_symbols(const char *socket_path, int *fd)
{
	scoped(call_end) struct call call = call_begin(socket_path, SYMBOLS_PATIENCE);

	TRY(ask(&call, (struct broker_request){ .want = BROKER_WANTS_KERNEL_SYMBOLS }));
	*fd = fd_take(&call.granted);
	return NULL;
}
