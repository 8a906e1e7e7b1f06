/* One thread's event or timer. Neither holds a descriptor, which the program could close. */
#pragma once

#include "agent/threads.h"

/* A failure is counted in the channel, and leaves the thread unarmed. */
void arming_begin(struct sampled_thread *thread);
void arming_end(struct sampled_thread *thread);
