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
	} else if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) {
		buffer_add(out, (uint64_t[]){ record->time, id, id }, 3 * sizeof(uint64_t));
	} else if (record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		add_pair(out, record->context_switch.other_pid, record->context_switch.other_tid);
	} else if (record->type != PERF_RECORD_SWITCH) {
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

static inline uint8_t *put(uint8_t *at, const void *bytes, size_t size)
{
	if (size)
		memcpy(at, bytes, size);
	return at + size;
}

static inline uint8_t *put_if(uint8_t *at, uint64_t present, uint64_t value)
{
	return present ? put(at, &value, sizeof(value)) : at;
}

static uint8_t *put_list(uint8_t *at, const void *items, uint64_t count, size_t width)
{
	return put(put_if(at, true, count), items, count * width);
}

static uint8_t *put_user_side(uint8_t *at, const struct tacho_sample *sample,
			      const struct perf_event_attr *attr)
{
	uint64_t kept = align_up(sample->user_stack.size, 8);

	at = put_if(at, true, sample->user_registers.abi);
	if (sample->user_registers.abi)
		at = put(at, sample->user_registers.values,
			 8 * (size_t)__builtin_popcountll(attr->sample_regs_user));
	at = put_list(at, sample->user_stack.data, kept, 1);
	return put_if(at, kept, sample->user_stack.size);
}

/* The fields of variable size, and those after them. */
static uint8_t *put_tail(uint8_t *at, const struct tacho_sample *sample,
			 const struct perf_event_attr *attr)
{
	uint64_t fields = attr->sample_type;
	uint32_t raw_size = (uint32_t)sample->raw.size;

	if (fields & PERF_SAMPLE_READ)
		at = put(at, sample->read.data, sample->read.size);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		at = put_list(at, sample->callchain, sample->callchain_length, 8);
	if (fields & PERF_SAMPLE_RAW)
		at = put(put(at, &raw_size, sizeof(raw_size)), sample->raw.data, raw_size);
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		at = put_list(at, sample->branches, sample->branch_count,
			      sizeof(*sample->branches));
	if (fields & PERF_SAMPLE_STACK_USER)
		at = put_user_side(at, sample, attr);
	at = put_if(at, fields & PERF_SAMPLE_WEIGHT_TYPE, sample->weight);
	at = put_if(at, fields & PERF_SAMPLE_DATA_SRC, sample->data_source);
	return put_if(at, fields & PERF_SAMPLE_TRANSACTION, sample->transaction);
}

void encode_sample(struct buffer *out, const struct tacho_record *record,
		   const struct perf_event_attr *attr, uint64_t id)
{
	const size_t most_of_fixed_size = 1024;
	const struct tacho_sample *sample = &record->sample;
	uint64_t fields = attr->sample_type;
	uint8_t *start = buffer_reserve(
		out, most_of_fixed_size + sample->read.size + 8 * sample->callchain_length +
			     sample->raw.size + sizeof(*sample->branches) * sample->branch_count +
			     sample->user_stack.size);

	if (!start)
		return;
	uint8_t *at = start + sizeof(struct perf_event_header);

	at = put_if(at, fields & PERF_SAMPLE_IDENTIFIER, id);
	at = put_if(at, fields & PERF_SAMPLE_IP, sample->ip);
	at = put_if(at, fields & PERF_SAMPLE_TID, (uint64_t)record->tid << 32 | record->pid);
	at = put_if(at, fields & PERF_SAMPLE_TIME, record->time);
	at = put_if(at, fields & PERF_SAMPLE_ADDR, sample->address);
	at = put_if(at, fields & PERF_SAMPLE_CPU, record->cpu);
	at = put_if(at, fields & PERF_SAMPLE_PERIOD, sample->period);
	at = put_tail(at, sample, attr);
	struct perf_event_header header = { PERF_RECORD_SAMPLE, record->misc,
					    (uint16_t)(at - start) };

	put(start, &header, sizeof(header));
	out->size += header.size;
}
