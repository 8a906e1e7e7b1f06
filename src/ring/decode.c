/* The one decoder of the kernel's records. */
#include "ring/decode.h"

#include <sys/mman.h>

#include "base/cursor.h"
#include "base/numbers.h"
#include "event/event.h"

enum {
	BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
};

static size_t count_bits(uint64_t bits)
{
	return (size_t)__builtin_popcountll(bits);
}

static inline uint64_t field_if(struct cursor *c, uint64_t present)
{
	return present ? cursor_u64(c) : 0;
}

static inline void decode_thread_and_time(struct cursor *c, uint64_t fields,
					  struct tacho_record *out)
{
	uint64_t thread = field_if(c, fields & PERF_SAMPLE_TID);

	out->pid = (uint32_t)thread;
	out->tid = (uint32_t)(thread >> 32);
	out->time = field_if(c, fields & PERF_SAMPLE_TIME);
}

static inline void decode_ids_and_cpu(struct cursor *c, uint64_t fields, struct tacho_record *out)
{
	if (fields & PERF_SAMPLE_ID)
		out->id = cursor_u64(c);
	out->stream_id = field_if(c, fields & PERF_SAMPLE_STREAM_ID);
	out->cpu = fields & PERF_SAMPLE_CPU ? (uint32_t)cursor_u64(c) : UINT32_MAX;
}

static struct tacho_bytes decode_read(struct cursor *c, uint64_t format)
{
	const uint8_t *start = c->at;
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(c) : 1;

	cursor_take(c,
		    count_bits(format &
			       (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)),
		    8);
	cursor_take(c, count, 8 + 8 * count_bits(format & (PERF_FORMAT_ID | READ_FORMAT_LOST)));
	return (struct tacho_bytes){ start, (uint64_t)(c->at - start) };
}

static void decode_branches(struct cursor *c, uint64_t kinds, struct tacho_sample *out)
{
	out->branch_count = cursor_u64(c);
	field_if(c, kinds & BRANCH_HARDWARE_INDEX);
	out->branches = cursor_take(c, out->branch_count, sizeof(*out->branches));
	if (kinds & BRANCH_COUNTERS)
		cursor_take(c, out->branch_count, 8);
}

static struct tacho_registers decode_registers(struct cursor *c, uint64_t mask)
{
	uint64_t abi = cursor_u64(c);

	return (struct tacho_registers){ abi, abi ? cursor_take(c, count_bits(mask), 8) : NULL };
}

static struct tacho_bytes decode_stack(struct cursor *c)
{
	uint64_t reserved = cursor_u64(c);
	const void *bytes = cursor_take(c, reserved, 1);
	uint64_t valid = field_if(c, reserved);

	c->failed |= valid > reserved || reserved % 8;
	return (struct tacho_bytes){ bytes, valid };
}

/* The fields that follow the callchain, which most samples lack. */
static void decode_sample_tail(struct cursor *c, const struct perf_event_attr *attr,
			       struct tacho_sample *out)
{
	uint64_t fields = attr->sample_type;

	if (fields & PERF_SAMPLE_RAW) {
		out->raw.size = cursor_u32(c);
		out->raw.data = cursor_take(c, align_up(out->raw.size + 4, 8) - 4, 1);
	}
	if ((fields & ~(uint64_t)PERF_SAMPLE_IDENTIFIER) < PERF_SAMPLE_BRANCH_STACK)
		return;
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		decode_branches(c, attr->branch_sample_type, out);
	if (fields & PERF_SAMPLE_REGS_USER)
		out->user_registers = decode_registers(c, attr->sample_regs_user);
	if (fields & PERF_SAMPLE_STACK_USER)
		out->user_stack = decode_stack(c);
	out->weight = field_if(c, fields & PERF_SAMPLE_WEIGHT_TYPE);
	out->data_source = field_if(c, fields & PERF_SAMPLE_DATA_SRC);
	out->transaction = field_if(c, fields & PERF_SAMPLE_TRANSACTION);
	if (fields & PERF_SAMPLE_REGS_INTR)
		out->interrupt_registers = decode_registers(c, attr->sample_regs_intr);
	out->physical_address = field_if(c, fields & PERF_SAMPLE_PHYS_ADDR);
	out->cgroup = field_if(c, fields & PERF_SAMPLE_CGROUP);
	out->data_page_size = field_if(c, fields & PERF_SAMPLE_DATA_PAGE_SIZE);
	out->code_page_size = field_if(c, fields & PERF_SAMPLE_CODE_PAGE_SIZE);
}

