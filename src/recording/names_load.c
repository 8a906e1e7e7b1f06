/* Finds the names of a recording. */
#include "recording/names_load.h"

#include "base/checksum.h"
#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "recording/compress.h"
#include "recording/directory.h"
#include "recording/trailer.h"

static struct tacho_error *unpack_block(struct cursor *blocks, struct buffer *entries)
{
	scoped(expander_deinit) struct expander expander = { 0 };
	struct block_header header;
	struct cursor stored;

	TRY(block_take(blocks, &header, &stored));
	if ((header.flags & BLOCK_COMPRESSED) &&
	    entries->size + header.plain_size > MOST_COMPRESSED_NAMES)
		return error_new(EBADMSG, "they expand to more than %zu MiB",
				 MOST_COMPRESSED_NAMES / MIB);
	if (header.flags & BLOCK_COMPRESSED)
		return expander_feed(&expander, stored, header.plain_size, entries);
	buffer_add(entries, stored.at, stored.left);
	return buffer_error(entries);
}

static struct tacho_error *unpack_blocks(const struct buffer *bytes, struct buffer *entries)
{
	for (struct cursor blocks = cursor_over(bytes->bytes, bytes->size);
	     cursor_has_more(&blocks);)
		TRY(unpack_block(&blocks, entries));
	return NULL;
}

static struct tacho_error *load_trailer(struct recording_file *file)
{
	const char *version = file->description.version;
	uint64_t end = file->head.size - sizeof(struct trailer_footer);
	struct trailer_footer footer;
	scoped_buffer bytes = { 0 };

	if (!file_read_at(file->head.fd, &footer, sizeof(footer), end) ||
	    memcmp(footer.magic, FOOTER_MAGIC, sizeof(footer.magic)) != 0)
		return version && starts_with(version, "tacho ")
			       ? error_new(EBADMSG, "the end of the file is missing")
			       : NULL;
	if (!recording_file_read(
		    file, (struct file_section){ end - footer.blocks_size, footer.blocks_size },
		    &bytes))
		return bytes.failed ? error_no_memory()
				    : error_new(EBADMSG, "the footer is damaged");
	TRY(unpack_blocks(&bytes, &file->names.entries));
	TRY(names_parse(&file->names));
	file->has_names = true;
	return NULL;
}

static struct tacho_error *load_journal(struct recording_file *file)
{
	struct file_section events = { sizeof(file->header),
				       file->head.data.offset - sizeof(file->header) };
	scoped_buffer path = { 0 };
	scoped_buffer bytes = { 0 };

	buffer_printf(&path, "%s%s", file->path,
		      file->form == FORM_DIRECTORY ? "/" DIRECTORY_JOURNAL : JOURNAL_SUFFIX);
	if (file->is_stdin || !file_read_all(buffer_string(&path), &bytes))
		return NULL;
	/* The last block may be half written. */
	tacho_error_free(unpack_blocks(&bytes, &file->names.entries));
	TRY(names_parse(&file->names));
	if (!recording_file_read(file, events, &bytes) ||
	    file->names.owner != checksum(0, bytes.bytes, bytes.size))
		return error_new(EBADMSG, "%s belongs to another recording", buffer_string(&path));
	file->has_names = true;
	return NULL;
}

struct tacho_error *names_load(struct recording_file *file, bool is_finished,
			       const struct notices *notices)
{
	struct tacho_error *error = is_finished ? load_trailer(file) : load_journal(file);

	if (!error) {
		file->description.start_time = file->names.start_time;
		file->description.end_time = file->names.end_time;
	}
	if (!error || tacho_error_errno(error) == ENOMEM)
		return error;
	notice(notices,
	       "cannot use the names stored with %s: %s; only binaries that are still here can be "
	       "named",
	       file->path, tacho_error_message(error));
	tacho_error_free(error);
	names_deinit(&file->names);
	return NULL;
}
