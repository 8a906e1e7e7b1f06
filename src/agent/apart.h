/*
 * Work that opens a descriptor. In the program's table, another thread could close it, or find its
 * number taken.
 */
#pragma once

/*
 * Runs `work` with an empty table of its own, if there are other threads. It may run under another
 * thread id, and must close what it opens. Signals must be blocked. Signal-safe.
 */
void apart_run(void (*work)(void *context), void *context);
