/* The header, the events and the features of a perf.data. */
#include "recording/file.h"

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "event/generic.h"
#include "recording/directory.h"
#include "recording/features.h"
#include "recording/names_load.h"
#include "recording/swap.h"
#include "recording/trace_formats.h"
#include "ring/decode.h"

enum {
	MOST_EVENTS = 16384 /* several times all the tracepoints of a kernel */
};

bool recording_file_read(const struct recording_file *file, struct file_section section,
			 struct buffer *out)
{
	out->size = 0;
	if (section.offset > file->head.size || section.size > file->head.size - section.offset ||
	    !buffer_reserve(out, section.size) ||
	    !file_read_at(file->head.fd, out->bytes, section.size, section.offset))
		return false;
	out->size = section.size;
	return true;
}

static struct tacho_error *unreadable_form(const char *form)
{
	return error_advise(error_new(ENOTSUP, "tacho does not read recordings %s", form),
			    "use perf to read it, or record with `tacho record`");
}

/* Goes on from `*size`, to `wanted` bytes or the end of the file. */
static struct tacho_error *fill_header(struct recording_file *file, size_t *size, size_t wanted)
{
	for (ssize_t got = 1; got && *size < wanted; *size += (size_t)got) {
		got = source_read(&file->head, (uint8_t *)&file->header + *size, wanted - *size,
				  *size);
		if (got < 0)
			return source_read_error(&file->head, errno);
	}
	return NULL;
}

static struct tacho_error *read_header(struct recording_file *file, const struct notices *notices)
{
	struct file_header *header = &file->header;
	size_t size = 0;

	TRY(fill_header(file, &size, PIPE_HEADER_SIZE));
	if (!size)
		return not_a_recording("it is empty");
	if (memcmp(header->magic, SWAPPED_FILE_MAGIC, sizeof(header->magic)) == 0)
		file->head.swapped = file;
	else if (memcmp(header->magic, FILE_MAGIC, sizeof(header->magic)) != 0)
		return not_a_recording("it is not a recording in perf.data format");
	uint64_t stated = file->head.swapped ? __builtin_bswap64(header->size) : header->size;

	if (size == PIPE_HEADER_SIZE && stated == PIPE_HEADER_SIZE) {
		file->form = FORM_PIPE;
		return NULL;
	}
	TRY(fill_header(file, &size, sizeof(*header)));
	if (size < sizeof(*header))
		return not_a_recording("the recording is cut off inside its header");
	/* A recorder writes the header last, so a size from before it was read may be too small. */
	TRY(file->head.is_pipe ? source_spool(&file->head, header, size, notices)
			       : source_measure(&file->head));
	if (file->head.swapped)
		swap_file_header(header);
	if (file->form != FORM_DIRECTORY && header_has_feature(header, FEATURE_DIRECTORY))
		return error_advise(error_new(EINVAL, "it is only one file of a recording"),
				    "name its directory with -i");
	return NULL;
}

struct tacho_error *recording_file_add_event(struct recording_file *file, struct cursor attr,
					     struct cursor ids)
{
	struct description *description = &file->description;
	struct described_event event = { 0 };

	if (description->events.count == MOST_EVENTS)
		return error_advise(error_new(E2BIG, "it lists more than %d events", MOST_EVENTS),
				    "record fewer at a time");
	cursor_copy(&attr, &event.attr, MIN(sizeof(event.attr), attr.left));
	if (!array_add(&description->events, event))
		return error_no_memory();
	while (ids.left >= sizeof(uint64_t))
		if (!map_put_number(&file->event_by_id, cursor_u64(&ids),
				    description->events.count))
			return error_no_memory();
	return NULL;
}

size_t event_among_several(const struct recording_file *file, const void *record,
			   const struct perf_event_header *header)
{
	uint64_t id = record_peek_id(record, &file->description.events.items[0].attr);
	uint64_t number = map_get(&file->event_by_id, id).number;

	if (number)
		return number - 1;
	return header->type == PERF_RECORD_SAMPLE && id ? SIZE_MAX : 0;
}

static struct tacho_error *read_events(struct recording_file *file)
{
	uint64_t stride = file->header.attr_stride, id_bytes_left = file->head.size;
	scoped_buffer bytes = { 0 };
	scoped_buffer ids = { 0 };

