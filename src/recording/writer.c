/* The one writer of perf.data. */
#include "recording/writer.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/checksum.h"
#include "base/file.h"
#include "base/scoped.h"
#include "recording/append.h"
#include "recording/encode.h"
#include "recording/features.h"
#include "recording/names.h"
#include "recording/preamble.h"
#include "recording/trailer.h"

#define WORTH_WRITING (256 * KIB)
#define NOT_WORTH_COPYING (64 * KIB)
#define SPARE_ROOM (64 * KIB)

/* What perf cannot read a directory without. */
#define VITAL_FEATURES \
	(BIT(FEATURE_TRACING_DATA) | BIT(FEATURE_DIRECTORY) | BIT(FEATURE_COMPRESSED))

struct tacho_error *compressor_apply(struct compressor *compressor, const void **records,
				     size_t *size, struct buffer *scratch)
{
	if (!compressor)
		return NULL;
	scratch->size = 0;
	TRY(compressor->pack_records(compressor, *records, *size, scratch));
	*records = scratch->bytes;
	*size = scratch->size;
	return NULL;
}

/*
 * The parts are written ahead of the mappings and names that they need, and may fill the disk.
 * False if it is full already.
 */
static bool keep_spare_room(const struct writer *writer, int fd, uint64_t end)
{
	return writer->destination.form != FORM_DIRECTORY ||
	       fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)end, SPARE_ROOM) == 0 ||
	       (errno != ENOSPC && errno != EDQUOT);
}

static struct tacho_error *keep_first_room(struct writer *writer)
{
	if (keep_spare_room(writer, writer->destination.fd, 0) &&
	    keep_spare_room(writer, writer->destination.journal_fd, 0))
		return NULL;
	return destination_error(&writer->destination, errno);
}

struct tacho_error *writer_open(struct writer *writer, const char *path, enum recording_form form,
				struct compressor *compressor)
{
	*writer = (struct writer){ .compressor = compressor };
	return destination_open(&writer->destination, path, form) ?: keep_first_room(writer);
}

struct tacho_error *writer_open_descriptor(struct writer *writer, int fd, const char *name,
					   struct compressor *compressor)
{
	*writer = (struct writer){ .compressor = compressor };
	return destination_open_descriptor(&writer->destination, fd, name)
		       ?: keep_first_room(writer);
}

void writer_close(struct writer *writer)
{
	destination_close(&writer->destination);
	buffer_deinit(&writer->records);
	buffer_deinit(&writer->names);
	buffer_deinit(&writer->scratch);
}

static uint64_t data_end(const struct writer *writer)
{
	return writer->data_offset + writer->data_size;
}

uint64_t writer_size(const struct writer *writer)
{
	return writer->file_size
		       ?: data_end(writer) + (writer->compressor ? 0 : writer->records.size);
}

/* Takes the outcome of a write, and keeps the errno of the first that failed. */
static struct tacho_error *check(struct writer *writer, bool succeeded)
{
	if (!succeeded && !writer->failure)
		writer->failure = errno;
	return writer->failure ? destination_error(&writer->destination, writer->failure) : NULL;
}

static bool put(const struct writer *writer, const void *bytes, size_t size, uint64_t offset)
{
	return file_write_at(writer->destination.fd, bytes, size, offset);
}

static struct file_header header_with(const struct writer *writer, uint64_t features)
{
	struct file_header header = {
		.size = sizeof(header),
		.attr_stride = WRITTEN_ATTR_SIZE + sizeof(struct file_section),
		.data = { writer->data_offset, writer->data_size },
		.features = { features },
	};

	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	header.attrs =
		(struct file_section){ writer->attrs_offset,
				       writer->description->events.count * header.attr_stride };
	return header;
}

/* Makes the file valid as it stands, though unfinished. */
static bool commit(const struct writer *writer)
{
	const struct feature_table *table = &writer->stand_in_features;
	struct file_header header = header_with(writer, table->bits);

	if (writer->destination.form == FORM_PIPE)
		return true;
	if (writer->destination.form == FORM_DIRECTORY)
		header.data_so_far = header.data;
	return put(writer, table->sections, table->count * sizeof(*table->sections),
		   data_end(writer)) &&
	       put(writer, &header, sizeof(header), 0);
}

