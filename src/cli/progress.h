/* How far a long reading has got, on the terminal. A process has one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* False if there is no terminal to show it on. */
bool progress_begin(void);
/* These two fit struct source_options, and show nothing in the first half second. */
void progress_show(uint64_t samples, double share);
void progress_show_download(const char *name, uint64_t done, uint64_t size);
void progress_clear(void);
/* Clears it for good. */
void progress_end(void);
