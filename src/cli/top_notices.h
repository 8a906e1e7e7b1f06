/* The notices of `tacho top`. Each refresh may repeat them, so each is printed once. */
#pragma once

#include "tui/notice_log.h"

/* Any thread may use it. It must not move. */
struct top_notices {
	struct notices notices; /* for the libraries */
	pthread_mutex_t lock;
	struct notice_log printed, held;
	bool is_holding;
};

void top_notices_init(struct top_notices *notices);
void top_notices_deinit(struct top_notices *notices);
/* While the browser has the screen they go to `held`, and they are printed afterwards. */
void top_notices_hold(struct top_notices *notices);
void top_notices_release(struct top_notices *notices);