/* Until the next commit, a directory's header does not depend on what follows its records. */
static bool switch_to_stand_in(const struct writer *writer)
{
	struct file_header header = header_with(writer, writer->stand_in_features.bits);

	if (writer->destination.form != FORM_DIRECTORY)
		return true;
	header.data_so_far = header.data;
	header.data = writer->stand_in;
	return put(writer, &header, sizeof(header), 0);
}

/* Appends the table, then the sections, to `out`, which is to be written at `offset`. */
static struct feature_table add_features(const struct writer *writer, uint64_t wanted,
					 uint64_t offset, struct buffer *out)
{
	const struct feature_table *stored = &writer->stand_in_features;
	struct feature_table table = { 0 };
	scoped_buffer sections = { 0 };
	size_t reused = 0;

	/* It can be big, and it is the first of any table. */
	if (stored->bits & BIT(FEATURE_TRACING_DATA)) {
		table.bits = BIT(FEATURE_TRACING_DATA);
		table.sections[0] = stored->sections[0];
		table.count = reused = 1;
	}
	for (unsigned feature = 0; feature < COUNT_OF(table.sections); feature++) {
		size_t start = sections.size;

		if (!(wanted & ~table.bits & BIT(feature)) ||
		    !feature_encode(feature, writer->description, &sections))
			continue;
		table.bits |= BIT(feature);
		table.sections[table.count++] =
			(struct file_section){ start, sections.size - start };
	}
	size_t table_size = table.count * sizeof(*table.sections);

	for (size_t i = reused; i < table.count; i++)
		table.sections[i].offset += offset + out->size + table_size;
	out->failed |= sections.failed;
	buffer_add(out, table.sections, table_size);
	buffer_add(out, sections.bytes, sections.size);
	return table;
}

/* perf takes a data section of size 0 for a broken file. */
static void add_idle_record(struct buffer *out)
{
	struct perf_event_header header = { .type = RECORD_ID_INDEX,
					    .size = sizeof(header) + sizeof(uint64_t) };

	buffer_add(out, &header, sizeof(header));
	buffer_u64(out, 0);
}

/*
 * perf finds the parts only through a feature, and the table of features lies where the next
 * records go. While they overwrite it, the header leads to this data section and table instead.
 */
static void add_stand_in(struct writer *writer, struct buffer *out)
{
	uint64_t start = out->size;

	add_idle_record(out);
	writer->stand_in =
		(struct file_section){ sizeof(struct file_header) + start, out->size - start };
	writer->stand_in_features =
		add_features(writer, VITAL_FEATURES, sizeof(struct file_header), out);
	buffer_fill(out, 0, align_up(out->size, 8) - out->size);
}

static void add_events(struct writer *writer, struct buffer *out)
{
	struct file_section ids = { sizeof(struct file_header), 0 };

	array_each(event, &writer->description->events)
		buffer_add(out, event->ids.items, event->ids.count * sizeof(uint64_t));
	writer->attrs_offset = ids.offset + out->size;
	array_each(event, &writer->description->events) {
		ids = (struct file_section){ ids.offset + ids.size,
					     event->ids.count * sizeof(uint64_t) };
		attr_encode(&event->attr, out);
		buffer_add(out, &ids, sizeof(ids));
	}
}

static void add_early_features(const struct description *description, struct buffer *blocks)
{
	scoped_buffer entries = { 0 };

	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		scoped_buffer section = { 0 };

		if (feature_is_early(feature) && feature_encode(feature, description, &section))
			names_add_feature(&entries, feature, &section);
	}
	blocks->failed |= entries.failed;
	block_add(blocks, 0, entries.bytes, entries.size, entries.size);
}

/* A file's journal starts only when the file is published. */
static struct tacho_error *update_journal(struct writer *writer)
{
	struct buffer *blocks = &writer->scratch;

