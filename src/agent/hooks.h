/* The functions of the C library through which the agent learns of threads, masks, execs and exits.
 */
#pragma once

#include <stdbool.h>

/* For good. False if some calls will be missed. */
bool hooks_install(void);
/* Has lifecycle_thread_ends() called when the calling thread does. */
void hooks_watch_own_end(void);
