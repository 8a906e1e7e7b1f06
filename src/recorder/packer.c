/* Packs finished samples into a parcel. */
#include "recorder/packer.h"

#include "base/file.h"
#include "base/text.h"
#include "recording/encode.h"
#include "ring/decode.h"

void packer_deinit(struct packer *packer)
{
	parcel_deinit(&packer->parcel);
	views_deinit(&packer->views);
}

static bool is_new(struct packer *packer, uint64_t key)
{
	uint64_t *slot = &packer->seen[hash_slot(key, SEEN_BITS)];
	bool was_there = *slot == (key ^ packer->salt);

	*slot = key ^ packer->salt;
	return !was_there;
}

struct tacho_error *packer_add_hits(struct packer *packer, const struct view *view,
				    struct callchain_cursor frames)
{
	for (struct callchain_frame frame; callchain_next(&frames, &frame);) {
		bool in_kernel = frame.context == PERF_CONTEXT_KERNEL;
		struct hit hit = { NULL, frame.lookup_address };

		if (!is_new(packer, hit.offset ^ (in_kernel ? 0 : view->stamp)))
			continue;
		if (!in_kernel) {
			const struct code_region *region = code_map_find(&view->code, hit.offset);

			if (!region)
				continue;
			hit = (struct hit){ binary_of(region->code),
					    region_file_offset(region, hit.offset) };
		}
		if (!array_add(&packer->parcel.hits, hit))
			return error_no_memory();
	}
	return NULL;
}

/* Gives a mark a mapping, so that perf too shows what it is. */
static void explain_mark(struct packer *packer, const struct view *view,
			 const struct tacho_record *sample, const struct described_event *event,
			 uint64_t mark)
{
	const uint64_t page = 4096, start = mark & ~(page - 1);
	struct tacho_record record = *sample;

	if (!is_new(packer, hash_mix(view->stamp ^ start, sample->pid)))
		return;
	record.type = PERF_RECORD_MMAP;
	record.misc = PERF_RECORD_MISC_USER;
	record.mmap = (struct tacho_mmap){ .pid = sample->pid,
					   .tid = sample->tid,
					   .start = start,
					   .size = page,
					   .file_offset = start,
					   .path = mark == CALLCHAIN_TRUNCATED ? "[truncated]"
									       : "[unsampled]" };
	encode_record(&packer->parcel.records, &record, &event->attr, event->ids.items[0]);
}

static bool maps_glibc(const struct view *view)
{
	for (size_t i = 0; i < view->code.count; i++) {
		const struct binary *binary = binary_of(view->code.regions[i].code);

		if (binary->code.elf && binary->code.elf->is_64_bit &&
		    starts_with(file_base_name(binary->path), "ld-linux"))
			return true;
	}
	return false;
}

static bool add_cut(struct parcel *parcel, const struct view *view, struct cut cut)
{
	const size_t most_compared = 8;

	parcel->counts.truncated_time += cut.time;
	for (size_t back = 1; back <= MIN(parcel->cuts.count, most_compared); back++) {
		struct cut *earlier = &parcel->cuts.items[parcel->cuts.count - back];

		if (earlier->end == cut.end && earlier->binary == cut.binary) {
			earlier->stacks++;
			earlier->time += cut.time;
			return true;
		}
	}
	cut.has_glibc =
		(cut.end == WALK_TOO_DEEP || cut.end == WALK_OUT_OF_STACK) && maps_glibc(view);
	return array_add(&parcel->cuts, cut);
}

static bool add_weight(struct parcel *parcel, const struct tacho_record *record)
{
	size_t count = parcel->weights.count;

	if (!count || parcel->weights.items[count - 1].tid != record->tid)
		return array_add(&parcel->weights,
				 (struct thread_weight){ record->tid, record->sample.period });
	parcel->weights.items[count - 1].weight += record->sample.period;
	return true;
}

static bool count_sample(struct packer *packer, const struct view *view,
			 const struct tacho_record *record, const struct described_event *event,
			 int walk_end)
{
	struct parcel *parcel = &packer->parcel;
	uint64_t time = event_is_clock(&event->attr) || wait_kind_of(&event->attr)
				? record->sample.period
				: 0;

	parcel->counts.samples++;
	parcel->counts.time += time;
	counts_cover(&parcel->counts, record->time);
	if (event == packer->weighed && !add_weight(parcel, record))
		return false;
	if (walk_end == NO_USER_STACK || record->sample.ip == CALLCHAIN_UNSAMPLED)
		return true;
	parcel->counts.stacks[walk_end]++;
	return walk_end == WALK_WHOLE ||
	       add_cut(parcel, view,
		       (struct cut){ (enum walk_end)walk_end,
				     binary_of(walk_cut_in(&view->code, record->sample.callchain,
							   record->sample.callchain_length)),
				     false, 1, time });
}

struct tacho_error *packer_add_sample(struct packer *packer, const struct view *view,
				      const struct tacho_record *record,
				      const struct described_event *event, int walk_end)
{
	const struct tacho_sample *sample = &record->sample;
	uint64_t context = record_in_kernel(record) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;

	if (!count_sample(packer, view, record, event, walk_end))
		return error_no_memory();
	binary_count_sample(&view->code, sample->ip, ++packer->samples);
	if (callchain_is_truncated(sample->callchain, sample->callchain_length))
		explain_mark(packer, view, record, event, CALLCHAIN_TRUNCATED);
	else if (sample->ip == CALLCHAIN_UNSAMPLED)
		explain_mark(packer, view, record, event, CALLCHAIN_UNSAMPLED);
	encode_sample(&packer->parcel.records, record, &event->attr, event->ids.items[0]);
	TRY(packer_add_hits(packer, view, callchain_begin(&sample->ip, 1, context)));
	return packer_add_hits(
		packer, view,
		callchain_begin(sample->callchain, sample->callchain_length, context));
}
