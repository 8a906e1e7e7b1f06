/* Packs finished samples into a parcel, with the addresses in them that need names. */
#pragma once

#include "process/view.h"
#include "recorder/parcel.h"
#include "recording/description.h"
#include "unwind/callchain.h"
#include "unwind/sample.h"

enum {
	SEEN_BITS = 14
};

/* Zero all but views.table to start. */
struct packer {
	struct parcel parcel;
	struct views views;
	/* Addresses that were reported lately. Forgetting one only repeats a hit. */
	uint64_t seen[1 << SEEN_BITS];
	uint64_t salt, samples;
	const struct described_event *weighed; /* the event for parcel.weights, or NULL */
};

void packer_deinit(struct packer *packer);
/* `view` is that of the sample's process and time, from packer->views. */
struct tacho_error *packer_add_sample(struct packer *packer, const struct view *view,
				      const struct tacho_record *record,
				      const struct described_event *event, int walk_end);
/* For frames that the sample does not store. */
struct tacho_error *packer_add_hits(struct packer *packer, const struct view *view,
				    struct callchain_cursor frames);

/* Makes what follows independent of the parcels before. */
static inline void packer_forget(struct packer *packer)
{
	packer->salt = hash_mix(packer->salt, 1);
}
