/* Reads a perf map as it grows. */
#include <ctype.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbol/jit_files.h"

enum {
	CHUNK = 32 * KIB,
	LONGEST_LINE = 64 * KIB, /* the rest is dropped */
	SEEN_SIZE = 4 * KIB,
	STDIO_BLOCK = 4 * KIB
};

void jit_map_deinit(struct jit_map *map)
{
	buffer_deinit(&map->seen);
	buffer_deinit(&map->line);
	*map = (struct jit_map){ 0 };
}

/* A hexadecimal number and the blanks after it. */
static bool take_number(const char **text, uint64_t *number)
{
	char *end;

	if (!isxdigit((uint8_t) * *text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, 16);
	*text = end + strspn(end, " \t");
	return !errno && *text != end;
}

static bool parse_line(struct jit_map *map, struct buffer *line, struct jit_sink sink)
{
	struct jit_function function = { 0 };

	while (line->size && isblank(line->bytes[line->size - 1]))
		line->size--;
	const char *text = buffer_string(line);

	if (starts_with(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	text += strspn(text, " \t");
	if (!take_number(&text, &function.start) || !take_number(&text, &function.size))
		return !line->failed;
	function.name = text;
	map->has_entries = true;
	return sink.add(sink.context, function);
}

/* `text` has a terminator after its size. A zero byte within it ends a line too. */
static bool parse_chunk(struct jit_map *map, const char *text, size_t size, struct jit_sink sink)
{
	for (const char *end = text + size;; text++) {
		size_t length = strcspn(text, "\r\n");

		buffer_add(&map->line, text, MIN(length, LONGEST_LINE - map->line.size));
		text += length;
		if (text == end)
			return !map->line.failed;
		if (map->line.size && !parse_line(map, &map->line, sink))
			return false;
		map->line.size = 0;
	}
}

static void remember(struct buffer *seen, const char *bytes, size_t size)
{
	size_t kept = MIN(size, SEEN_SIZE);

	buffer_add(seen, bytes + size - kept, kept);
	if (seen->size > SEEN_SIZE)
		buffer_drop_front(seen, seen->size - SEEN_SIZE);
}

/* A write sets the time before the size, so a new time alone tells nothing. */
static bool has_only_grown(const struct jit_map *map, int fd, uint64_t size)
{
	char now[SEEN_SIZE];

	return size >= map->offset && map->seen.size &&
	       file_read_at(fd, now, map->seen.size, map->offset - map->seen.size) &&
	       memcmp(now, map->seen.bytes, map->seen.size) == 0;
}

/* A file that is emptied under its writer goes on after a hole. */
static void skip_hole(struct jit_map *map, int fd, uint64_t size)
{
	off_t data = lseek(fd, (off_t)map->offset, SEEK_DATA);

	if (data < 0 ? errno != ENXIO : (uint64_t)data == map->offset)
		return;
	map->offset = data < 0 ? size : (uint64_t)data;
	map->seen.size = map->line.size = 0;
}

bool jit_map_read(struct jit_map *map, int fd, const struct stat *status, struct jit_sink sink)
{
	uint64_t size = (uint64_t)status->st_size, modified = timespec_ns(status->st_mtim);
	char chunk[CHUNK + 1];

	if (size == map->offset && modified == map->modified)
		return true;
	if (!has_only_grown(map, fd, size)) {
		map->was_rewritten |= map->offset;
		map->has_entries = false;
		map->offset = map->seen.size = map->line.size = 0;
	}
	map->modified = modified;
	while (map->offset < size) {
		skip_hole(map, fd, size);
		size_t count = MIN(minus(size, map->offset), CHUNK);

		if (!file_read_at(fd, chunk, count, map->offset))
			break;
		chunk[count] = '\0';
		map->offset += count;
		map->bytes_read += count;
		remember(&map->seen, chunk, count);
		if (!parse_chunk(map, chunk, count, sink))
			return false;
	}
	return !map->seen.failed;
}

bool jit_map_is_cut_by_buffer(const struct jit_map *map)
{
	return map->line.size && map->offset % STDIO_BLOCK == 0;
}

bool jit_map_read_unfinished(struct jit_map *map, struct jit_sink sink)
{
	scoped_buffer copy = { 0 };

	if (jit_map_is_cut_by_buffer(map))
		return true;
	buffer_add(&copy, map->line.bytes, map->line.size);
	return parse_line(map, &copy, sink);
}
