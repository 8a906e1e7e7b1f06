/* Puts what a machine of the other byte order wrote into this one's, in place. */
#include "recording/swap.h"

#include "event/event.h"
#include "ring/decode.h"

/*
 * A layout has a character for each field: a digit is a number of that many bytes, `s` a string
 * after its 32-bit size, `-` eight bytes to leave alone, and `*` 64-bit numbers to the end.
 */
static const char *const record_layouts[] = {
	[PERF_RECORD_MMAP] = "44888",
	[PERF_RECORD_LOST] = "88",
	[PERF_RECORD_COMM] = "44",
	[PERF_RECORD_EXIT] = "44448",
	[PERF_RECORD_THROTTLE] = "888",
	[PERF_RECORD_UNTHROTTLE] = "888",
	[PERF_RECORD_FORK] = "44448",
	[PERF_RECORD_READ] = "44*",
	[PERF_RECORD_MMAP2] = "44888448844",
	[PERF_RECORD_AUX] = "888",
	[PERF_RECORD_ITRACE_START] = "44",
	[PERF_RECORD_LOST_SAMPLES] = "8",
	[PERF_RECORD_SWITCH_CPU_WIDE] = "44",
	[PERF_RECORD_NAMESPACES] = "44*",
	[PERF_RECORD_KSYMBOL] = "8422",
	[PERF_RECORD_BPF_EVENT] = "224",
	[PERF_RECORD_CGROUP] = "8",
	[PERF_RECORD_TEXT_POKE] = "822",
	[RECORD_CALLCHAIN_DEFERRED] = "*",
	[RECORD_EVENT_TYPE] = "8",
	[RECORD_TRACING_DATA] = "4",
	[RECORD_BUILD_ID] = "4",
	[RECORD_ID_INDEX] = "*",
	[RECORD_AUXTRACE] = "888444",
	[RECORD_EVENT_UPDATE] = "88",
	[RECORD_COMPRESSED2] = "8",
};

static const char *const feature_layouts[] = {
	[FEATURE_HOSTNAME] = "s",	  [FEATURE_OS_RELEASE] = "s",
	[FEATURE_VERSION] = "s",	  [FEATURE_ARCH] = "s",
	[FEATURE_CPU_COUNTS] = "44",	  [FEATURE_CPU_DESCRIPTION] = "s",
	[FEATURE_TOTAL_MEMORY] = "8",	  [FEATURE_SAMPLE_TIMES] = "88",
	[FEATURE_CLOCK_RESOLUTION] = "8", [FEATURE_DIRECTORY] = "8",
	[FEATURE_COMPRESSED] = "44444",	  [FEATURE_CLOCK_DATA] = "4488",
};

#define MMAP2_WITH_BUILD_ID "44888---44"
#define ATTR_BEFORE_FLAGS "448888"
#define ATTR_AFTER_FLAGS "44888844842244*"

/* Gives the number. The cursor's bytes are writable. */
static uint64_t swap_number(struct cursor *c, size_t width)
{
	uint8_t *bytes = (uint8_t *)cursor_take(c, 1, width);
	uint64_t value = 0;

	if (!bytes)
		return 0;
	memcpy(&value, bytes, width);
	value = __builtin_bswap64(value) >> (64 - 8 * width);
	memcpy(bytes, &value, width);
	return value;
}

static void swap_many(struct cursor *c, uint64_t count)
{
	for (; count && !c->failed; count--)
		swap_number(c, 8);
}

static void swap_layout(struct cursor *c, const char *layout)
{
	for (; layout && *layout; layout++)
		if (*layout == 's')
			cursor_take(c, swap_number(c, 4), 1);
		else if (*layout == '-')
			cursor_u64(c);
		else if (*layout == '*')
			swap_many(c, c->left / 8);
		else
			swap_number(c, (size_t)(*layout - '0'));
}

/* Their compilers fill a word from its top. After `widths`, the fields have one bit each. */
static void swap_bit_fields(struct cursor *c, const uint8_t *widths)
{
	uint8_t *at = (uint8_t *)c->at;
	uint64_t theirs = swap_number(c, 8), ours = 0;

	for (unsigned bit = 0, width; bit < 64; bit += width) {
		width = *widths ? *widths++ : 1;
		ours |= (theirs >> (64 - bit - width) & (BIT(width) - 1)) << bit;
	}
	if (!c->failed)
		memcpy(at, &ours, sizeof(ours));
}

void swap_words(void *bytes, size_t size)
{
	swap_many(&(struct cursor){ .at = bytes, .left = size }, size / 8);
}

void swap_file_header(struct file_header *header)
{
	swap_words(header, sizeof(*header));
	/* A 32-bit machine's bitmap has words of its size. Every perf stores the host's name. */
	if (!(header->features[0] & BIT(FEATURE_HOSTNAME)) &&
	    header->features[0] >> 32 & BIT(FEATURE_HOSTNAME))
		for (size_t i = 0; i < COUNT_OF(header->features); i++)
			header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
}

void swap_attr(void *bytes, size_t size)
{
	static const uint8_t up_to_precise_ip[] = { 1, 1, 1, 1, 1, 1, 1, 1, 1,
						    1, 1, 1, 1, 1, 1, 2, 0 };
	struct cursor c = cursor_over(bytes, size);

	swap_layout(&c, ATTR_BEFORE_FLAGS);
	swap_bit_fields(&c, up_to_precise_ip);
	swap_layout(&c, ATTR_AFTER_FLAGS);
}

