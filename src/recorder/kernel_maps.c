/* The records that tell a reader where the kernel and its modules lie. */
#include "recorder/kernel_maps.h"

#include <stdio.h>

#include "process/table.h"
#include "recording/encode.h"
#include "system/sysfile.h"

static void add_map(const struct description *description, struct tacho_mmap mmap,
		    struct buffer *records)
{
	struct tacho_record record = { .type = PERF_RECORD_MMAP,
				       .misc = PERF_RECORD_MISC_KERNEL,
				       .mmap = mmap };

	record.mmap.pid = KERNEL_PID;
	encode_record(records, &record, &description->events.items[0].attr, 0);
}

/* A line is "NAME SIZE USERS DEPENDENTS STATE ADDRESS". Gives the address, or 0. */
static uint64_t add_module(const struct description *description, char *line,
			   struct buffer *records)
{
	const char *name = strsep(&line, " "), *address = line ? strstr(line, " 0x") : NULL;
	char path[80];

	snprintf(path, sizeof(path), "[%s]", name);
	struct tacho_mmap mmap = { .start = address ? strtoull(address, NULL, 16) : 0,
				   .path = path };

	if (mmap.start) {
		mmap.size = strtoull(line, NULL, 10);
		add_map(description, mmap, records);
	}
	return mmap.start;
}

struct tacho_error *kernel_maps_add(struct kernel_symbols *kernel, struct description *description,
				    struct buffer *records)
{
	uint64_t start = kernel_text_start(kernel);
	/* The true end is near the end of kallsyms, and not worth the wait. */
	struct tacho_mmap mmap = { .start = start,
				   .size = MIN(1024 * MIB, ~start),
				   .file_offset = start };
	struct described_binary binary = { KERNEL_PATH, kernel_build_id(kernel->root), true };
	scoped_buffer list = { 0 };
	scoped_buffer modules = { 0 };
	char path[64];

	if (!start)
		return NULL;
	for (char *rest = (char *)sysfile_text(&list, kernel->root, "/proc/modules"); rest;) {
		uint64_t module = add_module(description, strsep(&rest, "\n"), &modules);

		if (module > start)
			mmap.size = MIN(mmap.size, module - start);
	}
	snprintf(path, sizeof(path), KERNEL_PATH "%s", kernel->start_symbol);
	mmap.path = path;
	add_map(description, mmap, records);
	buffer_add(records, modules.bytes, modules.size);
	if (binary.build_id.size && !array_add(&description->binaries, binary))
		return error_no_memory();
	return buffer_error(&modules);
}