	TRY(buffer_error(&writer->names));
	if (writer->destination.form == FORM_PIPE)
		writer->names.size = 0;
	size_t size = writer->names.size - writer->names_in_journal;

	if (!size || writer->destination.journal_fd < 0)
		return NULL;
	blocks->size = 0;
	if (!writer->journal_size)
		add_early_features(writer->description, blocks);
	block_add(blocks, 0, writer->names.bytes + writer->names_in_journal, size, size);
	TRY(buffer_error(blocks));
	TRY(check(writer, file_write_at(writer->destination.journal_fd, blocks->bytes, blocks->size,
					writer->journal_size)));
	writer->journal_size += blocks->size;
	writer->names_in_journal = writer->names.size;
	keep_spare_room(writer, writer->destination.journal_fd, writer->journal_size);
	return NULL;
}

static struct tacho_error *begin_pipe(struct writer *writer)
{
	scoped_buffer out = { 0 };

	TRY(preamble_encode(writer->description, &out));
	return check(writer, append_to_pipe(writer->destination.fd, out.bytes, out.size,
					    &writer->data_offset));
}

struct tacho_error *writer_begin(struct writer *writer, struct description *description)
{
	bool is_directory = writer->destination.form == FORM_DIRECTORY;
	scoped_buffer out = { 0 };

	writer->description = description;
	description->directory_version = is_directory ? DIRECTORY_VERSION : 0;
	description->compression_level =
		writer->compressor ? (uint32_t)writer->compressor->level : 0;
	if (writer->destination.form == FORM_PIPE)
		return begin_pipe(writer);
	add_events(writer, &out);
	if (is_directory)
		add_stand_in(writer, &out);
	writer->data_offset = sizeof(struct file_header) + out.size;
	writer->events_checksum = checksum(0, out.bytes, out.size);
	names_add_owner(&writer->names, writer->events_checksum);
	names_add_public_words(&writer->names, description->public_words.items,
			       description->public_words.count);
	if (is_directory)
		add_idle_record(&out);
	writer->data_size = sizeof(struct file_header) + out.size - writer->data_offset;
	TRY(buffer_error(&out));
	TRY(check(writer,
		  put(writer, out.bytes, out.size, sizeof(struct file_header)) && commit(writer)));
	return update_journal(writer);
}

/* All or nothing: the room that the table had before is there even on a full disk. */
static bool append_to_head(struct writer *writer, const void *records, size_t size)
{
	if (!switch_to_stand_in(writer) || !put(writer, records, size, data_end(writer)))
		return false;
	writer->data_size += size;
	keep_spare_room(writer, writer->destination.fd, data_end(writer));
	if (commit(writer))
		return true;
	writer->data_size -= size;
	return false;
}

static struct tacho_error *append_stored(struct writer *writer, const void *records, size_t size)
{
	const struct destination *destination = &writer->destination;
	uint64_t end = data_end(writer);
	bool succeeded;

	if (destination->form == FORM_DIRECTORY) {
		succeeded = append_to_head(writer, records, size);
	} else {
		succeeded = (destination->form == FORM_PIPE ? append_to_pipe : append_to_file)(
			destination->fd, records, size, &end);
		writer->data_size = end - writer->data_offset;
	}
	struct tacho_error *error = check(writer, succeeded);

	if (error)
		commit(writer);
	return error;
}

static struct tacho_error *append(struct writer *writer, const void *records, size_t size)
{
	if (!size)
		return NULL;
	writer->plain_size += size;
	TRY(compressor_apply(writer->compressor, &records, &size, &writer->scratch));
	return append_stored(writer, records, size);
}

struct tacho_error *writer_flush(struct writer *writer)
{
	size_t size = writer->records.size;

	TRY(check(writer, true));
	TRY(buffer_error(&writer->records));
	/* First, so that no record is in the file without its names. */
	struct tacho_error *error = update_journal(writer);

	if (error) {
		commit(writer);
		return error;
	}
	writer->records.size = 0;
	return append(writer, writer->records.bytes, size);
}

