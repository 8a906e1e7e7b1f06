/* perf.data, in file and pipe form. An input with the separator twice is a directory's files. */
#include "base/buffer.h"
#include "reading.h"
#include "recording/directory.h"
#include "scratch.h"
#include "target.h"

#define SEPARATOR "<part>"

static struct cursor take_file(struct cursor *input)
{
	const uint8_t *end =
		input->left ? memmem(input->at, input->left, SEPARATOR, strlen(SEPARATOR)) : NULL;
	struct cursor file = cursor_split(input, end ? (size_t)(end - input->at) : input->left);

	cursor_take(input, strlen(SEPARATOR), 1);
	return file;
}

void fuzz_recording(struct cursor input)
{
	struct cursor rest = input, head = take_file(&rest), first = take_file(&rest);
	scoped_buffer directory = { 0 };

	if (rest.failed) {
		read_as_commands(scratch_put("perf.data", input));
		return;
	}
	scratch_put("directory/" DIRECTORY_HEAD, head);
	scratch_put("directory/" PART_PREFIX "0", first);
	scratch_put("directory/" PART_PREFIX "1", rest);
	buffer_printf(&directory, "%s/directory", scratch_root());
	read_as_commands(buffer_string(&directory));
}
