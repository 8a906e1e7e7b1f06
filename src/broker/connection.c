/* One client's connection, from the greeting to the hang-up. */
#include "broker/connection.h"

#include <linux/sockios.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "ring/ring.h"

#define PATIENCE (2 * SECOND)
/* Mapping takes a lock for which all the threads of a busy client may be queueing. */
#define PATIENCE_FOR_MAPPING (60 * SECOND)

void service_log_omissions(struct service *service, struct account *account)
{
	if (account->unlogged && account == &service->strangers)
		notice(&service->log, "%zu more refusals of unknown users were not logged",
		       account->unlogged);
	else if (account->unlogged)
		notice(&service->log, "%zu more refusals of user %u were not logged",
		       account->unlogged, account->uid);
	account->unlogged = 0;
}

static struct account *account_of(struct service *service, uid_t uid)
{
	array_each(account, &service->accounts)
		if (account->uid == uid)
			return account;
	return &service->strangers;
}

static void refuse(struct service *service, struct connection *connection,
		   const struct tacho_error *error)
{
	const struct ucred *client = &connection->peer.credentials;
	struct account *account = account_of(service, client->uid);
	struct broker_reply reply = { .version = BROKER_VERSION,
				      .errnum = tacho_error_errno(error) };

	if (account_may_log(account)) {
		service_log_omissions(service, account);
		notice(&service->log, "refused process %d of user %u: %s", client->pid, client->uid,
		       tacho_error_message(error));
	}
	snprintf(reply.message, sizeof(reply.message), "%s", tacho_error_message(error));
	snprintf(reply.remedy, sizeof(reply.remedy), "%s", tacho_error_remedy(error) ?: "");
	broker_send(connection->fd, &reply, sizeof(reply), -1);
	connection->stage = CONNECTION_OVER;
}

static void refuse_if(struct service *service, struct connection *connection,
		      struct tacho_error *error)
{
	if (error)
		refuse(service, connection, error);
	tacho_error_free(error);
}

static void move_to(struct connection *connection, enum connection_stage stage)
{
	connection->stage = stage;
	connection->deadline = clock_ns(CLOCK_MONOTONIC) +
			       (stage == AWAITS_HANG_UP ? PATIENCE_FOR_MAPPING : PATIENCE);
}

static struct tacho_error *say(struct connection *connection, int fd, enum connection_stage next)
{
	struct broker_reply reply = { .version = BROKER_VERSION,
				      .challenge = connection->challenge };

	if (broker_send(connection->fd, &reply, sizeof(reply), fd))
		move_to(connection, next);
	else if (errno == EPIPE || errno == ECONNRESET)
		connection->stage = CONNECTION_OVER;
	else
		return error_os(errno, "cannot answer");
	return NULL;
}

static struct tacho_error *greet(struct service *service, struct connection *connection)
{
	struct ucred *client = &connection->peer.credentials;

	if (getsockopt(connection->fd, SOL_SOCKET, SO_PEERCRED, client,
		       &(socklen_t){ sizeof(*client) }))
		return error_os(errno, "cannot identify the client");
	struct account *account = account_of(service, client->uid);

	if (account == &service->strangers)
		return error_advise(error_new(EPERM, "user %u is not allowed", client->uid),
				    "start the broker with --allow-uid %u", client->uid);
	TRY(account_admit(account));
	connection->account = account;
	TRY(peer_pin(&connection->peer, connection->fd));
	if (getrandom(&connection->challenge, sizeof(connection->challenge), 0) < 0)
		return error_os(errno, "cannot make a challenge");
	return say(connection, -1, AWAITS_REQUEST);
}

struct connection connection_begin(struct service *service, int fd)
{
	struct connection connection = {
		.fd = fd, .peer = { .credentials = { .uid = (uid_t)-1 }, .pidfd = -1 }
	};

	refuse_if(service, &connection, greet(service, &connection));
	return connection;
}

/* Gives the packet's whole size. There is room for credentials, and none for descriptors. */
static ssize_t receive(int fd, struct broker_request *request, struct ucred *sender)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(*sender))];
	struct iovec part = { request, sizeof(*request) };
	struct msghdr packet = { .msg_iov = &part,
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = sizeof(control) };
	ssize_t size = recvmsg(fd, &packet, MSG_TRUNC | MSG_CMSG_CLOEXEC);
	const struct cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&packet) : NULL;

	if (header && header->cmsg_type == SCM_CREDENTIALS)
		memcpy(sender, CMSG_DATA(header), sizeof(*sender));
	return size;
}

