/* Turns the records of sample rings into those of the file. */
#include "recorder/converter.h"

#include "recorder/waits.h"
#include "recording/encode.h"
#include "ring/decode.h"

struct tacho_error *converter_init(struct converter *converter, const struct capture *capture,
				   struct process_table *processes)
{
	converter->capture = capture;
	converter->packer.views.table = processes;
	converter->packer.weighed = capture->completed;
	return walker_init(&converter->walker, ARCH_NATIVE);
}

void converter_deinit(struct converter *converter)
{
	packer_deinit(&converter->packer);
	group_counts_deinit(&converter->group_counts);
	walker_deinit(&converter->walker);
}

/* As walk_sample(), where the kernel has followed the frame pointers. */
static int mark_if_at_limit(const struct tacho_sample *sample, const struct perf_event_attr *attr,
			    uint64_t *entries, size_t *count)
{
	struct callchain_cursor frames =
		callchain_begin(sample->callchain, sample->callchain_length, 0);
	struct callchain_frame frame = { 0 };
	size_t depth = 0;

	while (callchain_next(&frames, &frame))
		depth++;
	if (frame.context != PERF_CONTEXT_USER)
		return NO_USER_STACK;
	entries[0] = CALLCHAIN_TRUNCATED;
	*count = depth >= attr->sample_max_stack;
	return *count ? WALK_TOO_DEEP : WALK_WHOLE;
}

/* Points the sample at its whole callchain, and gives how that ends. */
static int complete_stack(struct converter *converter, struct tacho_record *record,
			  const struct perf_event_attr *attr, const struct view *view)
{
	struct tacho_sample *sample = &record->sample;
	bool has_copy = attr->sample_type & PERF_SAMPLE_STACK_USER;
	size_t given = has_copy ? sample_kernel_entries(sample) : sample->callchain_length;
	size_t added = 0;

	given = MIN(given, MOST_GIVEN_ENTRIES);
	uint64_t *rest = converter->entries + given;

	if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		return NO_USER_STACK;
	int end = has_copy ? walk_sample(&converter->walker, &view->code, record, attr, true, rest,
					 &added)
			   : mark_if_at_limit(sample, attr, rest, &added);

	memcpy(converter->entries, sample->callchain, given * sizeof(*rest));
	sample->callchain = converter->entries;
	sample->callchain_length = given + added;
	return end;
}

static struct tacho_error *add_group_read(struct converter *converter, const struct view *view,
					  struct tacho_record *record,
					  const struct perf_event_attr *attr, int walk_end)
{
	struct cursor values = cursor_over(record->sample.read.data, record->sample.read.size);
	size_t members = cursor_u64(&values);
	uint64_t *last = group_counts_find(&converter->group_counts, converter->packer.views.table,
					   record, members, attr->inherit);

	if (!last)
		return error_no_memory();
	for (size_t i = 0; i < members; i++) {
		uint64_t count = cursor_u64(&values);
		const struct origin *member =
			capture_origin_by_id(converter->capture, cursor_u64(&values));

		if (attr->read_format & READ_FORMAT_LOST)
			cursor_u64(&values);
		/* A lower count is that of a new thread with the id of an old one. */
		record->sample.period = count >= last[i] ? count - last[i] : count;
		last[i] = count;
		if (record->sample.period)
			TRY(packer_add_sample(&converter->packer, view, record, member->stored,
					      walk_end));
	}
	return NULL;
}

static struct tacho_error *add_sample(struct converter *converter, struct tacho_record *record,
				      const struct origin *origin)
{
	struct packer *packer = &converter->packer;
	const struct view *view = views_find(&packer->views, record->pid, record->time);
	struct tacho_sample *sample = &record->sample;
	const uint64_t *given = sample->callchain;
	/* Of the user side, only where the registers of a precise event were taken. */
	size_t given_length = MIN(sample->callchain_length, sample_kernel_entries(sample) + 2);

	if (!view)
		return error_no_memory();
	/* An agent has walked the stack, and says how it ends. */
	if (converter->capture->channel)
		return packer_add_sample(packer, view, record, origin->stored,
					 (int)MIN(sample->weight, NO_USER_STACK));
	int end = complete_stack(converter, record, &origin->attr, view);

	if (origin->role == ROLE_STOPS) {
		wait_note_stack(&packer->parcel.notes, record, end);
		return NULL;
	}
	/* A stack that is kept raw is unwound all the same, to have its names stored. */
	if (origin->stored->attr.sample_type & PERF_SAMPLE_STACK_USER) {
		TRY(packer_add_hits(
			packer, view,
			callchain_begin(sample->callchain, sample->callchain_length, 0)));
		sample->callchain = given;
		sample->callchain_length = given_length;
	}
	return origin->attr.sample_type & PERF_SAMPLE_READ
		       ? add_group_read(converter, view, record, &origin->attr, end)
		       : packer_add_sample(packer, view, record, origin->stored, end);
}

static void add_wakeup(struct converter *converter, struct tacho_record *record)
{
	struct cursor payload = cursor_over(record->sample.raw.data, record->sample.raw.size);

	cursor_take(&payload, converter->capture->wakee_offset, 1);
	record->tid = cursor_u32(&payload);
	wait_note(&converter->packer.parcel.notes, NOTE_WOKEN, record);
}

static void add_label(struct parcel *parcel, const struct tacho_record *record)
{
	struct cursor body =
		cursor_over(record->header + 1, record->size - sizeof(*record->header));
	uint64_t number = cursor_u64(&body);

	names_add_label(&parcel->names, number, cursor_string(&body));
}

static void add_other(struct converter *converter, struct tacho_record *record,
		      const struct origin *origin)
{
	const struct record_options *options = converter->capture->options;
	const struct described_event *event =
		origin->stored ?: converter->capture->origins.items->stored;
	struct parcel *parcel = &converter->packer.parcel;

	switch (record->type) {
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		record->type = PERF_RECORD_LOST;
		parcel->counts.lost += record->lost.count;
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		parcel->counts.throttles += record->type == PERF_RECORD_THROTTLE;
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (origin->role == ROLE_RETURNS && (record->misc & PERF_RECORD_MISC_SWITCH_OUT))
			return;
		if (options->off_cpu)
			wait_note_switch(&parcel->notes, record);
		if (!options->stores_switches || origin->role == ROLE_RETURNS)
			return;
		break;
	case CHANNEL_RECORD_LABEL:
		add_label(parcel, record);
		return;
	default:
		return;
	}
	counts_cover(&parcel->counts, record->time);
	encode_record(&parcel->records, record, &event->attr, event->ids.items[0]);
}

struct tacho_error *converter_add(struct converter *converter,
				  const struct perf_event_header *header)
{
	const struct origin *origin = capture_origin_of(converter->capture, header);
	struct tacho_record record;

	if (!record_decode(header, &origin->attr, &record))
		return error_new(EBADMSG,
				 "the kernel wrote a record of type %u that cannot be decoded",
				 header->type);
	if (record.type != PERF_RECORD_SAMPLE)
		add_other(converter, &record, origin);
	else if (origin->role == ROLE_WAKEUPS)
		add_wakeup(converter, &record);
	else if (origin->role == ROLE_TRIGGER)
		converter->saw_trigger = true;
	else
		return add_sample(converter, &record, origin);
	return NULL;
}