	if (stride < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section) ||
	    !recording_file_read(file, file->header.attrs, &bytes) || bytes.size < stride)
		return not_a_recording("the recording's list of events is damaged or cut off");
	for (struct cursor c = cursor_over(bytes.bytes, bytes.size); c.left >= stride;) {
		struct file_section section;
		struct cursor attr = cursor_split(&c, stride - sizeof(section));

		cursor_copy(&c, &section, sizeof(section));
		if (file->head.swapped) {
			swap_attr((void *)attr.at, attr.left);
			swap_words(&section, sizeof(section));
		}
		if (section.size > id_bytes_left || !recording_file_read(file, section, &ids))
			return not_a_recording("the recording's list of events is damaged");
		id_bytes_left -= section.size;
		if (file->head.swapped)
			swap_words(ids.bytes, ids.size);
		TRY(recording_file_add_event(file, attr, cursor_over(ids.bytes, ids.size)));
	}
	return NULL;
}

/* A table after the records has an entry for each feature that the header lists. */
static bool find_feature(const struct recording_file *file, unsigned feature,
			 struct file_section *out)
{
	uint64_t offset = file->head.data.offset + file->head.data.size;

	for (unsigned earlier = 0; earlier < feature; earlier++)
		offset += header_has_feature(&file->header, earlier) ? sizeof(*out) : 0;
	if (!header_has_feature(&file->header, feature) ||
	    !file_read_at(file->head.fd, out, sizeof(*out), offset))
		return false;
	if (file->head.swapped)
		swap_words(out, sizeof(*out));
	return true;
}

bool recording_file_read_feature(const struct recording_file *file, unsigned feature,
				 struct buffer *out)
{
	struct file_section section;

	if (!find_feature(file, feature, &section) || !recording_file_read(file, section, out))
		return false;
	if (file->head.swapped)
		swap_feature(feature, out->bytes, out->size);
	return true;
}

static bool read_features(struct recording_file *file)
{
	bool whole = true;

	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		struct file_section unused;
		scoped_buffer bytes = { 0 };

		if (!header_has_feature(&file->header, feature))
			continue;
		if (!feature_is_understood(feature))
			whole &= find_feature(file, feature, &unused);
		else
			whole &= recording_file_read_feature(file, feature, &bytes) &&
				 feature_decode(feature, cursor_over(bytes.bytes, bytes.size),
						&file->description);
	}
	return whole;
}

static void use_early_features(struct recording_file *file)
{
	array_each(feature, &file->names.features)
		if (feature->number < FEATURE_LIMIT)
			feature_decode((unsigned)feature->number, feature->section,
				       &file->description);
}

static struct tacho_error *use_public_words(struct recording_file *file)
{
	struct description *description = &file->description;
	struct cursor c = file->names.public_words;

	for (uint64_t count = cursor_uleb(&c); count && !c.failed; count--) {
		uint64_t index = cursor_uleb(&c);

		if (!c.failed && !array_add(&description->public_words, index))
			return error_no_memory();
	}
	return NULL;
}

/* As perf spells them, so that an event has one name in both programs. */
static void add_modifiers(struct buffer *name, const struct perf_event_attr *attr)
{
	bool has_modes = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	bool has_sides =
		attr->exclude_host || attr->exclude_guest == (has_modes || attr->precise_ip);
	size_t plain = name->size;

	buffer_printf(name, ":%s%s%s%.*s%s%s", has_modes && !attr->exclude_kernel ? "k" : "",
		      has_modes && !attr->exclude_user ? "u" : "",
		      has_modes && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp",
		      has_sides && !attr->exclude_host ? "H" : "",
		      has_sides && !attr->exclude_guest ? "G" : "");
	name->size -= name->size == plain + 1;
}

struct tacho_error *recording_file_name_events(struct recording_file *file)
{
	struct description *description = &file->description;
	scoped(trace_formats_deinit) struct trace_formats formats = { 0 };
	bool has_formats = false;