/* In pieces: for the whole, gcc picks a string instruction that takes longer than all the rest. */
static inline void clear_sample(struct tacho_sample *sample)
{
#pragma GCC unroll 16
	for (size_t done = 0; done < sizeof(*sample); done += 32)
		memset((uint8_t *)sample + done, 0, MIN(32, sizeof(*sample) - done));
}

static bool decode_sample(struct cursor c, const struct perf_event_attr *attr,
			  struct tacho_record *out)
{
	uint64_t fields = attr->sample_type;
	struct tacho_sample *sample = &out->sample;

	clear_sample(sample);
	out->id = field_if(&c, fields & PERF_SAMPLE_IDENTIFIER);
	sample->ip = field_if(&c, fields & PERF_SAMPLE_IP);
	decode_thread_and_time(&c, fields, out);
	sample->address = field_if(&c, fields & PERF_SAMPLE_ADDR);
	decode_ids_and_cpu(&c, fields, out);
	sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(&c)
			 : attr->freq		     ? 1
						     : attr->sample_period;
	if (fields & PERF_SAMPLE_READ)
		sample->read = decode_read(&c, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		sample->callchain_length = cursor_u64(&c);
		sample->callchain = cursor_take(&c, sample->callchain_length, 8);
	}
	if ((fields & ~(uint64_t)PERF_SAMPLE_IDENTIFIER) >= PERF_SAMPLE_RAW)
		decode_sample_tail(&c, attr, sample);
	return !c.failed;
}

static void decode_file_identity(struct cursor *c, uint16_t misc, struct tacho_mmap *out)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = (uint8_t)cursor_u32(c);

		out->build_id = (struct tacho_bytes){ cursor_take(c, 20, 1), MIN(size, 20U) };
		return;
	}
	out->major = cursor_u32(c);
	out->minor = cursor_u32(c);
	out->inode = cursor_u64(c);
	out->inode_generation = cursor_u64(c);
}

static void decode_mmap(struct cursor *c, struct tacho_record *out)
{
	struct tacho_mmap *mmap = &out->mmap;

	mmap->pid = cursor_u32(c);
	mmap->tid = cursor_u32(c);
	mmap->start = cursor_u64(c);
	mmap->size = cursor_u64(c);
	mmap->file_offset = cursor_u64(c);
	if (out->type == PERF_RECORD_MMAP2) {
		decode_file_identity(c, out->misc, mmap);
		mmap->protection = cursor_u32(c);
		mmap->flags = cursor_u32(c);
	} else {
		mmap->protection =
			out->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ : PROT_READ | PROT_EXEC;
	}
	mmap->path = cursor_string(c);
}

static void decode_comm(struct cursor *c, struct tacho_record *out)
{
	out->comm.pid = cursor_u32(c);
	out->comm.tid = cursor_u32(c);
	out->comm.name = cursor_string(c);
}

static void decode_task(struct cursor *c, struct tacho_record *out)
{
	out->task.pid = cursor_u32(c);
	out->task.parent_pid = cursor_u32(c);
	out->task.tid = cursor_u32(c);
	out->task.parent_tid = cursor_u32(c);
	uint64_t time = cursor_u64(c);

	out->time = out->time ?: time;
}

static void decode_lost(struct cursor *c, struct tacho_record *out)
{
	if (out->type == PERF_RECORD_LOST)
		out->id = cursor_u64(c);
	out->lost.count = cursor_u64(c);
}

static void decode_namespaces(struct cursor *c, struct tacho_record *out)
{
	out->namespaces.pid = cursor_u32(c);
	out->namespaces.tid = cursor_u32(c);
	out->namespaces.count = cursor_u64(c);
	out->namespaces.links =
		cursor_take(c, out->namespaces.count, sizeof(*out->namespaces.links));
}

static void decode_cgroup(struct cursor *c, struct tacho_record *out)
{
	out->cgroup.id = cursor_u64(c);
	out->cgroup.path = cursor_string(c);
}

static void decode_ksymbol(struct cursor *c, struct tacho_record *out)
{
	out->ksymbol.address = cursor_u64(c);
	out->ksymbol.size = cursor_u32(c);
	out->ksymbol.type = cursor_u16(c);
	out->ksymbol.flags = cursor_u16(c);
	out->ksymbol.name = cursor_string(c);
}

