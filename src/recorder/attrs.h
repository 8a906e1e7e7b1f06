/* What the recorder asks of the kernel for each event, and what it then says in the file. */
#pragma once

#include "recorder/recorder.h"
#include "recording/description.h"
#include "system/allowance.h"

/* Why an event is open. Only the samples of the first kind are stored as they come. */
enum role {
	ROLE_STORED,
	ROLE_TRIGGER,  /* ends a file */
	ROLE_SWITCHES, /* brings the records of context switches */
	ROLE_STOPS,    /* gives the stack at which a thread leaves the CPU */
	ROLE_WAKEUPS,
	ROLE_RETURNS, /* ends the wait of a thread that has left the cgroup meanwhile */
};

/* A zeroed one is empty. */
struct choice {
	struct tacho_events events;
	ARRAY(enum role) roles; /* by event */
	size_t wakee_offset;	/* of the woken thread's id, in the payload of ROLE_WAKEUPS */
	bool fell_back_to_clock, lacks_stops;
};

/* The options' events, set up for sampling, and then those that serve them. */
struct tacho_error *attrs_choose(const struct record_options *options,
				 const struct allowance *allowance, struct choice *out);
void choice_deinit(struct choice *choice);
/* Makes it cpu-clock, at the same rate or period as far as a clock allows. */
void attrs_turn_into_clock(struct perf_event_attr *attr);
void attrs_mention_lack_of_cycles(const struct notices *notices);
/* Gives whether the frequency was above `most`. */
bool attrs_clamp_rate(struct perf_event_attr *attr, uint64_t most, const struct notices *notices);
/* Samples a second on a busy CPU; 0 if that depends on how often an event happens. */
uint64_t attrs_sample_rate(const struct choice *choice);
struct tacho_error *attrs_choose_sideband(const struct record_options *options,
					  struct tacho_events *out);

struct perf_event_attr attrs_as_stored(const struct record_options *options,
				       const struct event *event, const struct event *leader);
/* The first event of the file stands in for the one that brings the side-band records. */
void attrs_claim_sideband(const struct record_options *options,
			  const struct perf_event_attr *sideband, struct perf_event_attr *first);
struct perf_event_attr attrs_of_wait(enum wait_kind kind, const struct perf_event_attr *first);
