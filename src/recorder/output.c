/* The files of a recording, one after the other. */
#include "recorder/output.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "base/setback.h"
#include "recorder/cut_causes.h"
#include "recorder/kernel_maps.h"
#include "recorder/replay.h"
#include "recording/compress.h"
#include "symbol/kernel_cache.h"

static void piece_free(struct piece *piece)
{
	if (!piece)
		return;
	writer_close(&piece->writer);
	compressor_free(piece->compressor);
	free(piece);
}

/* A pipe carries no names. */
static bool stores_names(const struct output *output)
{
	return output->options->output || output->options->consumer;
}

struct tacho_error *output_prepare(struct output *output)
{
	const struct record_options *options = output->options;
	enum recording_form form = !stores_names(output) ? FORM_PIPE
				   : options->threads	 ? FORM_DIRECTORY
							 : FORM_FILE;
	struct piece *piece = output->next = calloc(1, sizeof(*piece));

	if (!piece)
		return error_no_memory();
	if (options->compression_level)
		TRY(compressor_new(options->compression_level, &piece->compressor));
	if (options->output_fd)
		return writer_open_descriptor(&piece->writer, *options->output_fd, options->output,
					      piece->compressor);
	return writer_open(&piece->writer, options->output, form, piece->compressor);
}

void output_abandon(struct output *output)
{
	piece_free(take(output->next));
}

struct tacho_error *output_open(struct output *output, const struct record_options *options)
{
	*output = (struct output){ .options = options,
				   .namer = { .notices = options->notices,
					      .limits = options->limits,
					      .fills_cache = options->fills_cache,
					      .keeper.lock = PTHREAD_MUTEX_INITIALIZER,
					      .kernel.root = "" } };
	TRY(output_prepare(output));
	if ((records_in_pieces(options) || options->overwrites) && !options->consumer &&
	    output->next->writer.destination.is_stream)
		return error_advise(error_new(EINVAL,
					      "--switch-output and --overwrite make several files, "
					      "which %s cannot hold",
					      options->output ?: "a pipe"),
				    "use -o to name a file");
	const struct destination *destination = &output->next->writer.destination;

	return destination->is_stream ? NULL : claim_take(&output->claim, &destination->place);
}

void output_close(struct output *output)
{
	piece_free(output->current);
	piece_free(output->next);
	claim_release(&output->claim);
	if (output->has_kernel && output->options->keeps_kernel_symbols)
		kernel_cache_store(&output->namer.kernel);
	namer_deinit(&output->namer);
	array_each(path, &output->kept)
		free(*path);
	free(output->kept.items);
	buffer_deinit(&output->last_path);
	buffer_deinit(&output->lasting_names);
}

void output_describe(struct output *output, struct capture *capture,
		     struct process_table *processes)
{
	struct description *description = &capture->description;

	output->capture = capture;
	output->start_time = clock_ns(output->options->clock);
	output->description = description;
	output->processes = processes;
	array_each(event, &description->events)
		output->has_kernel |= !event->attr.exclude_kernel;
	if (output->has_kernel && !kernel_text_start(&output->namer.kernel))
		limit_notice(output->options->limits, output->options->notices, "missing-names",
			     "kernel functions have no names; they need root, or "
			     "kernel.kptr_restrict=0 and kernel.perf_event_paranoid=1");
	kernel_cache_look(&output->namer.kernel);
}

static void store_run(struct output *output, uint64_t end_time)
{
	names_add_run(&output->current->writer.names, capture_engine(output->capture),
		      output->start_time, end_time);
}

/* As soon as they are known, so that the journal of a recorder that is killed has them. */
static void store_lasting_limits(struct output *output)
{
	const struct limit_list *limits = output->options->limits;
	struct piece *piece = output->current;

	while (limits && piece->lasting_limits < limits->count)
		names_add_limit(&piece->writer.names, &limits->items[piece->lasting_limits++]);
}

struct tacho_error *output_begin(struct output *output)
{
	struct description *description = output->description;
	struct writer *writer = &output->next->writer;

	output->current = take(output->next);
	description->binaries.count = 0;
	namer_restart(&output->namer, &writer->names, description);
	TRY(writer_begin(writer, description));
	buffer_add(&writer->names, output->lasting_names.bytes, output->lasting_names.size);
	store_run(output, 0);
	store_lasting_limits(output);
	if (output->has_kernel)
		TRY(kernel_maps_add(&output->namer.kernel, description, &writer->records));
	replay_processes(output->processes, description->events.items, &writer->records);
	if (records_data_mappings(output->options))
		TRY(replay_data_mappings(output->processes, description->events.items,
					 &writer->records));
	return writer_flush(writer);
}

struct tacho_error *output_publish(struct output *output)
{
	return destination_publish(&output->current->writer.destination);
}

