/* Notices, kept for the browser to show. */
#include "tui/notice_log.h"

#include "base/text.h"

enum {
	MOST_KEPT = 200
};

static void keep(void *context, const char *text)
{
	struct notice_log *log = context;
	struct name_list *texts = &log->texts;
	bool is_new = true;

	pthread_mutex_lock(&log->lock);
	array_each(known, texts)
		is_new &= !same_string(*known, text);
	if (is_new && texts->count == MOST_KEPT) {
		free(*texts->items);
		memmove(texts->items, texts->items + 1, --texts->count * sizeof(*texts->items));
	}
	log->added += is_new && name_list_add(texts, "%s", text);
	pthread_mutex_unlock(&log->lock);
}

void notice_log_init(struct notice_log *log)
{
	*log = (struct notice_log){ .notices = { keep, log }, .lock = PTHREAD_MUTEX_INITIALIZER };
}

void notice_log_deinit(struct notice_log *log)
{
	name_list_deinit(&log->texts);
}

size_t notice_log_latest(struct notice_log *log, struct buffer *latest)
{
	pthread_mutex_lock(&log->lock);
	size_t added = log->added;

	if (log->texts.count)
		buffer_text(latest, log->texts.items[log->texts.count - 1]);
	pthread_mutex_unlock(&log->lock);
	return added;
}

void notice_log_replay(struct notice_log *log, const struct notices *to)
{
	pthread_mutex_lock(&log->lock);
	array_each(text, &log->texts)
		notice(to, "%s", *text);
	pthread_mutex_unlock(&log->lock);
}
