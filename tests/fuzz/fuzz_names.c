/* The trailer and the journal of a fixed recording. The input is a byte of flags, and the rest. */
#include "base/checksum.h"
#include "reading.h"
#include "recording/features.h"
#include "recording/format.h"
#include "recording/names.h"
#include "recording/trailer.h"
#include "scratch.h"
#include "target.h"

enum flag {
	IN_JOURNAL = 1,
	IS_COMPRESSED = 2,
	HAS_OWN_BLOCKS = 4 /* else it goes into one, with the right checksum */
};

enum {
	PID = 1,
	FILE_START = 0x1000,
	GENERATED_START = 0x2000,
	KERNEL_START = 0x3000,
	MAPPING_SIZE = 0x1000
};

static void add_mapping(struct buffer *out, uint64_t start, const char path[8])
{
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t start, size, file_offset;
	} record = { { PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, sizeof(record) + 8 },
		     PID,
		     PID,
		     start,
		     MAPPING_SIZE,
		     0 };

	buffer_add(out, &record, sizeof(record));
	buffer_add(out, path, 8);
}

static void add_sample(struct buffer *out, uint64_t number)
{
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t time, depth, callchain[5], label;
	} record = { { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, sizeof(record) },
		     PID,
		     PID,
		     number,
		     COUNT_OF(record.callchain),
		     { PERF_CONTEXT_KERNEL, KERNEL_START + 40 * number, PERF_CONTEXT_USER,
		       GENERATED_START + 40 * number, FILE_START + 40 * number },
		     number };

	buffer_add(out, &record, sizeof(record));
}

/* Gives the checksum by which a journal names it. */
static uint32_t add_recording(struct buffer *out, bool is_finished)
{
	struct file_header header = { .size = sizeof(header) };

	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	buffer_fill(out, 0, sizeof(header));
	attr_encode(&(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					       .sample_period = 1,
					       .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
							      PERF_SAMPLE_CALLCHAIN |
							      PERF_SAMPLE_TRANSACTION },
		    out);
	buffer_fill(out, 0, sizeof(struct file_section));
	header.attr_stride = out->size - sizeof(header);
	header.attrs = (struct file_section){ sizeof(header), header.attr_stride };
	header.data.offset = out->size;
	add_mapping(out, FILE_START, "/a.out\0");
	add_mapping(out, GENERATED_START, "//anon\0");
	for (uint64_t number = 0; number < 4; number++)
		add_sample(out, number);
	if (is_finished) {
		header.data.size = out->size - header.data.offset;
		header.features[0] = BIT(FEATURE_BRANCH_STACK);
		buffer_fill(out, 0, sizeof(struct file_section));
	}
	buffer_patch(out, 0, &header, sizeof(header));
	return checksum(0, out->bytes + header.attrs.offset, header.attrs.size);
}

void fuzz_names(struct cursor input)
{
	uint8_t flags = cursor_u8(&input);
	scoped_buffer file = { 0 };
	scoped_buffer owner = { 0 };
	scoped_buffer blocks = { 0 };

	names_add_owner(&owner, add_recording(&file, !(flags & IN_JOURNAL)));
	block_add(&blocks, 0, owner.bytes, owner.size, owner.size);
	if (flags & HAS_OWN_BLOCKS)
		buffer_add(&blocks, input.at, input.left);
	else if (flags & IS_COMPRESSED)
		block_add(&blocks, BLOCK_COMPRESSED, input.at, input.left, 64 * KIB);
	else
		block_add(&blocks, 0, input.at, input.left, input.left);
	if (flags & IN_JOURNAL) {
		scratch_put("perf.data" JOURNAL_SUFFIX, cursor_over(blocks.bytes, blocks.size));
	} else {
		buffer_add(&file, blocks.bytes, blocks.size);
		footer_add(&file, blocks.size);
	}
	read_as_commands(scratch_put("perf.data", cursor_over(file.bytes, file.size)));
}
