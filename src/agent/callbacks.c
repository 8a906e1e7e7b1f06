/*
 * The hooks for notifications that the C library gives in a new thread. Each function of the
 * program's gets one of ours in its place for good, so there is nothing to free with a timer.
 */
#include "agent/callbacks.h"

#include "agent/hooks.h"
#include "agent/state.h"

typedef void callback(union sigval value);

static _Atomic(callback *) programs[8];

__attribute__((noinline)) static void begin_thread(void)
{
	struct signal_stack *stack = hooks_prepare_thread();

	if (stack)
		hooks_begin_thread(stack);
}

#define STAND_IN(index)                                  \
	static void stand_in_##index(union sigval value) \
	{                                                \
		begin_thread();                          \
		programs[index](value);                  \
	}
STAND_IN(0)
STAND_IN(1)
STAND_IN(2)
STAND_IN(3)
STAND_IN(4)
STAND_IN(5)
STAND_IN(6)
STAND_IN(7)

static const struct sigevent *with_stand_in(const struct sigevent *event, struct sigevent *copy)
{
	static callback *const ours[COUNT_OF(programs)] = { stand_in_0, stand_in_1, stand_in_2,
							    stand_in_3, stand_in_4, stand_in_5,
							    stand_in_6, stand_in_7 };

	for (size_t i = 0; event && event->sigev_notify == SIGEV_THREAD && i < COUNT_OF(ours);
	     i++) {
		callback *seen = NULL;

		if (!atomic_compare_exchange_strong(&programs[i], &seen,
						    event->sigev_notify_function) &&
		    seen != event->sigev_notify_function)
			continue;
		*copy = *event;
		copy->sigev_notify_function = ours[i];
		return copy;
	}
	return event;
}

int hooked_timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
	struct sigevent copy;

	return timer_create(clock, (struct sigevent *)with_stand_in(event, &copy), timer);
}

int hooked_mq_notify(mqd_t queue, const struct sigevent *event)
{
	struct sigevent copy;

	return mq_notify(queue, with_stand_in(event, &copy));
}
