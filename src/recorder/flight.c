/* The latest parcels, kept in memory. */
#include "recorder/flight.h"

#include "base/scoped.h"

/* Side-band records count as well, since what they tell of must be remembered as long. */
static size_t weight_of(const struct parcel *parcel)
{
	return sizeof(*parcel) + parcel->records.size;
}

struct tacho_error *flight_add(struct flight *flight, struct parcel *parcel)
{
	if (!array_add(&flight->parcels, parcel)) {
		parcel_free(parcel);
		return error_no_memory();
	}
	struct parcel **first = flight->parcels.items, **at = first + flight->parcels.count - 1;

	for (; at > first && at[-1]->counts.last_time > parcel->counts.last_time; at--)
		at[0] = at[-1];
	*at = parcel;
	flight->size += weight_of(parcel);
	return NULL;
}

void flight_trim(struct flight *flight)
{
	struct parcel **parcels = flight->parcels.items;
	size_t dropped = 0;

	for (; dropped < flight->parcels.count &&
	       flight->size - weight_of(parcels[dropped]) >= flight->limit;
	     dropped++) {
		const struct sample_counts *counts = &parcels[dropped]->counts;

		flight->size -= weight_of(parcels[dropped]);
		flight->dropped_samples += counts->samples + counts->lost;
		flight->dropped_until = MAX(flight->dropped_until, counts->last_time);
		parcel_free(parcels[dropped]);
	}
	flight->parcels.count -= dropped;
	if (dropped)
		memmove(parcels, parcels + dropped,
			flight->parcels.count * sizeof(struct parcel *));
}

uint64_t flight_start(const struct flight *flight)
{
	uint64_t start = UINT64_MAX;

	array_each(parcel, &flight->parcels)
		start = MIN(start, (*parcel)->counts.first_time);
	return start;
}

void flight_clear(struct flight *flight)
{
	array_each(parcel, &flight->parcels)
		parcel_free(*parcel);
	free(take(flight->parcels.items));
	flight->size = flight->parcels.count = flight->parcels.capacity = 0;
}

/* The side-band records are left out: the file starts with all that is remembered. */
static struct tacho_error *write_parcels(const struct flight *flight, struct output *output,
					 int reader, struct outlet *outlet)
{
	array_each(each, &flight->parcels) {
		const struct parcel *parcel = *each;

		if (!parcel->is_sideband && (!output->options->threads || parcel->reader == reader))
			TRY(output_write(output, parcel, outlet));
	}
	return NULL;
}

struct tacho_error *flight_write(struct flight *flight, struct output *output, size_t readers,
				 bool is_stamped)
{
	TRY(output_prepare(output));
	TRY(output_begin(output));
	TRY(is_stamped ? NULL : output_publish(output));
	for (size_t i = 0; output->options->threads && i < readers; i++) {
		struct outlet *outlet;
		struct tacho_error *error =
			outlet_open(&output->current->writer, i, output->options->compression_level,
				    &outlet)
				?: write_parcels(flight, output, (int)i, outlet);

		outlet_free(outlet);
		TRY(error);
	}
	TRY(write_parcels(flight, output, NO_READER, NULL));
	flight_clear(flight);
	return NULL;
}
