/* The user's pager, for output that does not fit the terminal. A process has one. */
#pragma once

#include "export/sink.h"

/* Points the sink at a pager, if it leads to a terminal that its text would scroll. */
void pager_start_if_long(struct sink *sink);
/* Keeps a notice until the pager has ended. False if none is running. */
bool pager_hold_notice(const char *text);
/* After the sink is closed. */
void pager_wait(void);
