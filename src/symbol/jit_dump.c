/* Reads a jitdump as it grows. */
#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/scoped.h"
#include "symbol/jit_files.h"

enum {
	DUMP_MAGIC = 0x4a695444,
	HAS_ARCH_TIMESTAMPS = 1,
	CODE_LOAD = 0,
	CODE_MOVE = 1,
	WINDOW = 256 * KIB,
	/* Of a record only the start matters: the code itself follows the name. */
	LONGEST_START = 64 * KIB
};

struct dump_header {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time, flags;
};

struct record_header {
	uint32_t kind, size;
	uint64_t time;
};

static void read_header(struct jit_dump *dump, int fd)
{
	struct dump_header header;

	if (!file_read_at(fd, &header, sizeof(header), 0))
		return;
	dump->is_damaged = header.magic != DUMP_MAGIC || header.size < sizeof(header);
	if (dump->is_damaged)
		return;
	dump->offset = header.size;
	dump->pid = header.pid;
	if (header.flags & HAS_ARCH_TIMESTAMPS)
		dump->timing = DUMP_CLOCK_FOREIGN;
}

static bool fits_clock(struct jit_dump *dump, uint64_t time, clockid_t clock)
{
	dump->shift = clock_convert(0, clock, dump->clock);
	time += dump->shift;
	return time >= minus(dump->started, SECOND / 10) && time <= clock_ns(dump->clock);
}

/* A dump does not name its clock, so its first time must fall within the life of the process. */
static uint64_t our_time(struct jit_dump *dump, uint64_t time)
{
	if (dump->timing == DUMP_CLOCK_UNKNOWN)
		dump->timing = fits_clock(dump, time, CLOCK_MONOTONIC) ||
					       fits_clock(dump, time, dump->clock)
				       ? DUMP_CLOCK_USABLE
				       : DUMP_CLOCK_FOREIGN;
	return dump->timing == DUMP_CLOCK_USABLE ? time + dump->shift : 0;
}

static bool parse_load(struct cursor *c, uint64_t time, struct jit_sink sink)
{
	struct jit_function function = { .time = time };

	function.start = cursor_u64(c);
	function.size = cursor_u64(c);
	cursor_u64(c); /* a serial number */
	function.name = cursor_string(c);
	return c->failed || sink.add(sink.context, function);
}

static bool parse_move(const struct jit_dump *dump, struct cursor *c, uint64_t time,
		       struct jit_sink sink)
{
	struct jit_function vacated = { .start = cursor_u64(c), .time = time, .name = "" };
	struct jit_function moved = { .start = cursor_u64(c), .time = time };
	const struct jit_function *old = jit_table_find(dump->known, vacated.start, time).function;

	moved.size = vacated.size = cursor_u64(c);
	if (c->failed)
		return true;
	scoped_memory char *name = strdup(old && old->start == vacated.start ? old->name : "");

	moved.name = name;
	/* Without times, the old place keeps its name for the samples from before the move. */
	return name && (!time || sink.add(sink.context, vacated)) && sink.add(sink.context, moved);
}

static bool parse_record(struct jit_dump *dump, const struct record_header *header,
			 struct cursor body, struct jit_sink sink)
{
	if (header->kind != CODE_LOAD && header->kind != CODE_MOVE)
		return true;
	uint32_t pid = cursor_u32(&body);

	cursor_u32(&body); /* the thread */
	cursor_u64(&body); /* the address, which comes again */
	/* A forked child may write on in its parent's file. */
	if (pid && dump->pid && pid != dump->pid)
		return true;
	uint64_t time = our_time(dump, header->time);

	return header->kind == CODE_LOAD ? parse_load(&body, time, sink)
					 : parse_move(dump, &body, time, sink);
}

/* Moves the offset past each whole record that has its start in the window. */
static bool parse_window(struct jit_dump *dump, struct cursor window, uint64_t file_size,
			 struct jit_sink sink)
{
	for (struct record_header header;; dump->offset += header.size) {
		cursor_copy(&window, &header, sizeof(header));
		if (window.failed)
			return true;
		dump->is_damaged = header.size < sizeof(header);
		if (dump->is_damaged || header.size > file_size - dump->offset)
			return true;
		size_t size = header.size - sizeof(header);
		struct cursor body = cursor_split(&window, MIN(size, LONGEST_START));

		if (body.failed)
			return true;
		if (!parse_record(dump, &header, body, sink))
			return false;
		cursor_take(&window, size - body.left, 1);
	}
}

bool jit_dump_read(struct jit_dump *dump, int fd, uint64_t size, struct jit_sink sink)
{
	scoped_memory void *window = malloc(WINDOW);

	if (!dump->offset)
		read_header(dump, fd);
	for (uint64_t before = 0; window && before < dump->offset && dump->offset < size;) {
		size_t count = MIN(size - dump->offset, WINDOW);

		before = dump->offset;
		if (file_read_at(fd, window, count, dump->offset) &&
		    !parse_window(dump, cursor_over(window, count), size, sink))
			return false;
	}
	return window;
}