static struct tacho_error *check_form(const struct broker_request *request, size_t size)
{
	if (size >= sizeof(request->version) && request->version != BROKER_VERSION)
		return error_advise(error_new(EPROTO, "the request has version %u, not %d",
					      request->version, BROKER_VERSION),
				    "use a broker and an agent of the same release");
	if (size != sizeof(*request) || request->want < BROKER_WANTS_EVENT ||
	    request->want > BROKER_WANTS_KERNEL_SYMBOLS ||
	    !memchr(request->name, '\0', sizeof(request->name)))
		return error_new(EPROTO, "the request is malformed");
	return NULL;
}

/*
 * The challenge shows that the request was sent after the pidfd was opened. So if that process
 * is still alive later, the sender's id meant it and no earlier one.
 */
static struct tacho_error *check_sender(const struct connection *connection,
					const struct broker_request *request,
					const struct ucred *sender)
{
	if (request->challenge != connection->challenge)
		return error_new(EPROTO, "the request does not answer the greeting");
	if (sender->pid != connection->peer.credentials.pid)
		return error_advise(
			error_new(EPERM, "the request is not from the process that connected"),
			"connect anew after a fork");
	return NULL;
}

static struct tacho_error *open_verified(struct service *service, struct connection *connection,
					 const struct broker_request *request,
					 const struct peer_thread *thread, int *fd)
{
	TRY(peer_verify(&connection->peer, thread));
	TRY(account_check_events(connection->account, service->max_events));
	TRY(policy_open(service->policy, request, thread->tid, fd, &connection->ring_size));
	/* This is the check that counts: the event is on that thread, and goes at any later exec.
	 */
	return peer_verify(&connection->peer, thread);
}

static struct tacho_error *send_event(struct service *service, struct connection *connection,
				      const struct broker_request *request)
{
	struct peer_thread thread = { .directory = -1 };
	scoped_fd fd = -1;
	struct tacho_error *error =
		peer_find_thread(&connection->peer, request->tid, &service->thread_hints, &thread)
			?: open_verified(service, connection, request, &thread, &fd);

	fd_release(&thread.directory);
	TRY(error);
	TRY(ring_map_pages(fd, connection->ring_size, true, &connection->ring));
	TRY(account_add_event(connection->account, fd));
	return say(connection, fd, AWAITS_HANG_UP);
}

static struct tacho_error *serve(struct service *service, struct connection *connection)
{
	struct broker_request request = { 0 };
	struct ucred sender = { 0 };
	ssize_t size = receive(connection->fd, &request, &sender);

	if (size <= 0) {
		connection->stage = CONNECTION_OVER;
		return NULL;
	}
	TRY(check_form(&request, (size_t)size));
	TRY(check_sender(connection, &request, &sender));
	if (request.want != BROKER_WANTS_KERNEL_SYMBOLS)
		return send_event(service, connection, &request);
	TRY(policy_check_kernel_symbols(service->policy));
	move_to(connection, AWAITS_SYMBOLS);
	return NULL;
}

void connection_send_symbols(struct service *service, struct connection *connection,
			     const struct tacho_error *failure)
{
	scoped_fd fd = -1;

	if (failure)
		refuse(service, connection, failure);
	else
		refuse_if(service, connection,
			  symbols_open(&service->symbols, &fd)
				  ?: say(connection, fd, AWAITS_HANG_UP));
}

static void unmap_ring(struct connection *connection)
{
	if (connection->ring)
		munmap(take(connection->ring), ring_page_size() + connection->ring_size);
}

/*
 * Descriptors in flight count against the broker's RLIMIT_NOFILE, so one that is left unread keeps
 * taking up one of its user's connections.
 */
static void let_go(struct connection *connection)
{
	int unread = 0;

	unmap_ring(connection);
	ioctl(connection->fd, SIOCOUTQ, &unread);
	move_to(connection, unread ? AWAITS_COLLECTION : CONNECTION_OVER);
}

void connection_advance(struct service *service, struct connection *connection, bool is_readable)
{
	uint64_t start = clock_ns(CLOCK_MONOTONIC);

	if (connection->stage == AWAITS_SYMBOLS || (!is_readable && start < connection->deadline))
		return;
	if (connection->stage != AWAITS_REQUEST)
		let_go(connection);
	else if (is_readable)
		refuse_if(service, connection, serve(service, connection));
	else
		refuse_if(service, connection, error_new(EAGAIN, "no request came in time"));
	account_charge_time(connection->account, start);
}

void connection_end(struct connection *connection)
{
	unmap_ring(connection);
	fd_release(&connection->peer.pidfd);
	fd_release(&connection->fd);
	if (connection->account)
		connection->account->connections--;
}
