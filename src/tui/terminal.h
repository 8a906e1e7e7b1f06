/* The terminal: taking it over, waiting for its keys, and handing it back whatever happens. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* A key is one of these, or a byte. */
enum {
	PRESS_NONE = -1,
	PRESS_ENTER = 256,
	PRESS_ESCAPE,
	PRESS_BACKSPACE,
	PRESS_UP,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_OTHER,
};

#define CONTROL(letter) ((letter) - 'A' + 1)
#define NO_DEADLINE UINT64_MAX

struct tacho_error *terminal_check(void);
/* A process has one terminal. If this succeeds, terminal_close() must follow. */
struct tacho_error *terminal_open(void);
void terminal_close(void);
/*
 * Waits for a key, a signal, the monotonic `deadline`, or for `fd` to be readable, which makes it
 * true. `fd` may be -1. It sees to resizing and Ctrl-Z.
 */
bool terminal_wait(int fd, uint64_t deadline);
/* Does not wait. */
int terminal_next_key(void);
/* The signal that asks the program to end, or 0. A terminal that is gone counts as SIGHUP. */
int terminal_end_signal(void);
