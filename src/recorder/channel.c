/* The memory through which agents hand over their records. */
#include "recorder/channel.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/scoped.h"
#include "recording/encode.h"
#include "ring/sideband.h"

#define VERSION "tacho channel " TACHO_VERSION
/* The header, and each ring's control page, take this much. */
#define SPACING (64 * KIB)

enum {
	FEWEST_RINGS = 4
};

static const size_t ring_sizes[CHANNEL_LANE_COUNT] = { 2 * MIB, 128 * KIB };

_Static_assert(sizeof(struct channel_header) <= SPACING, "the header must fit");

static size_t size_for(size_t ring_count)
{
	return SPACING + align_up(sizeof(struct ledger), SPACING) +
	       ring_count *
		       (2 * SPACING + ring_sizes[CHANNEL_SAMPLES] + ring_sizes[CHANNEL_SIDEBAND]);
}

static struct perf_event_mmap_page *control_of(const struct channel *channel,
					       enum channel_lane lane, size_t ring)
{
	return (void *)((uint8_t *)channel->header + size_for(ring) +
			(lane == CHANNEL_SAMPLES ? 0 : SPACING + ring_sizes[CHANNEL_SAMPLES]));
}

static uint8_t *data_of(struct perf_event_mmap_page *control)
{
	return (uint8_t *)control + SPACING;
}

static bool map(struct channel *channel, int fd)
{
	void *memory =
		mmap(NULL, channel->size, PROT_READ | PROT_WRITE,
		     fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return false;
	madvise(memory, channel->size, MADV_DONTDUMP);
	madvise(memory, channel->size, MADV_NOHUGEPAGE);
	if (fd < 0)
		madvise(memory, channel->size, MADV_DONTFORK);
	channel->header = memory;
	channel->ledger = (void *)((uint8_t *)memory + SPACING);
	channel->is_shared = fd >= 0;
	return true;
}

/* After a chroot() there may be no /proc. */
static uint64_t own_namespace(uint64_t otherwise)
{
	struct stat namespace;

	return stat("/proc/self/ns/pid", &namespace) ? otherwise : namespace.st_ino;
}

struct tacho_error *channel_create(struct channel *channel, const struct agent_plan *plan,
				   bool is_shared)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	uint32_t count = (uint32_t)MIN(MAX(cpus, FEWEST_RINGS), MOST_CHANNEL_RINGS);
	scoped_fd fd =
		is_shared ? memfd_create("tacho-channel", MFD_CLOEXEC | MFD_ALLOW_SEALING) : -1;

	*channel = (struct channel){ .size = size_for(count), .ring_count = count };
	if ((is_shared && (fd < 0 || ftruncate(fd, (off_t)channel->size) ||
			   fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))) ||
	    !map(channel, fd))
		return error_advise(error_os(errno, "cannot make room for the agent's samples"),
				    "raise `ulimit -v` or `ulimit -f`");
	channel->fd = fd_take(&fd);
	strcpy(channel->header->version, VERSION);
	channel->header->ring_count = count;
	channel->header->plan = *plan;
	if (is_shared) {
		channel->writer = own_namespace(0) << 32 | (uint32_t)getpid();
		getrusage(RUSAGE_CHILDREN, &channel->children_before);
	}
	return NULL;
}

bool channel_attach(struct channel *channel, const char *path)
{
	scoped_fd fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	/* Only such memory has seals: the pid in the path may be another program's by now. */
	if (fd < 0 || fcntl(fd, F_GET_SEALS) != F_SEAL_SHRINK || fstat(fd, &status) ||
	    (size_t)status.st_size < SPACING)
		return false;
	*channel = (struct channel){ .size = (size_t)status.st_size, .fd = -1 };
	if (!map(channel, fd))
		return false;
	channel->ring_count = channel->header->ring_count;
	if (memcmp(channel->header->version, VERSION, sizeof(VERSION)) == 0 &&
	    channel->size == size_for(channel->ring_count))
		return true;
	channel_close(channel);
	return false;
}

void channel_close(struct channel *channel)
{
	if (!channel->header)
		return;
	munmap(take(channel->header), channel->size);
	fd_release(&channel->fd);
}

static bool append(struct perf_event_mmap_page *control, size_t ring_size,
		   const struct buffer *records)
{
	uint64_t head = control->data_head,
		 tail = __atomic_load_n(&control->data_tail, __ATOMIC_ACQUIRE);
	size_t offset = head & (ring_size - 1),
	       before_wrap = MIN(records->size, ring_size - offset);

	if (head - tail + records->size > ring_size)
		return false;
	memcpy(data_of(control) + offset, records->bytes, before_wrap);
	memcpy(data_of(control), records->bytes + before_wrap, records->size - before_wrap);
	__atomic_store_n(&control->data_head, head + records->size, __ATOMIC_RELEASE);
	return true;
}

void channel_join(struct channel *channel, bool may_look)
{
	uint64_t namespace = channel->writer >> 32;

	channel->writer =
		(may_look ? own_namespace(namespace) : namespace) << 32 | (uint32_t)getpid();
	channel->header->processes++;
}

static bool has_died(const struct channel *channel, uint64_t writer)
{
	return writer >> 32 == channel->writer >> 32 && kill((pid_t)writer, 0) && errno == ESRCH;
}