struct tacho_error *writer_add(struct writer *writer, const void *records, size_t size)
{
	if (size >= NOT_WORTH_COPYING) {
		TRY(writer_flush(writer));
		return append(writer, records, size);
	}
	buffer_add(&writer->records, records, size);
	return writer->records.size >= WORTH_WRITING ? writer_flush(writer) : NULL;
}

struct tacho_error *writer_end_round(struct writer *writer)
{
	TRY(writer_flush(writer));
	/* perf would take a round in one file of a directory for a round in all. */
	if (writer->data_size == writer->size_at_round ||
	    writer->destination.form == FORM_DIRECTORY)
		return NULL;
	writer->scratch.size = 0;
	encode_finished_round(&writer->scratch);
	TRY(buffer_error(&writer->scratch));
	TRY(append_stored(writer, writer->scratch.bytes, writer->scratch.size));
	writer->size_at_round = writer->data_size;
	return check(writer, commit(writer));
}

static struct tacho_error *add_trailer(struct writer *writer, struct buffer *out)
{
	const struct buffer *names = &writer->names, *stored = names;
	bool compresses = writer->compressor && names->size <= MOST_COMPRESSED_NAMES;
	size_t start = out->size;

	if (compresses) {
		stored = &writer->scratch;
		writer->scratch.size = 0;
		TRY(writer->compressor->pack_whole(writer->compressor, names->bytes, names->size,
						   &writer->scratch));
	}
	block_add(out, compresses ? BLOCK_COMPRESSED : 0, stored->bytes, stored->size, names->size);
	footer_add(out, out->size - start);
	return buffer_error(out);
}

/* Half a tail would be taken for records. */
static void drop_tail(const struct writer *writer)
{
	uint64_t table_size = writer->stand_in_features.count * sizeof(struct file_section);

	if (commit(writer))
		(void)!ftruncate(writer->destination.fd, (off_t)(data_end(writer) + table_size));
}

static struct tacho_error *write_tail(struct writer *writer)
{
	scoped_buffer tail = { 0 };

	writer->description->compression_ratio =
		writer->compressor ? (uint32_t)(writer->plain_size / MAX(writer->data_size, 1)) : 0;
	struct file_header header =
		header_with(writer, add_features(writer, UINT64_MAX, data_end(writer), &tail).bits);

	TRY(add_trailer(writer, &tail));
	struct tacho_error *error =
		check(writer, switch_to_stand_in(writer) &&
				      put(writer, tail.bytes, tail.size, data_end(writer)) &&
				      put(writer, &header, sizeof(header), 0));

	if (error)
		drop_tail(writer);
	else
		writer->file_size = data_end(writer) + tail.size;
	return error;
}

/* After `>FILE` or `cp`, our writes go on at their offsets, and leave a hole before them. */
static struct tacho_error *check_not_overwritten(struct writer *writer)
{
	size_t size = writer->data_offset - sizeof(struct file_header);
	scoped_memory void *events = writer->destination.is_stream ? NULL : malloc(size);

	if (!events ||
	    !file_read_at(writer->destination.fd, events, size, sizeof(struct file_header)) ||
	    checksum(0, events, size) == writer->events_checksum)
		return NULL;
	return error_advise(
		error_new(EIO, "%s was overwritten while it was written", writer->destination.path),
		"use -o to name a file that nothing else touches");
}

struct tacho_error *writer_finish(struct writer *writer)
{
	/* A file without a byte of data would pass for an unfinished one. */
	if (writer->destination.form == FORM_FILE && !writer->data_size && !writer->records.size)
		encode_finished_round(&writer->records);
	TRY(writer_end_round(writer));
	if (writer->destination.form == FORM_PIPE) {
		writer->file_size = data_end(writer);
		return NULL;
	}
	TRY(write_tail(writer));
	TRY(check_not_overwritten(writer));
	/* This gives the spare room back. */
	if (writer->destination.form == FORM_DIRECTORY)
		(void)!ftruncate(writer->destination.fd, (off_t)writer->file_size);
	destination_remove_journal(&writer->destination);
	return NULL;
}