	for (; file->events_named < description->events.count; file->events_named++) {
		struct described_event *event = &description->events.items[file->events_named];
		const struct perf_event_attr *attr = &event->attr;
		const char *generic = generic_event_name(attr);
		scoped_buffer name = { 0 };

		if (event->name)
			continue;
		if (attr->type == PERF_TYPE_TRACEPOINT && !has_formats) {
			has_formats = true;
			TRY(trace_formats_load(&formats, &description->tracing_data));
		}
		const struct trace_format *format =
			attr->type == PERF_TYPE_TRACEPOINT
				? trace_formats_find(&formats, attr->config)
				: NULL;

		if (format)
			buffer_printf(&name, "%s:%s", format->system, format->name);
		else if (generic)
			buffer_text(&name, generic);
		else
			buffer_printf(&name, "type %u, config %#llx", attr->type, attr->config);
		if (!format)
			add_modifiers(&name, attr);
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

/* Gives whether the recording is finished. */
static bool locate_records(struct recording_file *file, const struct notices *notices)
{
	const struct file_header *header = &file->header;
	struct record_source *head = &file->head;
	bool is_growing = header_has_feature(header, FEATURE_DIRECTORY) && header->data_so_far.size;
	bool finished = !is_growing && is_finished(header);
	struct file_section data = is_growing ? header->data_so_far : header->data;
	uint64_t start = MIN(data.offset, head->size), available = head->size - start;

	head->is_cut = data.size > available;
	head->data =
		(struct file_section){ start, finished || is_growing ? MIN(data.size, available)
								     : available };
	if (head->is_cut)
		notice(notices, "%s is cut off at byte %lu; reading what is whole", head->path,
		       head->size);
	else if (!finished)
		notice(notices,
		       "%s is unfinished: its recorder is still running or was stopped; reading "
		       "what is there",
		       file->path);
	else if (!read_features(file))
		notice(notices,
		       "the description at the end of %s is damaged or cut off, after byte %lu",
		       head->path, start + head->data.size);
	head->is_cut |= !finished;
	array_each(part, &file->parts) {
		part->is_cut = !finished;
		part->swapped = head->swapped;
	}
	return finished;
}

static struct tacho_error *read_description(struct recording_file *file,
					    const struct notices *notices)
{
	TRY(read_header(file, notices));
	file->size += file->head.is_pipe ? 0 : file->head.size;
	if (file->form == FORM_PIPE) {
		file->head.data = (struct file_section){ PIPE_HEADER_SIZE,
							 minus(file->head.size, PIPE_HEADER_SIZE) };
		return NULL;
	}
	TRY(read_events(file));
	bool finished = locate_records(file, notices);

	if (file->description.directory_version > DIRECTORY_VERSION)
		return unreadable_form("in this version of the directory form");
	if (file->description.directory_version && !file->parts.count)
		notice(notices, "%s has none of the files " PART_PREFIX "N that hold its samples",
		       file->path);
	TRY(names_load(file, finished, notices));
	use_early_features(file);
	TRY(use_public_words(file));
	return recording_file_name_events(file);
}

/* The parts first: if they still grow, the head then has the mappings of all their samples. */
static struct tacho_error *open_directory(struct recording_file *file)
{
	scoped_names names = { 0 };
	int errnum = directory_list_parts(file->path, &names) ? 0 : errno;

	file->form = FORM_DIRECTORY;
	if (names.failed)
		return error_no_memory();
	array_each(name, &names) {
		if (!array_add(&file->parts, (struct record_source){ 0 }))
			return error_no_memory();
		struct record_source *part = &file->parts.items[file->parts.count - 1];

		TRY(source_open(part, file->path, *name));
		file->size += part->size;
	}
	TRY(source_open(&file->head, file->path, DIRECTORY_HEAD));
	return errnum ? error_os(errnum, "cannot list %s", file->path) : NULL;
}

struct tacho_error *recording_file_open(struct recording_file *file, const char *path,
					struct record_source *head, const struct notices *notices)
{
	*file = (struct recording_file){ .path = path, .is_stdin = same_string(path, "-") };
	if (head) {
		file->head = *head;
		*head = (struct record_source){ 0 };
	} else {
		TRY(source_open_input(&file->head, path));
	}
	if (file->head.path)
		file->path = file->head.path;
	else
		TRY(open_directory(file));
	struct tacho_error *error = read_description(file, notices);

	return error ? error_wrap(error, "cannot read %s", file->path) : NULL;
}

void recording_file_close(struct recording_file *file)
{
	source_close(&file->head);
	array_each(part, &file->parts)
		source_close(part);
	free(file->parts.items);
	description_deinit(&file->description);
	map_deinit(&file->event_by_id);
	names_deinit(&file->names);
}
