/* The reader threads of a recording, taken together. */
#include "recorder/crew.h"

#include <malloc.h>

struct tacho_error *crew_plan(struct crew *crew, const struct capture *capture)
{
	const struct record_options *options = crew->options = capture->options;

	const struct cpus *rings = &capture->sources.items->target.cpus;

	/* Agents have done the unwinding, so one reader is enough. */
	if (capture->channel)
		return array_add(&crew->placement, (struct place){ .rings = *rings })
			       ? NULL
			       : error_no_memory();
	return placement_make("", options->threads ?: "cpu", rings, options->notices,
			      &crew->placement);
}

static struct tacho_error *open_outlet(const struct crew *crew, struct writer *directory,
				       size_t number, struct outlet **out)
{
	struct tacho_error *error =
		directory ? outlet_open(directory, number, crew->options->compression_level, out)
			  : NULL;

	if (error)
		outlet_free(*out);
	return error;
}

/*
 * A reader on its ring's own CPU holds up the very thread that fills the ring, which protects a
 * ring that could overflow. Where none could, it is left free to use an idle CPU instead.
 */
static bool should_pin(const struct capture *capture, const struct place *place,
		       const struct cpus *isolated)
{
	return capture->options->threads ||
	       ((capture->is_event_driven || capture->rings.plan.is_tight) &&
		!cpus_has(isolated, cpus_next(&place->rings, -1)));
}

/*
 * The main thread frees the readers' parcels. If that gave memory back to the kernel, it would hold
 * locks for long enough to be preempted, and a reader would wait while its ring overflows.
 */
static void keep_freed_memory(void)
{
	mallopt(M_TRIM_THRESHOLD, 256 * MIB);
	mallopt(M_MMAP_THRESHOLD, 32 * MIB);
	mallopt(M_TOP_PAD, 4 * MIB);
}

struct tacho_error *crew_start(struct crew *crew, struct reader_setup setup,
			       struct writer *directory)
{
	struct cpus isolated;
	bool all_pinned = true;

	tacho_error_free(cpus_read("", "isolated", &isolated));
	setup.realtime = setup.capture->is_event_driven && crew->options->allow_realtime;
	if (setup.capture->is_event_driven)
		keep_freed_memory();
	array_each(place, &crew->placement) {
		struct outlet *outlet = NULL;

		setup.number = (int)crew->readers.count;
		setup.place = *place;
		setup.pinned = should_pin(setup.capture, place, &isolated);
		if (!array_add(&crew->readers, NULL))
			return error_no_memory();
		TRY(open_outlet(crew, directory, (size_t)setup.number, &outlet));
		TRY(reader_start(&setup, outlet, &crew->readers.items[setup.number]));
		all_pinned &= reader_pin(crew->readers.items[setup.number]);
	}
	if (!all_pinned && crew->options->threads)
		notice(crew->options->notices, "some readers may not run on the CPUs that "
					       "--threads gives them, and run elsewhere");
	return NULL;
}

bool crew_ask_to_flush(struct crew *crew)
{
	bool any = false;

	array_each(reader, &crew->readers)
		any |= reader_ask_to_flush(*reader);
	return any;
}

struct tacho_error *crew_ask_to_switch(struct crew *crew, struct writer *directory)
{
	for (size_t i = 0; i < crew->readers.count; i++) {
		struct outlet *outlet = NULL;

		TRY(open_outlet(crew, directory, i, &outlet));
		reader_ask_to_switch(crew->readers.items[i], outlet);
	}
	return NULL;
}

bool crew_has_flushed(const struct crew *crew)
{
	array_each(reader, &crew->readers)
		if (!reader_has_flushed(*reader))
			return false;
	return true;
}

struct tacho_error *crew_failure(struct crew *crew)
{
	array_each(reader, &crew->readers)
		if (reader_has_failed(*reader))
			return reader_join(*reader, &(struct reader_totals){ 0 });
	return NULL;
}

void crew_pin(struct crew *crew)
{
	array_each(reader, &crew->readers)
		reader_pin(*reader);
}

static void mention_totals(const struct crew *crew, size_t number,
			   const struct reader_totals *totals)
{
	const struct place *place = &crew->placement.items[number];
	scoped_buffer line = { 0 };

	buffer_printf(&line, "thread %zu: CPUs ", number);
	cpus_add_text(&line, &place->rings);
	if (crew->options->threads) {
		buffer_text(&line, ", affinity ");
		cpus_add_text(&line, &place->affinity);
	}
	buffer_printf(&line, ", %lu samples, %lu wake-ups, %lu bytes written", totals->samples,
		      totals->wakeups, totals->plain_size);
	if (totals->stored_size && crew->options->compression_level)
		buffer_printf(&line, ", compressed to %lu", totals->stored_size);
	notice(crew->options->notices, "%s", buffer_string(&line));
}

struct tacho_error *crew_stop(struct crew *crew)
{
	struct tacho_error *error = NULL;

	array_each(reader, &crew->readers)
		reader_ask_to_stop(*reader);
	for (size_t i = 0; i < crew->readers.count; i++) {
		struct reader_totals totals;

		error = error_first(error, reader_join(crew->readers.items[i], &totals));
		crew->stored_size += totals.stored_size;
		if (crew->options->is_verbose)
			mention_totals(crew, i, &totals);
	}
	return error;
}

void crew_deinit(struct crew *crew)
{
	array_each(reader, &crew->readers)
		reader_free(*reader);
	free(crew->readers.items);
	free(crew->placement.items);
}