static void swap_event_descriptions(struct cursor *c)
{
	uint64_t count = swap_number(c, 4), attr_size = swap_number(c, 4);

	for (; count && !c->failed; count--) {
		struct cursor attr = cursor_split(c, attr_size);
		uint64_t id_count = swap_number(c, 4);

		swap_attr((void *)attr.at, attr.left);
		swap_layout(c, "s");
		swap_many(c, id_count);
	}
}

static void swap_build_ids(struct cursor *c)
{
	while (cursor_has_more(c)) {
		swap_layout(c, "42");
		struct cursor entry =
			cursor_split(c, swap_number(c, 2) - sizeof(struct perf_event_header));

		swap_layout(&entry, record_layouts[RECORD_BUILD_ID]);
	}
}

void swap_feature(uint64_t feature, void *bytes, size_t size)
{
	struct cursor c = cursor_over(bytes, size);

	if (feature == FEATURE_BUILD_ID)
		swap_build_ids(&c);
	else if (feature == FEATURE_EVENT_DESCRIPTIONS)
		swap_event_descriptions(&c);
	else if (feature == FEATURE_COMMAND_LINE || feature == FEATURE_GROUPS)
		for (uint64_t count = swap_number(&c, 4); count && !c.failed; count--)
			swap_layout(&c, feature == FEATURE_GROUPS ? "s44" : "s");
	else if (feature < COUNT_OF(feature_layouts))
		swap_layout(&c, feature_layouts[feature]);
}

static void swap_one_for_each(struct cursor *c, uint64_t bits)
{
	swap_many(c, (uint64_t)__builtin_popcountll(bits));
}

static void swap_from_thread_to_cpu(struct cursor *c, uint64_t fields)
{
	swap_layout(c, fields & PERF_SAMPLE_TID ? "44" : "");
	swap_one_for_each(c, fields & (PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
				       PERF_SAMPLE_STREAM_ID));
	swap_layout(c, fields & PERF_SAMPLE_CPU ? "44" : "");
}

static void swap_read(struct cursor *c, uint64_t format)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? swap_number(c, 8) : 1;

	swap_one_for_each(
		c, format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	for (; count && !c->failed; count--) {
		swap_number(c, 8);
		swap_one_for_each(c, format & (PERF_FORMAT_ID | READ_FORMAT_LOST));
	}
}

static void swap_branches(struct cursor *c, uint64_t kinds)
{
	static const uint8_t flags[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3, 0 };
	uint64_t count = swap_number(c, 8);

	swap_one_for_each(c, kinds & BRANCH_HARDWARE_INDEX);
	for (uint64_t i = 0; i < count && !c->failed; i++) {
		swap_layout(c, "88");
		swap_bit_fields(c, flags);
	}
	swap_many(c, kinds & BRANCH_COUNTERS ? count : 0);
}

static void swap_sample(struct cursor *c, const struct perf_event_attr *attr)
{
	uint64_t fields = attr->sample_type;

	swap_one_for_each(c, fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP));
	swap_from_thread_to_cpu(c, fields);
	swap_one_for_each(c, fields & PERF_SAMPLE_PERIOD);
	if (fields & PERF_SAMPLE_READ)
		swap_read(c, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		swap_many(c, swap_number(c, 8));
	if (fields & PERF_SAMPLE_RAW)
		cursor_take(c, align_up(swap_number(c, 4) + 4, 8) - 4, 1);
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		swap_branches(c, attr->branch_sample_type);
	/* The rest is 64-bit numbers, stacks included, but for an unused hardware trace. */
	swap_layout(c, "*");
}

/* Of a record whose header alone has been swapped. */
static const struct perf_event_attr *attr_of(const struct recording_file *file, const void *record)
{
	const struct described_event *events = file->description.events.items;
	uint64_t id = __builtin_bswap64(record_peek_id(record, &events->attr));

	return &events[minus(map_get(&file->event_by_id, id).number, 1)].attr;
}

static void swap_sample_id(struct cursor *body, const struct perf_event_attr *attr)
{
	uint64_t fields = attr->sample_id_all ? attr->sample_type & SAMPLE_ID_FIELDS : 0;
	struct cursor end = *body;

	*body = cursor_split(&end, end.left - 8 * (size_t)__builtin_popcountll(fields));
	swap_from_thread_to_cpu(&end, fields);
	swap_layout(&end, "*");
}

static void swap_attr_record(struct cursor *body)
{
	struct cursor ahead = *body;

	cursor_u32(&ahead); /* the type */
	struct cursor attr =
		cursor_split(body, __builtin_bswap32(cursor_u32(&ahead)) ?: PERF_ATTR_SIZE_VER0);

	swap_attr((void *)attr.at, attr.left);
	swap_layout(body, "*");
}

void swap_record(const struct recording_file *file, const struct perf_event_header *header,
		 uint8_t *record)
{
	struct cursor body = cursor_over(record + sizeof(*header), header->size - sizeof(*header));
	uint32_t type = header->type;

	memcpy(record, header, sizeof(*header));
	if (type < RECORD_FIRST_OF_TOOLS && file->description.events.count)
		(type == PERF_RECORD_SAMPLE ? swap_sample : swap_sample_id)(&body,
									    attr_of(file, record));
	if (type == RECORD_ATTR) {
		swap_attr_record(&body);
	} else if (type == RECORD_FEATURE) {
		uint64_t feature = swap_number(&body, 8);

		swap_feature(feature, (void *)body.at, body.left);
	} else if (type == PERF_RECORD_MMAP2 && header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		swap_layout(&body, MMAP2_WITH_BUILD_ID);
	} else if (type < COUNT_OF(record_layouts)) {
		swap_layout(&body, record_layouts[type]);
	}
}
