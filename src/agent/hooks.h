/* The functions of the C library that the agent redirects, and its hooks for threads and exits. */
#pragma once

#include "agent/signal_stack.h"

/* For good. False if some calls will be missed. */
bool hooks_install(void);
/* Has lifecycle_thread_ends() called when the calling thread does. */
void hooks_watch_own_end(void);
/* What a new thread needs to be sampled, or NULL if it is to be left alone. */
struct signal_stack *hooks_prepare_thread(void);
/* For that thread to call first. */
void hooks_begin_thread(struct signal_stack *stack);
