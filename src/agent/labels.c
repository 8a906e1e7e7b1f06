/* Each thread's label. */
#include "agent/labels.h"

#include "agent/state.h"
#include "base/map.h"

enum {
	ANNOUNCED_BITS = 10
};

/* The number is a hash of the text, so every process comes to the same one. */
struct label_record {
	struct perf_event_header header;
	uint64_t number;
	char text[LABEL_SIZE];
};

static THREAD_LOCAL struct label_record label;
static _Atomic uint64_t announced[1 << ANNOUNCED_BITS];

void labels_set(const char *text)
{
	size_t length = text ? strnlen(text, LABEL_SIZE - 1) : 0;

	/* A sample may come at any point of this. */
	label.number = 0;
	atomic_signal_fence(memory_order_seq_cst);
	if (!length)
		return;
	memcpy(label.text, text, length);
	label.text[length] = '\0';
	uint64_t number = hash_text(0, label.text) | 1;

	atomic_signal_fence(memory_order_seq_cst);
	label.number = number;
}

uint64_t labels_current(void)
{
	_Atomic uint64_t *slot = &announced[hash_slot(label.number, ANNOUNCED_BITS)];

	if (!label.number || *slot == label.number)
		return label.number;
	label.header = (struct perf_event_header){ CHANNEL_RECORD_LABEL, 0, sizeof(label) };
	if (channel_write(&agent.channel, CHANNEL_SAMPLES,
			  &(struct buffer){ .bytes = (uint8_t *)&label, .size = sizeof(label) }))
		*slot = label.number;
	return label.number;
}

void labels_start_afresh(void)
{
	for (size_t i = 0; i < COUNT_OF(announced); i++)
		announced[i] = 0;
}
