/* What the side-band thread does with each record: opens binaries and follows address spaces. */
#pragma once

#include "process/table.h"
#include "recorder/outbox.h"
#include "recorder/recorder.h"
#include "recording/description.h"
#include "ring/sideband.h"
#include "symbol/store.h"

/* Zero all but the first three to start. The rest is the side-band thread's while it runs. */
struct tracker {
	struct process_table *processes;
	struct outbox *outbox;
	const struct described_event *event; /* that the records are stored under */
	struct binary_store binaries;
	struct parcel parcel;
	uint64_t lost;
	struct map starting; /* by pid, the names of programs that have mapped nothing yet */
	struct escapes escapes;
	_Atomic(struct tacho_error *) failure;
};

struct sideband_handler tracker_handler(struct tracker *tracker);
void tracker_deinit(struct tracker *tracker);
