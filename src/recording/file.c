/* The header, the events and the features of a perf.data. */
#include "recording/file.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/scoped.h"
#include "event/generic.h"
#include "recording/features.h"
#include "recording/names_load.h"

bool recording_file_read(const struct recording_file *file, struct file_section section,
			 struct buffer *out)
{
	out->size = 0;
	if (section.offset > file->size || section.size > file->size - section.offset ||
	    !buffer_reserve(out, section.size) ||
	    !file_read_at(file->fd, out->bytes, section.size, section.offset))
		return false;
	out->size = section.size;
	return true;
}

static struct tacho_error *unreadable_form(const char *form)
{
	return error_advise(error_new(ENOTSUP, "tacho does not read recordings %s", form),
			    "use perf to read it, or record with `tacho record`");
}

static struct tacho_error *not_a_recording(const char *why)
{
	return error_advise(error_new(EBADMSG, "%s", why),
			    "make a recording with `tacho record -- COMMAND`, or name one with -i");
}

static struct tacho_error *read_header(struct recording_file *file)
{
	struct file_header *header = &file->header;

	if (!file->size)
		return not_a_recording("it is empty");
	if (!file_read_at(file->fd, header, MIN(sizeof(*header), file->size), 0))
		return error_os(errno, "reading failed");
	if (memcmp(header->magic, "2ELIFREP", sizeof(header->magic)) == 0)
		return unreadable_form("of big-endian machines");
	if (memcmp(header->magic, FILE_MAGIC, sizeof(header->magic)) != 0)
		return not_a_recording("it is not a recording in perf.data format");
	if (header->size == PIPE_HEADER_SIZE)
		return unreadable_form("in perf's pipe form");
	if (file->size < sizeof(*header))
		return not_a_recording("the recording is cut off inside its header");
	return header->features[0] & BIT(FEATURE_DIRECTORY)
		       ? unreadable_form("in perf's directory form")
		       : NULL;
}

static struct tacho_error *read_ids(struct recording_file *file, struct file_section section,
				    uint64_t *bytes_left)
{
	struct description *description = &file->description;
	scoped_buffer bytes = { 0 };

	if (section.size > *bytes_left || !recording_file_read(file, section, &bytes))
		return not_a_recording("the recording's list of events is damaged");
	*bytes_left -= section.size;
	for (struct cursor ids = cursor_over(bytes.bytes, bytes.size);
	     ids.left >= sizeof(uint64_t);)
		if (!map_put_number(&file->event_by_id, cursor_u64(&ids),
				    description->events.count))
			return error_no_memory();
	return NULL;
}

static struct tacho_error *read_events(struct recording_file *file)
{
	uint64_t stride = file->header.attr_stride, id_bytes_left = file->size;
	scoped_buffer bytes = { 0 };

	if (stride < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section) ||
	    !recording_file_read(file, file->header.attrs, &bytes) || bytes.size < stride)
		return not_a_recording("the recording's list of events is damaged or cut off");
	for (size_t at = 0; bytes.size - at >= stride; at += stride) {
		struct described_event event = { 0 };
		struct file_section ids;

		memcpy(&event.attr, bytes.bytes + at,
		       MIN(sizeof(event.attr), stride - sizeof(ids)));
		memcpy(&ids, bytes.bytes + at + stride - sizeof(ids), sizeof(ids));
		if (!array_add(&file->description.events, event))
			return error_no_memory();
		TRY(read_ids(file, ids, &id_bytes_left));
	}
	return NULL;
}

static bool read_features(struct recording_file *file)
{
	uint64_t entry_offset = file->data.offset + file->data.size;
	scoped_buffer bytes = { 0 };
	bool whole = true;

	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		struct file_section section;

		if (!(file->header.features[feature / 64] & BIT(feature % 64)))
			continue;
		if (!file_read_at(file->fd, &section, sizeof(section), entry_offset))
			return false;
		entry_offset += sizeof(section);
		if (feature_is_understood(feature))
			whole &= recording_file_read(file, section, &bytes) &&
				 feature_decode(feature, cursor_over(bytes.bytes, bytes.size),
						&file->description);
	}
	return whole;
}

static struct tacho_error *name_unnamed_events(struct description *description)
{
	array_each(event, &description->events) {
		const struct perf_event_attr *attr = &event->attr;
		const char *generic = generic_event_name(attr);
		scoped_buffer name = { 0 };

		if (event->name)
			continue;
		if (generic)
			buffer_text(&name, generic);
		else
			buffer_printf(&name, "type %u, config %#llx", attr->type, attr->config);
		if (attr->exclude_kernel != attr->exclude_user)
			buffer_text(&name, attr->exclude_kernel ? ":u" : ":k");
		event->name = intern(&description->strings, buffer_string(&name));
		if (!event->name || name.failed)
			return error_no_memory();
	}
	return NULL;
}

static bool is_finished(const struct file_header *header)
{
	static const uint64_t none[COUNT_OF(header->features)];

	return header->data.size && memcmp(header->features, none, sizeof(none)) != 0;
}

static struct tacho_error *read_parts(struct recording_file *file, const struct notices *notices)
{
	TRY(read_header(file));
	TRY(read_events(file));
	bool finished = is_finished(&file->header);
	uint64_t start = MIN(file->header.data.offset, file->size), available = file->size - start;

	file->is_cut = file->header.data.size > available;
	file->data =
		(struct file_section){ start, finished && !file->is_cut ? file->header.data.size
									: available };
	if (file->is_cut)
		notice(notices, "%s is cut off at byte %lu; reading what is whole", file->path,
		       file->size);
	else if (!finished)
		notice(notices,
		       "%s is unfinished: its recorder is still running or was stopped; reading "
		       "what is there",
		       file->path);
	else if (!read_features(file))
		notice(notices, "the description at the end of %s is damaged or cut off",
		       file->path);
	file->is_cut |= !finished;
	TRY(name_unnamed_events(&file->description));
	return names_load(file, finished, notices);
}

struct tacho_error *recording_file_open(struct recording_file *file, const char *path,
					const struct notices *notices)
{
	struct stat status;

	*file = (struct recording_file){ .path = path, .fd = file_open_regular(path) };
	if (file->fd < 0 || fstat(file->fd, &status)) {
		int errnum = errno;
		struct tacho_error *error =
			errnum == ESPIPE
				? error_new(errnum, "cannot open %s: it is not a regular file",
					    path)
				: error_os(errnum, "cannot open %s", path);

		if (errnum == EACCES)
			return error_advise(error, "a recording is private to the user who made "
						   "it: read it as that user, or change its owner");
		return error_advise(
			error,
			"make a recording with `tacho record -- COMMAND`, or name one with -i");
	}
	file->size = (uint64_t)status.st_size;
	struct tacho_error *error = read_parts(file, notices);

	return error ? error_wrap(error, "cannot read %s", path) : NULL;
}

void recording_file_close(struct recording_file *file)
{
	if (!file->path)
		return;
	fd_release(&file->fd);
	description_deinit(&file->description);
	map_deinit(&file->event_by_id);
	names_deinit(&file->names);
}
