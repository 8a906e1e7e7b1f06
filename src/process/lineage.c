/* Where a running process came from. */
#include "process/lineage.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "system/sysfile.h"

/* Of /proc/PID/stat, numbered as in proc(5). */
enum {
	FIELD_PARENT = 4,
	FIELD_FLAGS = 9,
	FIELD_STARTED = 22,
	FIELD_STACK = 28
};

enum {
	FLAG_FORKED_WITHOUT_EXEC = 0x40
};

struct lineage lineage_read(uint32_t pid)
{
	scoped_buffer text = { 0 };
	const char *at = strrchr(sysfile_text(&text, "", "/proc/%u/stat", pid) ?: "", ')');
	uint64_t fields[FIELD_STACK + 1] = { 0 };

	for (size_t field = 3; at && field <= FIELD_STACK && (at = strchr(at + 1, ' ')); field++)
		fields[field] = strtoull(at, NULL, 10);
	return (struct lineage){
		.started = fields[FIELD_STARTED] * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK)),
		.parent = (uint32_t)fields[FIELD_PARENT],
		.is_forked = fields[FIELD_FLAGS] & FLAG_FORKED_WITHOUT_EXEC,
		.stack = fields[FIELD_STACK],
	};
}

uint32_t lineage_forked_from(uint32_t pid)
{
	struct lineage child = lineage_read(pid);

	/* An orphan's new parent, and a parent's new program, have a stack elsewhere. */
	return child.is_forked && child.stack && lineage_read(child.parent).stack == child.stack
		       ? child.parent
		       : 0;
}