static bool write_to_any(const struct channel *channel, enum channel_lane lane,
			 const struct buffer *records, bool takes_from_the_dead)
{
	size_t first = (unsigned)sched_getcpu();
	bool is_written = false;

	for (size_t i = 0; !is_written && i < channel->ring_count; i++) {
		struct perf_event_mmap_page *control =
			control_of(channel, lane, (first + i) % channel->ring_count);
		_Atomic uint64_t *holder = (void *)(control + 1);
		uint64_t seen = *holder;

		if ((seen && !(takes_from_the_dead && has_died(channel, seen))) ||
		    !atomic_compare_exchange_strong(holder, &seen, channel->writer))
			continue;
		is_written = append(control, ring_sizes[lane], records);
		atomic_store_explicit(holder, 0, memory_order_release);
	}
	return is_written;
}

/* A ring that is taken or full is passed over, so a writer stopped midway holds up nobody. */
bool channel_write(const struct channel *channel, enum channel_lane lane,
		   const struct buffer *records)
{
	return write_to_any(channel, lane, records, false) ||
	       (!channel->sends_no_signals && write_to_any(channel, lane, records, true));
}

bool channel_write_sideband(const struct channel *channel, struct tacho_record *record, void *room,
			    size_t size)
{
	/* With room enough, it never allocates. */
	struct buffer bytes = { .bytes = room, .capacity = size };
	struct perf_event_attr layout = { 0 };

	sideband_prepare(&layout, 0);
	record->time = clock_ns(CLOCK_MONOTONIC);
	encode_record(&bytes, record, &layout, 0);
	return channel_write(channel, CHANNEL_SIDEBAND, &bytes);
}

bool channel_write_name(const struct channel *channel, int pid, int tid, const char *name,
			bool is_new_program)
{
	struct tacho_record record = { .type = PERF_RECORD_COMM,
				       .misc = is_new_program ? PERF_RECORD_MISC_COMM_EXEC : 0,
				       .pid = (uint32_t)pid,
				       .tid = (uint32_t)tid,
				       .comm = { (uint32_t)pid, (uint32_t)tid, name } };
	uint64_t room[16];

	return channel_write_sideband(channel, &record, room, sizeof(room));
}

bool channel_write_exit(const struct channel *channel, int pid, int tid)
{
	struct tacho_record record = { .type = PERF_RECORD_EXIT,
				       .pid = (uint32_t)pid,
				       .tid = (uint32_t)tid,
				       .task = { (uint32_t)pid, (uint32_t)pid, (uint32_t)tid,
						 (uint32_t)pid } };
	uint64_t room[16];

	return channel_write_sideband(channel, &record, room, sizeof(room));
}

void channel_write_sample(const struct channel *channel, struct tacho_record *record, void *room,
			  size_t size)
{
	static const struct perf_event_attr layout = { .sample_type = CHANNEL_SAMPLE_FIELDS };
	struct buffer bytes = { .bytes = room, .capacity = size };

	/* After all that was announced for it. */
	record->time = clock_ns(CLOCK_MONOTONIC);
	encode_sample(&bytes, record, &layout, 0);
	if (channel_write(channel, CHANNEL_SAMPLES, &bytes))
		atomic_fetch_add_explicit(&channel->header->weight, record->sample.period,
					  memory_order_relaxed);
	else
		channel->header->lost++;
}

void channel_miss_thread(const struct channel *channel, const char *why)
{
	if (!channel->header->missed_threads++)
		snprintf(channel->header->why_missed, sizeof(channel->header->why_missed), "%s",
			 why);
}

void channel_set_paused(const struct channel *channel, bool is_paused)
{
	if (atomic_exchange(&channel->header->is_paused, is_paused) != is_paused)
		channel->header->pauses++;
}

struct tacho_error *channel_open_rings(const struct channel *channel, enum channel_lane lane,
				       struct ring_set *out)
{
	for (uint32_t i = 0; i < channel->ring_count; i++) {
		struct perf_event_mmap_page *control = control_of(channel, lane, i);
		struct shared_ring ring = { .ring = { .control = control,
						      .data = data_of(control),
						      .size = ring_sizes[lane] },
					    .fd = -1,
					    .where = { -1, (int)i } };

		if (!array_add(out, ring) || !(out->items[i].ring.joined = malloc(UINT16_MAX + 1)))
			return error_no_memory();
	}
	return NULL;
}

bool channel_has_samples(const struct channel *channel)
{
	return channel->header->weight || channel->header->lost;
}

void channel_describe_limits(const struct channel *channel, struct limit_list *out)
{
	const struct channel_header *header = channel->header;

	if (header->plan.lacks_kernel)
		limit_list_add(out, LIMIT_USER_MODE, "the agent sampled user mode only", 0, 0);
	if (header->missed_threads)
		limit_notice(out, NULL, "missing-threads", "some threads were not sampled: %.*s",
			     (int)sizeof(header->why_missed), header->why_missed);
}

void channel_explain_gaps(const struct channel *channel, uint64_t user_time, uint64_t system_time,
			  const struct notices *notices)
{
	const struct channel_header *header = channel->header;
	const struct agent_plan *plan = &header->plan;
	bool counts_kernel = plan->way == BY_CPU_TIMERS || !plan->attr.exclude_kernel;
	uint64_t used =
		(plan->attr.exclude_user ? 0 : user_time) + (counts_kernel ? system_time : 0);
	bool is_comparable = plan->timer_period && plan->way != BY_WALL_TIMERS && plan->cpu < 0 &&
			     !header->pauses && !header->lost &&
			     used > MAX(SECOND / 5, 20 * plan->timer_period);

	if (header->missed_threads)
		notice(notices, "%lu threads were not sampled: %.*s",
		       (uint64_t)header->missed_threads, (int)sizeof(header->why_missed),
		       header->why_missed);
	else if (is_comparable && header->weight < used * 3 / 4)
		notice(notices,
		       "samples were missed: they cover %.0f%% of the CPU time. The rest is of "
		       "threads "
		       "that the agent has not seen",
		       percent(header->weight, used));
}
