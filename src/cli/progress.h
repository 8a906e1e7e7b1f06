/* How far a recording or a long reading has got, on the terminal. A process has one. */
#pragma once

#include "recorder/recorder.h"

/* For standard error. They make way for this line and for the pager. */
extern const struct notices terminal_notices;

/* False if there is no terminal to show it on. */
bool progress_begin(void);
/* These two fit struct source_options, and show nothing in the first half second. */
void progress_show(uint64_t samples, double share);
void progress_show_download(const char *name, uint64_t done, uint64_t size);
/* Fits struct record_options. */
void progress_show_recording(void *context, const struct record_progress *progress);
void progress_clear(void);
/* Clears it for good. */
void progress_end(void);
