/* The kernel's side of a recording: its events, on every thread and CPU, and their rings. */
#pragma once

#include <stdatomic.h>

#include "event/planted.h"
#include "recorder/attrs.h"
#include "recorder/channel.h"
#include "recorder/rings.h"
#include "recorder/run_times.h"

#define USER_MODE_NOTICE \
	"sampling user mode only; the kernel needs root or kernel.perf_event_paranoid=1"

/* One group of events, or one lone event. */
struct source {
	enum role role;
	struct event_set set;
	struct target target;
	size_t first_event; /* among all the events */
	bool is_enabled;
};

/* What readers know of one event. */
struct origin {
	enum role role;
	struct perf_event_attr attr;	      /* as opened */
	const struct described_event *stored; /* NULL unless its samples are stored */
};

/* Never changed once readers can see it. */
struct origin_index {
	struct map by_id;
	struct origin_index *older;
};

/* A zeroed one can be closed. */
struct capture {
	const struct record_options *options;
	const struct channel
		*channel; /* if agents sample; its one source then has no descriptors */
	ARRAY(struct source) sources;
	struct source sideband;
	struct rings rings;
	struct planted_probes probes;
	int command; /* its pid, or 0 */
	/* The event, if any, that gets samples for the time that ends with threads. */
	const struct described_event *completed;
	struct run_times run_times;
	uint64_t start;	      /* a time before any record */
	bool is_event_driven; /* so the rate has no bound */
	size_t wakee_offset;
	size_t groups_hung_up;
	struct description description; /* each event has one id there */
	ARRAY(struct origin) origins;	/* by event */
	_Atomic(struct origin_index *) index;
};

/*
 * A command's events start when it calls exec. Of a running target's, only the side-band is
 * enabled. Every fallback gets a notice.
 */
struct tacho_error *capture_open(struct capture *capture, const struct record_options *options,
				 int command);
void capture_close(struct capture *capture);

/* The group of the event with that name, or with NULL all. ENOENT if there is none. */
struct tacho_error *capture_enable(struct capture *capture, const char *name, bool enabled);
bool capture_is_sampling(const struct capture *capture);
/* The side-band too. */
struct tacho_error *capture_stop(struct capture *capture);
/* For a CPU that is online again. */
struct tacho_error *capture_revive(struct capture *capture, int cpu);
/* Whether every sampled thread has ended. It may take a wake-up from a reader: flush them next. */
bool capture_is_hung_up(struct capture *capture);
uint64_t capture_lost(const struct capture *capture);

/* As --engine names it. */
const char *capture_engine(const struct capture *capture);

static inline bool capture_is_cpu_wide(const struct capture *capture)
{
	return capture->options->scope.cpus;
}

/* Any thread may ask these two. An unknown id gives the first event. */
const struct origin *capture_origin_by_id(const struct capture *capture, uint64_t id);
const struct origin *capture_origin_of(const struct capture *capture,
				       const struct perf_event_header *record);
