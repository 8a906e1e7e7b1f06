/* Made-up machines, and checks of what the event parser makes of them. */
#pragma once

#include "check.h"
#include "event/event.h"

/* A fixture: an empty directory to stand for /, and the events that were parsed last. */
extern char made_up_root[32];
extern struct tacho_events parsed;
int parsing_set_up(void **state);
int parsing_tear_down(void **state);
#define parsing_test(name) cmocka_unit_test_setup_teardown(name, parsing_set_up, parsing_tear_down)

/* Writes a file below the made-up root, with its directories. */
void put_file(const char *path, const char *text);
/* Takes texts such as "type 4": a file of the PMU, a space and its contents. */
#define put_pmu(name, ...) put_pmu_files(name, (const char *const[]){ __VA_ARGS__, NULL })
void put_pmu_files(const char *name, const char *const *files);
/* One core PMU, power, three memory controllers, probes and a few tracepoints. */
void put_server(void);
void put_hybrid(void);

/* Replaces `parsed`, and gives its first event. */
const struct event *parse_at(const char *root, const char *text);
const struct event *parse(const char *text);
/* The text must give one event. */
const struct event *assert_event(const char *text, uint32_t type, uint64_t config);
/* `names` are joined by spaces, with | in place of the space inside a group. */
void assert_names(const char *text, const char *names);
/* Also checks that the list is left as it was. */
void assert_refused(const char *text, const char *cause, const char *remedy);
