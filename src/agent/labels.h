/* Each thread's label. Signal-safe. */
#pragma once

#include <stdint.h>

void labels_set(const char *text);
/* The number of the calling thread's label, or 0. Its text goes to the recording the first time. */
uint64_t labels_current(void);
void labels_start_afresh(void);
