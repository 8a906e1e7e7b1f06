/* What one user has of the broker, and how much it may have. */
#include "broker/account.h"

#include <sys/epoll.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "system/sysfile.h"

/* Requests and log lines are paid for in time, of which only so much can be saved up. */
#define REQUEST_COST (SECOND / 4000)
#define REQUEST_SAVINGS SECOND
#define LINE_COST SECOND
#define LINE_SAVINGS (20 * SECOND)

static bool can_spend(uint64_t spent_until, uint64_t savings)
{
	return spent_until <= clock_ns(CLOCK_MONOTONIC) + savings;
}

static void spend(uint64_t *spent_until, uint64_t cost)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	*spent_until = MAX(*spent_until, now) + cost;
}

/*
 * The broker keeps no descriptor of an event. An epoll instance holds no reference either, and the
 * kernel takes the event off its list when the last descriptor or mapping goes, in any process.
 */
static struct tacho_error *count_events(struct account *account)
{
	scoped_buffer storage = { 0 };
	const char *line = sysfile_text(&storage, "", "/proc/self/fdinfo/%d", account->roll);

	if (!line)
		return error_os(errno, "cannot count a user's events in /proc/self/fdinfo");
	account->events_at_most = 0;
	for (const char *end = line + storage.size;
	     (line = memmem(line, (size_t)(end - line), "\ntfd:", 5)); line++)
		account->events_at_most++;
	return NULL;
}

struct tacho_error *account_open(struct account *account)
{
	account->roll = epoll_create1(EPOLL_CLOEXEC);
	return account->roll < 0 ? error_os(errno, "cannot make an epoll instance")
				 : count_events(account);
}

struct tacho_error *account_admit(struct account *account)
{
	if (account->connections >= MOST_CONNECTIONS)
		return error_advise(error_new(EAGAIN, "user %u has %d connections open",
					      account->uid, MOST_CONNECTIONS),
				    "look for a client of this user that is stuck");
	if (!can_spend(account->busy_until, REQUEST_SAVINGS))
		return error_advise(error_new(EAGAIN, "user %u asks too often", account->uid),
				    "profile fewer new threads at a time");
	account->connections++;
	spend(&account->busy_until, REQUEST_COST);
	return NULL;
}

void account_charge_time(struct account *account, uint64_t start)
{
	/* Whatever its requests are like, a user gets at most half of the broker's time. */
	spend(&account->busy_until, 2 * (clock_ns(CLOCK_MONOTONIC) - start));
}

struct tacho_error *account_check_events(struct account *account, size_t limit)
{
	if (account->events_at_most >= limit)
		TRY(count_events(account));
	if (account->events_at_most < limit)
		return NULL;
	return error_advise(
		error_new(EDQUOT, "user %u already has %zu events", account->uid, limit),
		"profile fewer threads, or raise the broker's --max-events");
}

struct tacho_error *account_add_event(struct account *account, int fd)
{
	if (epoll_ctl(account->roll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ 0 }))
		return error_advise(error_os(errno, "cannot keep count of the event"),
				    "raise fs.epoll.max_user_watches");
	account->events_at_most++;
	return NULL;
}

bool account_may_log(struct account *account)
{
	if (!can_spend(account->noisy_until + LINE_COST, LINE_SAVINGS)) {
		account->unlogged++;
		return false;
	}
	spend(&account->noisy_until, LINE_COST);
	return true;
}
