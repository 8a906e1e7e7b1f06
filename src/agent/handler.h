/* Taking a sample, in the signal handler. It never allocates or locks, and counts what it drops. */
#pragma once

#include <signal.h>

void handler_take_sample(const siginfo_t *info, ucontext_t *context);
