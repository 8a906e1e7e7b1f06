/* Records as bytes for a file. */
#include "recording/encode.h"

#include <stddef.h>

#include "base/numbers.h"
#include "elf/build_id.h"
#include "recording/format.h"

static size_t begin_record(struct buffer *out, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };
	size_t start = out->size;

	buffer_add(out, &header, sizeof(header));
	return start;
}

static void end_record(struct buffer *out, size_t start)
{
	uint16_t size = (uint16_t)(out->size - start);

	buffer_patch(out, start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static void add_pair(struct buffer *out, uint32_t first, uint32_t second)
{
	buffer_u32(out, first);
	buffer_u32(out, second);
}

static void add_name(struct buffer *out, const char *name)
{
	buffer_text(out, name);
	buffer_fill(out, 0, 8 - strlen(name) % 8);
}

static void add_file_identity(struct buffer *out, const struct tacho_record *record)
{
	const struct tacho_mmap *mmap = &record->mmap;
	struct build_id id = build_id_from(mmap->build_id.data, mmap->build_id.size);

	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		buffer_u32(out, id.size);
		buffer_add(out, id.bytes, sizeof(id.bytes));
		return;
	}
	add_pair(out, mmap->major, mmap->minor);
	buffer_u64(out, mmap->inode);
	buffer_u64(out, mmap->inode_generation);
}

static void add_mmap(struct buffer *out, const struct tacho_record *record)
{
	const struct tacho_mmap *mmap = &record->mmap;

	add_pair(out, mmap->pid, mmap->tid);
	buffer_u64(out, mmap->start);
	buffer_u64(out, mmap->size);
	buffer_u64(out, mmap->file_offset);
	if (record->type == PERF_RECORD_MMAP2) {
		add_file_identity(out, record);
		add_pair(out, mmap->protection, mmap->flags);
	}
	add_name(out, mmap->path);
}

static void add_sample_id(struct buffer *out, const struct tacho_record *record, uint64_t fields,
			  uint64_t id)
{
	if (fields & PERF_SAMPLE_TID)
		add_pair(out, record->pid, record->tid);
	if (fields & PERF_SAMPLE_TIME)
		buffer_u64(out, record->time);
	if (fields & PERF_SAMPLE_ID)
		buffer_u64(out, id);
	if (fields & PERF_SAMPLE_STREAM_ID)
		buffer_u64(out, id);
	if (fields & PERF_SAMPLE_CPU)
		add_pair(out, record->cpu, 0);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		buffer_u64(out, id);
}

void encode_record(struct buffer *out, const struct tacho_record *record,
		   const struct perf_event_attr *attr, uint64_t id)
{
	size_t start = begin_record(out, record->type, record->misc);

	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
		add_mmap(out, record);
	} else if (record->type == PERF_RECORD_COMM) {
		add_pair(out, record->comm.pid, record->comm.tid);
		add_name(out, record->comm.name);
	} else if (record->type == PERF_RECORD_LOST) {
		buffer_u64(out, id);
		buffer_u64(out, record->lost.count);
	} else {
		add_pair(out, record->task.pid, record->task.parent_pid);
		add_pair(out, record->task.tid, record->task.parent_tid);
		buffer_u64(out, record->time);
	}
	add_sample_id(out, record, attr->sample_id_all ? attr->sample_type : 0, id);
	end_record(out, start);
}

void encode_finished_round(struct buffer *out)
{
	end_record(out, begin_record(out, RECORD_FINISHED_ROUND, 0));
}

static void add_between(struct buffer *out, const void *from, const void *to)
{
	buffer_add(out, from, (size_t)((const uint8_t *)to - (const uint8_t *)from));
}

static const void *end_of_record(const struct tacho_record *record)
{
	return (const uint8_t *)record->header + record->size;
}

/* The stack is stored as its reserved size, the bytes, and if there are any, the valid size. */
static const uint64_t *end_of_stack(const struct tacho_sample *sample)
{
	const uint64_t *words = sample->user_stack.data;

	return words[-1] ? words + words[-1] / 8 + 1 : words;
}

void encode_sample_extended(struct buffer *out, const struct tacho_record *record,
			    const struct perf_event_attr *attr, const uint64_t *entries,
			    size_t count)
{
	const struct tacho_sample *sample = &record->sample;
	const uint64_t *after_callchain = sample->callchain + sample->callchain_length;
	const uint64_t *stack = sample->user_stack.data;
	size_t start = out->size;

	add_between(out, record->header, sample->callchain - 1);
	buffer_u64(out, sample->callchain_length + count);
	add_between(out, sample->callchain, after_callchain);
	buffer_add(out, entries, count * sizeof(*entries));
	if (stack) {
		size_t registers = sample->user_registers.abi
					   ? (size_t)__builtin_popcountll(attr->sample_regs_user)
					   : 0;

		add_between(out, after_callchain, stack - 1 - registers - 1);
	}
	add_between(out, stack ? end_of_stack(sample) : after_callchain, end_of_record(record));
	end_record(out, start);
}

void encode_sample_trimmed(struct buffer *out, const struct tacho_record *record)
{
	const struct tacho_sample *sample = &record->sample;
	const uint64_t *stack = sample->user_stack.data;
	uint64_t kept = align_up(sample->user_stack.size, 8);
	size_t start = out->size;

	add_between(out, record->header, stack - 1);
	buffer_u64(out, kept);
	buffer_add(out, stack, kept);
	if (kept)
		buffer_u64(out, sample->user_stack.size);
	add_between(out, end_of_stack(sample), end_of_record(record));
	end_record(out, start);
}
