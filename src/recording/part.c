/* One data.N of a recording in directory form. */
#include "recording/part.h"

#include <stdio.h>

#include "base/file.h"
#include "base/scoped.h"
#include "recording/append.h"
#include "recording/directory.h"

struct tacho_error *part_open(struct part *part, struct writer *writer, size_t number,
			      struct compressor *compressor)
{
	struct destination *destination = &writer->destination;
	char *path;

	*part = (struct part){ .fd = -1, .compressor = compressor };
	if (asprintf(&path, "%s/" PART_PREFIX "%zu", destination->path, number) < 0)
		return error_no_memory();
	part->path = path;
	part->fd = destination_create(destination, file_base_name(path));
	return part->fd < 0 ? write_error(path, errno) : NULL;
}

struct tacho_error *part_write(struct part *part, const void *records, size_t size)
{
	/* What came after a gap in a compressed stream could not be read. */
	if (part->failure)
		return write_error(part->path, part->failure);
	part->plain_size += size;
	TRY(compressor_apply(part->compressor, &records, &size, &part->scratch));
	if (append_to_file(part->fd, records, size, &part->size))
		return NULL;
	part->failure = errno;
	return write_error(part->path, part->failure);
}

void part_close(struct part *part)
{
	if (!part->path)
		return;
	fd_release(&part->fd);
	buffer_deinit(&part->scratch);
	free(take(part->path));
}
