/* Notices, kept for the browser to show: on standard error they would spoil its screen. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "base/name_list.h"
#include "base/notice.h"

/* Any thread may add to it. It must not move. */
struct notice_log {
	struct notices notices; /* for the libraries */
	pthread_mutex_t lock;
	struct name_list texts; /* the latest, each once */
	size_t added;		/* ever */
};

void notice_log_init(struct notice_log *log);
void notice_log_deinit(struct notice_log *log);
/* Gives how many were ever added, and adds the last to `latest`. */
size_t notice_log_latest(struct notice_log *log, struct buffer *latest);
/* Passes on what it holds, oldest first. `to` must not lead back to the log. */
void notice_log_replay(struct notice_log *log, const struct notices *to);
