/* The hooks for notifications that the C library gives in a new thread, which no other hook sees.
 */
#pragma once

#include <mqueue.h>
#include <signal.h>
#include <time.h>

int hooked_timer_create(clockid_t clock, struct sigevent *event, timer_t *timer);
int hooked_mq_notify(mqd_t queue, const struct sigevent *event);
