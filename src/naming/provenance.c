/* What a recording tells of where it was made. */
#include "naming/provenance.h"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "system/sysfile.h"

/* The list goes by path, so it cannot tell apart the files that were there in turn. */
static bool has_namesake(const struct recording_file *file, const struct identity *identity)
{
	size_t count = 0;

	array_each(object, &file->names.objects)
		count += same_string(identity_listed_path(&object->identity),
				     identity_listed_path(identity));
	return count > 1;
}

struct build_id provenance_build_id(const struct recording_file *file,
				    const struct identity *identity)
{
	if (identity->build_id.size || has_namesake(file, identity))
		return identity->build_id;
	array_each(binary, &file->description.binaries)
		if (same_string(binary->path, identity_listed_path(identity)))
			return binary->build_id;
	return identity->build_id;
}

uint64_t provenance_latest_moment(const struct recording_file *file, uint64_t time)
{
	const struct description *description = &file->description;
	uint64_t moment = clock_ns(CLOCK_REALTIME);
	struct utsname here;
	struct stat status;

	if (uname(&here) || !description->hostname ||
	    !same_string(description->hostname, here.nodename))
		return 0;
	/* perf makes up records without a time for what was mapped before it started. */
	time = time ?: description->first_sample_time;
	if (time && description->wall_time)
		return description->wall_time + (time - description->clock_time);
	if (!fstat(file->head.fd, &status) && S_ISREG(status.st_mode)) {
		/* A file's time lags by up to a tick. */
		uint64_t written = timespec_ns(status.st_mtim) + 10 * MILLISECOND;

		moment = minus(written, time ? minus(description->last_sample_time, time) : 0);
	}
	/* perf's clock counts from boot too, but drifts. An earlier boot only makes it late. */
	uint64_t drift = 2 * SECOND + time / 1000;

	return time ? MIN(moment, clock_convert(time + drift, CLOCK_MONOTONIC, CLOCK_REALTIME))
		    : moment;
}

uint64_t provenance_process_start(uint32_t pid)
{
	const int fields_after_name = 20;
	scoped_buffer storage = { 0 };
	const char *text = sysfile_text(&storage, "", "/proc/%u/stat", pid);
	const char *field = text ? strrchr(text, ')') : NULL;

	for (int i = 0; field && i < fields_after_name; i++)
		field = strchr(field + 1, ' ');
	return field ? clock_convert(strtoull(field, NULL, 10) *
					     (SECOND / (uint64_t)sysconf(_SC_CLK_TCK)),
				     CLOCK_BOOTTIME, CLOCK_REALTIME)
		     : 0;
}