struct tacho_error *output_write(struct output *output, const struct parcel *parcel,
				 struct outlet *outlet)
{
	size_t stored;

	for (size_t i = 0; stores_names(output) && i < parcel->hits.count; i++)
		TRY(namer_add(&output->namer, parcel->hits.items[i]));
	counts_add(&output->current->counts, &parcel->counts);
	cut_causes_add(&output->current->cuts, output->capture, parcel);
	if (!outlet)
		return writer_add(&output->current->writer, parcel->records.bytes,
				  parcel->records.size);
	TRY(outlet_write(outlet, &parcel->records, &stored));
	output->size += stored;
	return NULL;
}

struct tacho_error *output_keep_names(struct output *output, const struct buffer *entries)
{
	if (!entries->size)
		return buffer_error(entries);
	if (output->current)
		buffer_add(&output->current->writer.names, entries->bytes, entries->size);
	buffer_add(&output->lasting_names, entries->bytes, entries->size);
	return buffer_error(&output->lasting_names);
}

uint64_t output_size(const struct output *output)
{
	return output->size + (output->current ? writer_size(&output->current->writer) : 0);
}

struct tacho_error *output_end_round(struct output *output)
{
	TRY(namer_refresh(&output->namer));
	store_lasting_limits(output);
	return writer_end_round(&output->current->writer);
}

/* As perf's: the local time to a hundredth of a second. Each is later than the last. */
static void add_stamp(struct output *output, struct buffer *path)
{
	char text[32];
	struct tm parts;

	output->last_stamp = MAX(output->last_stamp + 1, clock_ns(CLOCK_REALTIME) / (SECOND / 100));
	time_t seconds = (time_t)(output->last_stamp / 100);

	strftime(text, sizeof(text), "%Y%m%d%H%M%S", localtime_r(&seconds, &parts));
	buffer_printf(path, ".%s%02lu", text, output->last_stamp % 100);
}

static struct tacho_error *keep_only_latest(struct output *output, const char *path)
{
	char *copy = strdup(path);

	if (!copy || !array_add(&output->kept, copy)) {
		free(copy);
		return error_no_memory();
	}
	char **paths = output->kept.items;

	if (output->kept.count > output->options->rotation.most_files) {
		recording_remove(paths[0]);
		free(paths[0]);
		memmove(paths, paths + 1, --output->kept.count * sizeof(*paths));
	}
	return NULL;
}

static struct tacho_error *stamp(struct output *output, struct piece *piece)
{
	struct destination *destination = &piece->writer.destination;
	struct buffer *path = &output->last_path;

	for (;;) {
		path->size = 0;
		buffer_text(path, destination->path);
		add_stamp(output, path);
		TRY(buffer_error(path));
		struct tacho_error *error = destination_rename(destination, buffer_string(path));

		if (!error)
			break;
		if (tacho_error_errno(error) != EEXIST)
			return error;
		tacho_error_free(error);
	}
	notice(output->options->notices, "wrote %s", buffer_string(path));
	return output->options->rotation.most_files ? keep_only_latest(output, buffer_string(path))
						    : NULL;
}

struct tacho_error *output_finish(struct output *output, uint64_t sideband_lost, uint64_t end_time,
				  bool is_stamped)
{
	const struct consumer *consumer = output->options->consumer;
	struct piece *piece = output->current;
	bool is_last = !output->next;

	TRY(namer_flush(&output->namer));
	if (sideband_lost)
		names_add_sideband_loss(&piece->writer.names, sideband_lost);
	store_run(output, end_time);
	output->start_time = end_time;
	store_lasting_limits(output);
	limit_list_merge(&piece->limits, &piece->cuts);
	limit_each(limit, &piece->limits)
		names_add_limit(&piece->writer.names, limit);
	limit_list_merge(&output->cuts, &piece->cuts);
	output->description->first_sample_time = piece->counts.first_time;
	output->description->last_sample_time = piece->counts.last_time;
	TRY(writer_finish(&piece->writer));
	TRY(destination_secure(&piece->writer.destination, output->options->notices));
	setback_mention(output->options->notices);
	namer_restart(&output->namer, NULL, NULL);
	if (consumer)
		TRY(consumer->take_file(consumer->context,
					(struct finished_file){ piece->writer.destination.fd,
								piece->writer.file_size,
								is_last }));
	else if (is_stamped)
		TRY(stamp(output, piece));
	counts_add(&output->counts, &piece->counts);
	output->size += piece->writer.file_size;
	output->files++;
	piece_free(take(output->current));
	return NULL;
}

bool output_work_ahead(struct output *output)
{
	return stores_names(output) && kernel_symbols_read_ahead(&output->namer.kernel);
}

void output_forget_binary(void *output, struct binary *binary)
{
	namer_forget(&((struct output *)output)->namer, binary);
}
