/* A batch of finished work. */
#include "recorder/parcel.h"

void parcel_deinit(struct parcel *parcel)
{
	buffer_deinit(&parcel->records);
	buffer_deinit(&parcel->notes);
	buffer_deinit(&parcel->names);
	free(parcel->hits.items);
	free(parcel->cuts.items);
	free(parcel->weights.items);
	free(parcel->ended.items);
	*parcel = (struct parcel){ 0 };
}

struct tacho_error *parcel_move(struct parcel *parcel, struct parcel **out)
{
	TRY(buffer_error(&parcel->records));
	TRY(buffer_error(&parcel->notes));
	TRY(buffer_error(&parcel->names));
	*out = malloc(sizeof(**out));
	if (!*out)
		return error_no_memory();
	**out = *parcel;
	*parcel = (struct parcel){ 0 };
	return NULL;
}

void parcel_free(struct parcel *parcel)
{
	if (parcel)
		parcel_deinit(parcel);
	free(parcel);
}

void counts_add(struct sample_counts *sum, const struct sample_counts *more)
{
	sum->samples += more->samples;
	sum->lost += more->lost;
	sum->time += more->time;
	sum->truncated_time += more->truncated_time;
	sum->throttles += more->throttles;
	for (size_t end = 0; end < WALK_END_COUNT; end++)
		sum->stacks[end] += more->stacks[end];
	if (!more->samples)
		return;
	counts_cover(sum, more->first_time);
	counts_cover(sum, more->last_time);
}
