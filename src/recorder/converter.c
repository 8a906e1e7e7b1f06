/* Turns the records of one sample ring into those of the file. */
#include "recorder/converter.h"

#include "recording/encode.h"
#include "ring/decode.h"
#include "unwind/callchain.h"

struct tacho_error *converter_init(struct converter *converter, const struct capture *capture,
				   struct process_table *processes)
{
	converter->capture = capture;
	converter->views.table = processes;
	return walker_init(&converter->walker, ARCH_NATIVE);
}

void converter_deinit(struct converter *converter)
{
	parcel_deinit(&converter->parcel);
	views_deinit(&converter->views);
	walker_deinit(&converter->walker);
}

static bool is_new(struct converter *converter, uint64_t key)
{
	uint64_t *slot = &converter->seen[hash_slot(key, SEEN_BITS)];
	bool was_there = *slot == key;

	*slot = key;
	return !was_there;
}

static struct tacho_error *report_hits(struct converter *converter, const struct view *view,
				       struct callchain_cursor frames)
{
	for (struct callchain_frame frame; callchain_next(&frames, &frame);) {
		bool in_kernel = frame.context == PERF_CONTEXT_KERNEL;
		struct hit hit = { NULL, frame.lookup_address };

		if (!is_new(converter, hit.offset ^ (in_kernel ? 0 : view->stamp)))
			continue;
		if (!in_kernel) {
			const struct code_region *region = code_map_find(&view->code, hit.offset);

			if (!region)
				continue;
			hit = (struct hit){ binary_of(region->code),
					    region_file_offset(region, hit.offset) };
		}
		if (!array_add(&converter->parcel.hits, hit))
			return error_no_memory();
	}
	return NULL;
}

/* Gives the mark of a cut stack a mapping, so that perf too shows what it is. */
static void explain_truncation(struct converter *converter, const struct tacho_record *sample,
			       const struct perf_event_attr *attr, const struct view *view)
{
	const uint64_t page = 4096, start = CALLCHAIN_TRUNCATED & ~(page - 1);
	struct tacho_record record = *sample;

	if (!is_new(converter, hash_mix(view->stamp, sample->pid)))
		return;
	record.type = PERF_RECORD_MMAP;
	record.misc = PERF_RECORD_MISC_USER;
	record.mmap = (struct tacho_mmap){ .pid = sample->pid,
					   .tid = sample->tid,
					   .start = start,
					   .size = page,
					   .file_offset = start,
					   .path = "[truncated]" };
	encode_record(&converter->parcel.records, &record, attr, sample->id);
}

/* In exec and exit the kernel works for a thread whose user memory is gone. */
static bool lacks_user_side(struct converter *converter, const struct tacho_record *record,
			    const struct walk_input *input)
{
	uint64_t pc = input->registers->values[converter->walker.arch->pc];

	return record_in_kernel(record) && !input->stack.size &&
	       (!code_map_find(input->code, pc) ||
		walker_is_after_syscall(&converter->walker, input->code, pc));
}

/* These two fill converter->entries with what to add to the callchain, and give the count. */
static size_t unwind(struct converter *converter, const struct tacho_record *record,
		     const struct perf_event_attr *attr, const struct view *view)
{
	const struct tacho_sample *sample = &record->sample;
	const struct arch *arch = converter->walker.arch;
	struct registers registers;
	size_t count;

	if (!sample->user_registers.values)
		return 0;
	arch_import_registers(arch, attr->sample_regs_user, sample->user_registers.values,
			      &registers);
	struct walk_input input = { &view->code,
				    &registers,
				    { registers.values[arch->sp], sample->user_stack.data,
				      sample->user_stack.size },
				    (int)record->pid };

	if (lacks_user_side(converter, record, &input))
		return 0;
	converter->counts
		.stacks[walker_walk(&converter->walker, &input, converter->entries, &count)]++;
	return count;
}

static size_t mark_if_at_limit(struct converter *converter, struct callchain_cursor frames,
			       const struct perf_event_attr *attr)
{
	struct callchain_frame frame = { 0 };
	size_t depth = 0;

	while (callchain_next(&frames, &frame))
		depth++;
	if (frame.context != PERF_CONTEXT_USER)
		return 0;
	bool at_limit = depth >= attr->sample_max_stack;

	converter->counts.stacks[at_limit ? WALK_TOO_DEEP : WALK_WHOLE]++;
	converter->entries[0] = CALLCHAIN_TRUNCATED;
	return at_limit;
}

static struct tacho_error *add_sample(struct converter *converter,
				      const struct tacho_record *record,
				      const struct perf_event_attr *attr)
{
	const struct tacho_sample *sample = &record->sample;
	const struct view *view = views_find(&converter->views, record->pid, record->time);
	uint64_t context = record_in_kernel(record) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
	struct callchain_cursor given =
		callchain_begin(sample->callchain, sample->callchain_length, context);

	if (!view)
		return error_no_memory();
	converter->counts.samples++;
	converter->parcel.samples++;
	converter->first_time = converter->first_time ?: record->time;
	converter->last_time = record->time;
	TRY(report_hits(converter, view, callchain_begin(&sample->ip, 1, context)));
	if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN)) {
		buffer_add(&converter->parcel.records, record->header, record->size);
		return NULL;
	}
	size_t added = attr->sample_type & PERF_SAMPLE_STACK_USER
			       ? unwind(converter, record, attr, view)
			       : mark_if_at_limit(converter, given, attr);

	if (callchain_is_truncated(converter->entries, added))
		explain_truncation(converter, record, attr, view);
	encode_sample_extended(&converter->parcel.records, record, attr, converter->entries, added);
	TRY(report_hits(converter, view, given));
	return report_hits(converter, view,
			   callchain_begin(converter->entries, added, PERF_CONTEXT_USER));
}

struct tacho_error *converter_add(struct converter *converter,
				  const struct perf_event_header *header)
{
	const struct perf_event_attr *attr = capture_attr_of(converter->capture, header);
	struct tacho_record record;

	if (!record_decode(header, attr, &record))
		return error_new(EBADMSG,
				 "the kernel wrote a record of type %u that cannot be decoded",
				 header->type);
	if (record.type == PERF_RECORD_SAMPLE)
		return add_sample(converter, &record, attr);
	if (record.type == PERF_RECORD_LOST || record.type == PERF_RECORD_LOST_SAMPLES)
		converter->counts.lost += record.lost.count;
	converter->counts.throttles += record.type == PERF_RECORD_THROTTLE;
	buffer_add(&converter->parcel.records, header, header->size);
	return NULL;
}
