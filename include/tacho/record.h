/*
 * The records that the kernel writes, decoded. The names of types, flags and fields are those of
 * perf_event_open(2).
 *
 * The library owns every record, and its pointers lead into the ring or file that it came from:
 * all are valid until the next record is fetched. Fields are only ever appended, so never allocate
 * or copy these structs.
 */
#ifndef TACHO_RECORD_H
#define TACHO_RECORD_H

#include <linux/perf_event.h>
#include <stdint.h>

struct tacho_bytes {
	const void *data;
	uint64_t size;
};

struct tacho_registers {
	uint64_t abi;		/* PERF_SAMPLE_REGS_ABI_NONE if there are no values */
	const uint64_t *values; /* one for each bit of the attr's mask, ascending */
};

/* A field that the event does not sample is zero. */
struct tacho_sample {
	uint64_t ip, address;
	uint64_t period;	   /* always set */
	struct tacho_bytes read;   /* laid out as read(2) gives it */
	const uint64_t *callchain; /* innermost first, with PERF_CONTEXT_* markers */
	uint64_t callchain_length;
	struct tacho_bytes raw;
	const struct perf_branch_entry *branches;
	uint64_t branch_count;
	struct tacho_registers user_registers, interrupt_registers;
	struct tacho_bytes user_stack; /* the valid part only */
	uint64_t weight, data_source, transaction, physical_address, cgroup;
	uint64_t data_page_size, code_page_size;
};

/* MMAP and MMAP2. */
struct tacho_mmap {
	uint32_t pid, tid;
	uint64_t start, size, file_offset;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	struct tacho_bytes build_id; /* given in place of the four above */
	uint32_t protection, flags;
	const char *path;
};

struct tacho_comm {
	uint32_t pid, tid;
	const char *name; /* misc has PERF_RECORD_MISC_COMM_EXEC if an exec set it */
};

/* FORK and EXIT. */
struct tacho_task {
	uint32_t pid, parent_pid, tid, parent_tid;
};

/* LOST and LOST_SAMPLES. */
struct tacho_lost {
	uint64_t count;
};

struct tacho_namespaces {
	uint32_t pid, tid;
	uint64_t count;
	const struct perf_ns_link_info *links; /* by NET_NS_INDEX and the like */
};

struct tacho_cgroup {
	uint64_t id;
	const char *path;
};

struct tacho_ksymbol {
	uint64_t address;
	uint32_t size;
	uint16_t type, flags;
	const char *name;
};

struct tacho_bpf {
	uint16_t type, flags;
	uint32_t id;
	uint8_t tag[8];
};

/* SWITCH_CPU_WIDE: the thread that is switched to, or from. SWITCH has nothing but its misc. */
struct tacho_switch {
	uint32_t other_pid, other_tid;
};

struct tacho_record {
	uint32_t type;
	uint16_t misc, size;
	const struct perf_event_header *header; /* the undecoded record */
	/* Where and when it was written, as far as the event's sample_type asks. */
	uint32_t pid, tid;
	uint32_t cpu; /* UINT32_MAX if not sampled */
	uint64_t time, id, stream_id;
	/* By type. Types that have no member here are given by their header alone. */
	union {
		struct tacho_sample sample;
		struct tacho_mmap mmap;
		struct tacho_comm comm;
		struct tacho_task task;
		struct tacho_lost lost;
		struct tacho_namespaces namespaces;
		struct tacho_cgroup cgroup;
		struct tacho_ksymbol ksymbol;
		struct tacho_bpf bpf;
		struct tacho_switch context_switch;
	};
};

#endif
