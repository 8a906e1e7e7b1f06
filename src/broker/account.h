/* What one user has of the broker, and how much it may have. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

enum {
	MOST_CONNECTIONS = 64
};

struct account {
	uid_t uid;
	size_t connections;
	int roll;	       /* an epoll instance that lists its events, until each is freed */
	size_t events_at_most; /* some may have been freed since they were last counted */
	uint64_t busy_until, noisy_until;
	size_t unlogged;
};

struct tacho_error *account_open(struct account *account);

/* Counts a connection, or gives EAGAIN if the user has too many or has taken too much time. */
struct tacho_error *account_admit(struct account *account);
/* For the broker's work since `start`. */
void account_charge_time(struct account *account, uint64_t start);

struct tacho_error *account_check_events(struct account *account, size_t limit);
struct tacho_error *account_add_event(struct account *account, int fd);

/* Whether a refusal may be logged now. If not, it is counted in `unlogged`. */
bool account_may_log(struct account *account);
