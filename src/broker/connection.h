/* One client's connection, from the greeting to the hang-up. Nothing here waits for a client. */
#pragma once

#include "base/notice.h"
#include "broker/account.h"
#include "broker/peer.h"
#include "broker/policy.h"
#include "broker/symbols.h"

/* What connections share. */
struct service {
	const struct policy *policy;
	size_t max_events;
	ARRAY(struct account) accounts;
	struct account strangers; /* for the log alone */
	struct map thread_hints;
	struct symbols symbols;
	struct notices log;
};

enum connection_stage {
	AWAITS_REQUEST,
	AWAITS_SYMBOLS,
	AWAITS_HANG_UP,
	AWAITS_COLLECTION, /* of a descriptor that the client has left unread */
	CONNECTION_OVER,
};

struct connection {
	int fd;
	enum connection_stage stage;
	uint64_t deadline, challenge;
	struct peer peer;
	struct account *account; /* NULL until it is admitted */
	struct perf_event_mmap_page *ring;
	size_t ring_size;
};

/* Takes the descriptor, and greets or refuses the client. */
struct connection connection_begin(struct service *service, int fd);
/* Goes on, if the socket is readable or the deadline has passed. */
void connection_advance(struct service *service, struct connection *connection, bool is_readable);
/* Answers one that awaits the symbols: with them, or with the failure to copy them. */
void connection_send_symbols(struct service *service, struct connection *connection,
			     const struct tacho_error *failure);
void connection_end(struct connection *connection);

/* Says how many refusals were left out of the log, if any. */
void service_log_omissions(struct service *service, struct account *account);
