/* Work whose count is known exactly: page faults. */
#pragma once

#include <tacho/tacho.h>

/* Pages that nothing has touched. */
char *fresh_pages(size_t count);
/* Takes one fault for each, in user mode, and none besides once it has run before. */
void touch_pages(char *pages, size_t count);
/* Both, and unmaps them again. */
void take_faults(size_t count);
/* Parses a list that must be right. */
struct tacho_events *events_from(const char *text);
