/*
 * The input is a request to the broker, and then a reply to its client, over a pair of sockets.
 * The linker puts the functions below in the place of those that would go further.
 */
#include <linux/hw_breakpoint.h>

#include "base/numbers.h"
#include "base/scoped.h"
#include "broker/connection.h"
#include "event/broker_client.h"
#include "event/open.h"
#include "target.h"

static struct policy policy;
static int answering_socket = -1;

__typeof__(peer_find_thread) __wrap_peer_find_thread;
__typeof__(peer_verify) __wrap_peer_verify;
__typeof__(event_open) __wrap_event_open;
int __wrap_connect(int fd, const struct sockaddr *address, socklen_t size);

#define UNUSED __attribute__((unused))

struct tacho_error *__wrap_peer_find_thread(UNUSED const struct peer *peer, int own_tid,
					    UNUSED struct map *hints, struct peer_thread *out)
{
	out->tid = own_tid;
	return NULL;
}

struct tacho_error *__wrap_peer_verify(UNUSED const struct peer *peer,
				       UNUSED const struct peer_thread *thread)
{
	return NULL;
}

/* What the broker promises of every event that it opens. */
struct tacho_error *__wrap_event_open(struct event *event,
				      UNUSED const struct event_variant *variant,
				      struct event_place place, UNUSED int *fd)
{
	const struct perf_event_attr *attr = &event->attr;

	require(attr->disabled && !attr->inherit && !attr->pinned && !attr->exclusive);
	require(attr->sample_period && place.cpu >= -1);
	require(broker_takes_by_number(attr->type) ||
		attr->config == policy.named.items->attr.config);
	require(attr->type != PERF_TYPE_BREAKPOINT ||
		(attr->exclude_kernel && attr->bp_addr < BIT(56)));
	require(policy.allows_kernel ||
		(attr->exclude_kernel && attr->exclude_hv && !attr->precise_ip &&
		 !(attr->sample_type & (PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN))));
	return error_new(ENODEV, "no event is opened here");
}

int __wrap_connect(int fd, UNUSED const struct sockaddr *address, UNUSED socklen_t size)
{
	scoped_fd once = fd_take(&answering_socket);

	return dup2(once, fd) < 0 ? -1 : 0;
}

static void ask_broker(struct cursor request, bool allows_kernel)
{
	struct event named = { .name = "sched:sched_switch",
			       .attr = { .type = PERF_TYPE_TRACEPOINT, .config = 300 } };
	struct pmu core = { .type = 10, .is_core = true };
	struct account account = { .uid = geteuid() };
	struct service service = { .policy = &policy,
				   .max_events = 1,
				   .accounts = { &account, 1, 1 } };
	struct broker_reply reply;
	int ends[2];

	policy = (struct policy){ .allows_kernel = allows_kernel,
				  .named = { .items = &named, .count = 1 },
				  .pmus = { .items = &core, .count = 1 } };
	require(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends));
	require(!setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)));
	scoped_fd client = ends[1];
	/* As after a greeting with the challenge 0. */
	scoped(connection_end) struct connection connection = {
		.fd = ends[0],
		.peer = { .credentials = { getpid(), geteuid(), getegid() }, .pidfd = -1 },
		.account = &account
	};

	require(broker_send(client, request.at, request.left, -1));
	connection_advance(&service, &connection, true);
	if (connection.stage == AWAITS_SYMBOLS) {
		require(allows_kernel);
	} else if (request.left) {
		require(recv(client, &reply, sizeof(reply), 0) == sizeof(reply));
		require(reply.errnum && *reply.message);
	}
}

static void answer_client(struct cursor reply)
{
	struct broker_reply greeting = { .version = BROKER_VERSION };
	scoped_fd granted = -1;
	int ends[2];

	require(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends));
	scoped_fd broker = ends[0];

	answering_socket = ends[1];
	require(broker_send(broker, &greeting, sizeof(greeting), -1));
	require(broker_send(broker, reply.at, reply.left, STDERR_FILENO));
	require(succeeds(broker_open_kernel_symbols("broker", &granted)) == (granted >= 0));
}

void fuzz_broker(struct cursor input)
{
	input.left = MIN(input.left, 4 * KIB);
	ask_broker(input, false);
	ask_broker(input, true);
	answer_client(input);
}
