/* Starts the broker, and runs its one loop. */
#include "broker/broker.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "broker/connection.h"
#include "broker/listener.h"
#include "broker/privilege.h"

enum {
	/* The first places in `watched`; the connections follow in their order. */
	WATCH_SIGNALS,
	WATCH_LISTENER,
	WATCH_CONNECTIONS,
};

enum {
	SPARE_DESCRIPTORS = 32,
	/* Connections whose deadline has passed are noticed within this many milliseconds. */
	TICK = 100,
};

struct broker {
	struct service service;
	struct listener listener;
	int signals;
	ARRAY(struct connection) connections;
	ARRAY(struct pollfd) watched;
};

static struct tacho_error *catch_signals(struct broker *broker)
{
	sigset_t endings;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&endings);
	sigaddset(&endings, SIGTERM);
	sigaddset(&endings, SIGINT);
	/* Not under nohup. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaddset(&endings, SIGHUP);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	broker->signals = signalfd(-1, &endings, SFD_CLOEXEC);
	return broker->signals < 0 ? error_os(errno, "cannot wait for signals") : NULL;
}

/* With enough for every user's connections, no user can take another's. */
static struct tacho_error *reserve_descriptors(size_t users)
{
	size_t needed = SPARE_DESCRIPTORS + users * (1 + 2 * MOST_CONNECTIONS);
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	if (limit.rlim_max < needed || setrlimit(RLIMIT_NOFILE, &limit))
		return error_advise(error_new(EMFILE, "the broker needs %zu descriptors", needed),
				    "raise `ulimit -n`");
	return NULL;
}

static struct tacho_error *open_accounts(struct service *service,
					 const struct broker_options *options)
{
	TRY(reserve_descriptors(options->users.count));
	array_each(uid, &options->users) {
		if (!array_add(&service->accounts, (struct account){ .uid = *uid, .roll = -1 }))
			return error_no_memory();
		TRY(account_open(&service->accounts.items[service->accounts.count - 1]));
	}
	return NULL;
}

static struct tacho_error *start(struct broker *broker, struct broker_options *options)
{
	TRY(peers_check_system());
	TRY(catch_signals(broker));
	TRY(open_accounts(&broker->service, options));
	TRY(listener_open(&broker->listener, options->socket_path));
	TRY(privilege_reduce(&options->policy));
	TRY(policy_try(&options->policy));
	if (!options->users.count)
		notice(&options->log, "without --allow-uid, every client will be refused");
	notice(&options->log, "the broker is ready, listening on %s", options->socket_path);
	return NULL;
}

static bool is_copying_symbols(const struct broker *broker)
{
	array_each(connection, &broker->connections)
		if (connection->stage == AWAITS_SYMBOLS)
			return true;
	return false;
}

static bool watch(struct broker *broker, int fd)
{
	return array_add(&broker->watched, (struct pollfd){ .fd = fd, .events = POLLIN });
}

static struct tacho_error *wait_for_work(struct broker *broker)
{
	int timeout = is_copying_symbols(broker) ? 0 : broker->connections.count ? TICK : -1;

	broker->watched.count = 0;
	bool ok = watch(broker, broker->signals) && watch(broker, broker->listener.fd);

	array_each(connection, &broker->connections)
		ok &= watch(broker, connection->stage == AWAITS_COLLECTION ? -1 : connection->fd);
	if (!ok)
		return error_no_memory();
	if (poll(broker->watched.items, broker->watched.count, timeout) < 0 && errno != EINTR)
		return error_os(errno, "cannot wait for clients");
	return NULL;
}

static void copy_symbols(struct broker *broker)
{
	bool is_ready;
	struct tacho_error *failure = symbols_advance(&broker->service.symbols, &is_ready);

	array_each(connection, &broker->connections)
		if (connection->stage == AWAITS_SYMBOLS && (is_ready || failure))
			connection_send_symbols(&broker->service, connection, failure);
	tacho_error_free(failure);
}

static void advance_connections(struct broker *broker)
{
	const struct pollfd *watched = broker->watched.items + WATCH_CONNECTIONS;
	size_t kept = 0;

	array_each(connection, &broker->connections)
		connection_advance(&broker->service, connection, (watched++)->revents);
	if (is_copying_symbols(broker))
		copy_symbols(broker);
	array_each(connection, &broker->connections) {
		if (connection->stage == CONNECTION_OVER)
			connection_end(connection);
		else
			broker->connections.items[kept++] = *connection;
	}
	broker->connections.count = kept;
}

/* One at a time, so that a flood of newcomers cannot hold up those that are being served. */
static void accept_one(struct broker *broker)
{
	int fd = accept4(broker->listener.fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd < 0) {
		/* The machine is short of files or memory: do not spin. */
		if (errno != EAGAIN && errno != ECONNABORTED)
			poll(NULL, 0, TICK);
		return;
	}
	struct connection connection = connection_begin(&broker->service, fd);

	if (connection.stage == CONNECTION_OVER || !array_add(&broker->connections, connection))
		connection_end(&connection);
}

static struct tacho_error *serve(struct broker *broker)
{
	for (;;) {
		TRY(wait_for_work(broker));
		if (broker->watched.items[WATCH_SIGNALS].revents)
			return NULL;
		advance_connections(broker);
		if (broker->watched.items[WATCH_LISTENER].revents)
			accept_one(broker);
	}
}

static void stop(struct broker *broker)
{
	struct service *service = &broker->service;
	struct tacho_error *leftover = listener_close(&broker->listener);

	if (leftover)
		notice(&service->log, "%s; the next broker will replace it",
		       tacho_error_message(leftover));
	tacho_error_free(leftover);
	array_each(connection, &broker->connections)
		connection_end(connection);
	array_each(account, &service->accounts) {
		service_log_omissions(service, account);
		fd_release(&account->roll);
	}
	service_log_omissions(service, &service->strangers);
	symbols_deinit(&service->symbols);
	map_deinit(&service->thread_hints);
	fd_release(&broker->signals);
	free(service->accounts.items);
	free(broker->connections.items);
	free(broker->watched.items);
}

struct tacho_error *broker_run(struct broker_options *options)
{
	scoped(stop) struct broker broker = { .service = { .policy = &options->policy,
							   .max_events = options->max_events,
							   .symbols = NO_SYMBOLS,
							   .log = options->log },
					      .listener.fd = -1,
					      .signals = -1 };

	return start(&broker, options) ?: serve(&broker);
}
