/* The one writer of perf.data. */
#include "recording/writer.h"

#include "base/checksum.h"
#include "base/file.h"
#include "recording/encode.h"
#include "recording/features.h"
#include "recording/names.h"
#include "recording/trailer.h"

#define WORTH_WRITING (256 * KIB)

struct tacho_error *writer_open(struct writer *writer, const char *path,
				struct compressor *compressor)
{
	*writer = (struct writer){ .compressor = compressor };
	return destination_open(&writer->destination, path);
}

void writer_close(struct writer *writer)
{
	destination_close(&writer->destination);
	buffer_deinit(&writer->records);
	buffer_deinit(&writer->names);
	buffer_deinit(&writer->scratch);
}

static struct tacho_error *write_at(struct writer *writer, int fd, const struct buffer *bytes,
				    uint64_t offset)
{
	TRY(buffer_error(bytes));
	return file_write_at(fd, bytes->bytes, bytes->size, offset)
		       ? NULL
		       : destination_error(&writer->destination, errno);
}

static struct file_header header_so_far(const struct writer *writer)
{
	struct file_header header = {
		.size = sizeof(header),
		.attr_stride = WRITTEN_ATTR_SIZE + sizeof(struct file_section),
		.attrs = { writer->attrs_offset, writer->data_offset - writer->attrs_offset },
		.data = { writer->data_offset, writer->data_size },
	};

	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	return header;
}

static struct tacho_error *write_header(struct writer *writer, struct file_header header)
{
	struct buffer bytes = { .bytes = (uint8_t *)&header, .size = sizeof(header) };

	return write_at(writer, writer->destination.fd, &bytes, 0);
}

struct tacho_error *writer_begin(struct writer *writer, struct description *description)
{
	struct file_section ids = { sizeof(struct file_header), 0 };
	scoped_buffer out = { 0 };

	writer->description = description;
	array_each(event, &description->events)
		buffer_add(&out, event->ids.items, event->ids.count * sizeof(uint64_t));
	writer->attrs_offset = ids.offset + out.size;
	array_each(event, &description->events) {
		ids = (struct file_section){ ids.offset + ids.size,
					     event->ids.count * sizeof(uint64_t) };
		attr_encode(&event->attr, &out);
		buffer_add(&out, &ids, sizeof(ids));
	}
	writer->data_offset = sizeof(struct file_header) + out.size;
	TRY(write_at(writer, writer->destination.fd, &out, sizeof(struct file_header)));
	names_add_owner(&writer->names, checksum(0, out.bytes, out.size));
	return write_header(writer, header_so_far(writer));
}

static struct tacho_error *append_data(struct writer *writer, struct buffer *bytes)
{
	TRY(write_at(writer, writer->destination.fd, bytes,
		     writer->data_offset + writer->data_size));
	writer->data_size += bytes->size;
	bytes->size = 0;
	return NULL;
}

static struct tacho_error *update_journal(struct writer *writer)
{
	size_t size = writer->names.size - writer->names_in_journal;

	TRY(buffer_error(&writer->names));
	if (!size || writer->destination.journal_fd < 0)
		return NULL;
	writer->scratch.size = 0;
	block_add(&writer->scratch, 0, writer->names.bytes + writer->names_in_journal, size, size);
	TRY(write_at(writer, writer->destination.journal_fd, &writer->scratch,
		     writer->journal_size));
	writer->journal_size += writer->scratch.size;
	writer->names_in_journal = writer->names.size;
	return NULL;
}

static struct tacho_error *flush(struct writer *writer)
{
	struct buffer *records = &writer->records;

	TRY(buffer_error(records));
	/* First, so that no record is in the file without its names. */
	TRY(update_journal(writer));
	writer->plain_size += records->size;
	if (!writer->compressor)
		return append_data(writer, records);
	writer->scratch.size = 0;
	TRY(writer->compressor->pack_records(writer->compressor, records->bytes, records->size,
					     &writer->scratch));
	records->size = 0;
	return append_data(writer, &writer->scratch);
}

struct tacho_error *writer_flush_if_full(struct writer *writer)
{
	return writer->records.size >= WORTH_WRITING ? flush(writer) : NULL;
}

struct tacho_error *writer_end_round(struct writer *writer)
{
	TRY(flush(writer));
	if (writer->data_size == writer->size_at_round)
		return NULL;
	writer->scratch.size = 0;
	encode_finished_round(&writer->scratch);
	TRY(append_data(writer, &writer->scratch));
	writer->size_at_round = writer->data_size;
	return write_header(writer, header_so_far(writer));
}

/* The table of sections, then the sections. */
static void add_features(const struct writer *writer, struct file_header *header,
			 struct buffer *out)
{
	struct file_section table[FEATURE_LIMIT];
	scoped_buffer sections = { 0 };
	size_t count = 0;

	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		size_t start = sections.size;

		feature_encode(feature, writer->description, &sections);
		if (sections.size == start)
			continue;
		header->features[feature / 64] |= BIT(feature % 64);
		table[count++] = (struct file_section){ start, sections.size - start };
	}
	for (size_t i = 0; i < count; i++)
		table[i].offset += writer->data_offset + writer->data_size + count * sizeof(*table);
	out->failed |= sections.failed;
	buffer_add(out, table, count * sizeof(*table));
	buffer_add(out, sections.bytes, sections.size);
}

static struct tacho_error *add_trailer(struct writer *writer, struct buffer *out)
{
	const struct buffer *names = &writer->names, *stored = names;
	size_t start = out->size;

	if (writer->compressor) {
		stored = &writer->scratch;
		writer->scratch.size = 0;
		TRY(writer->compressor->pack_whole(writer->compressor, names->bytes, names->size,
						   &writer->scratch));
	}
	block_add(out, writer->compressor ? BLOCK_COMPRESSED : 0, stored->bytes, stored->size,
		  names->size);
	footer_add(out, out->size - start);
	return NULL;
}

struct tacho_error *writer_finish(struct writer *writer)
{
	scoped_buffer tail = { 0 };

	TRY(writer_end_round(writer));
	struct file_header header = header_so_far(writer);

	if (writer->compressor) {
		writer->description->compression_level = (uint32_t)writer->compressor->level;
		writer->description->compression_ratio =
			(uint32_t)(writer->plain_size / MAX(writer->data_size, 1));
	}
	add_features(writer, &header, &tail);
	TRY(add_trailer(writer, &tail));
	TRY(write_at(writer, writer->destination.fd, &tail,
		     writer->data_offset + writer->data_size));
	TRY(write_header(writer, header));
	writer->file_size = writer->data_offset + writer->data_size + tail.size;
	destination_remove_journal(&writer->destination);
	return NULL;
}
