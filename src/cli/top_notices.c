/* The notices of `tacho top`. */
#include "cli/top_notices.h"

#include "cli/messages.h"

static void print_if_new(void *context, const char *text)
{
	struct notice_log *printed = context;
	size_t before = printed->added;

	notice(&printed->notices, "%s", text);
	if (printed->added > before)
		notice(&stderr_notices, "%s", text);
}

static void take_notice(void *context, const char *text)
{
	struct top_notices *notices = context;

	pthread_mutex_lock(&notices->lock);
	if (notices->is_holding)
		notice(&notices->held.notices, "%s", text);
	else
		print_if_new(&notices->printed, text);
	pthread_mutex_unlock(&notices->lock);
}

void top_notices_init(struct top_notices *notices)
{
	*notices = (struct top_notices){ .notices = { take_notice, notices },
					 .lock = PTHREAD_MUTEX_INITIALIZER };
	notice_log_init(&notices->printed);
	notice_log_init(&notices->held);
}

void top_notices_deinit(struct top_notices *notices)
{
	notice_log_deinit(&notices->printed);
	notice_log_deinit(&notices->held);
}

void top_notices_hold(struct top_notices *notices)
{
	pthread_mutex_lock(&notices->lock);
	notices->is_holding = true;
	pthread_mutex_unlock(&notices->lock);
}

void top_notices_release(struct top_notices *notices)
{
	pthread_mutex_lock(&notices->lock);
	notice_log_replay(&notices->held, &(struct notices){ print_if_new, &notices->printed });
	notices->is_holding = false;
	pthread_mutex_unlock(&notices->lock);
}