static void decode_bpf(struct cursor *c, struct tacho_record *out)
{
	out->bpf.type = cursor_u16(c);
	out->bpf.flags = cursor_u16(c);
	out->bpf.id = cursor_u32(c);
	cursor_copy(c, out->bpf.tag, sizeof(out->bpf.tag));
}

static void decode_switch(struct cursor *c, struct tacho_record *out)
{
	out->context_switch.other_pid = cursor_u32(c);
	out->context_switch.other_tid = cursor_u32(c);
}

static void decode_deferred(struct cursor *c, struct tacho_record *out)
{
	cursor_u64(c); /* the cookie */
	out->sample.callchain_length = cursor_u64(c);
	out->sample.callchain = cursor_take(c, out->sample.callchain_length, 8);
}

static void (*const decoders[])(struct cursor *, struct tacho_record *) = {
	[PERF_RECORD_MMAP] = decode_mmap,
	[PERF_RECORD_LOST] = decode_lost,
	[PERF_RECORD_COMM] = decode_comm,
	[PERF_RECORD_EXIT] = decode_task,
	[PERF_RECORD_FORK] = decode_task,
	[PERF_RECORD_MMAP2] = decode_mmap,
	[PERF_RECORD_LOST_SAMPLES] = decode_lost,
	[PERF_RECORD_SWITCH_CPU_WIDE] = decode_switch,
	[PERF_RECORD_NAMESPACES] = decode_namespaces,
	[PERF_RECORD_KSYMBOL] = decode_ksymbol,
	[PERF_RECORD_BPF_EVENT] = decode_bpf,
	[PERF_RECORD_CGROUP] = decode_cgroup,
	[RECORD_CALLCHAIN_DEFERRED] = decode_deferred,
};

static uint64_t trailing_fields(const struct perf_event_header *header,
				const struct perf_event_attr *attr)
{
	return attr->sample_id_all && header->type < RECORD_FIRST_OF_TOOLS
		       ? attr->sample_type & SAMPLE_ID_FIELDS
		       : 0;
}

static bool decode_other(struct cursor c, const struct perf_event_attr *attr,
			 struct tacho_record *out)
{
	uint64_t fields = trailing_fields(out->header, attr);
	struct cursor body = cursor_split(&c, c.left - 8 * count_bits(fields));

	memset(&out->sample, 0, sizeof(out->sample));
	out->id = 0;
	decode_thread_and_time(&c, fields, out);
	decode_ids_and_cpu(&c, fields, out);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		out->id = cursor_u64(&c);
	if (out->type < COUNT_OF(decoders) && decoders[out->type])
		decoders[out->type](&body, out);
	return !body.failed;
}

bool record_decode(const struct perf_event_header *header, const struct perf_event_attr *attr,
		   struct tacho_record *out)
{
	if (header->size < sizeof(*header))
		return false;
	struct cursor body = cursor_over(header + 1, header->size - sizeof(*header));

	out->type = header->type;
	out->misc = header->misc;
	out->size = header->size;
	out->header = header;
	return header->type == PERF_RECORD_SAMPLE ? decode_sample(body, attr, out)
						  : decode_other(body, attr, out);
}

/* The word that has `before` sample fields ahead of it, or else `after` trailing fields behind. */
static uint64_t peek(const void *record, const struct perf_event_attr *attr, uint64_t field,
		     uint64_t before, uint64_t after)
{
	struct perf_event_header header;

	memcpy(&header, record, sizeof(header));
	size_t words = header.size / 8, index;
	uint64_t value, fields = header.type == PERF_RECORD_SAMPLE ? attr->sample_type
								   : trailing_fields(&header, attr);

	if (header.type == PERF_RECORD_SAMPLE)
		index = 1 + count_bits(fields & before);
	else
		index = words - 1 - count_bits(fields & after);
	if (!(fields & field) || index == 0 || index >= words)
		return 0;
	memcpy(&value, (const uint8_t *)record + 8 * index, sizeof(value));
	return value;
}

uint64_t record_peek_id(const void *record, const struct perf_event_attr *attr)
{
	if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
		return peek(record, attr, PERF_SAMPLE_IDENTIFIER, 0, 0);
	return peek(record, attr, PERF_SAMPLE_ID, BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
		    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

uint64_t record_peek_time(const void *record, const struct perf_event_attr *attr)
{
	return peek(record, attr, PERF_SAMPLE_TIME, BEFORE_TIME,
		    SAMPLE_ID_FIELDS & ~(PERF_SAMPLE_TID | PERF_SAMPLE_TIME));
}
