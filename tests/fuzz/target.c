/* What all targets have in common. */
#include "target.h"

#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"
#include "scratch.h"

static const struct {
	const char *name;
	fuzz_target *target;
} targets[] = {
	{ "broker", fuzz_broker }, { "cfi", fuzz_cfi },
	{ "elf", fuzz_elf },	   { "events", fuzz_events },
	{ "jit", fuzz_jit },	   { "metric", fuzz_metric },
	{ "names", fuzz_names },   { "recording", fuzz_recording },
	{ "text", fuzz_text },	   { "demangle", fuzz_demangle },
};

fuzz_target *target_prepare(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		if (same_string(targets[i].name, name)) {
			scratch_create();
			return targets[i].target;
		}
	}
	fprintf(stderr, "there is no target '%s'\n", name);
	exit(2);
}

static int lowest_free_descriptor(void)
{
	int fd = dup(STDERR_FILENO);

	close(fd);
	return fd;
}

void target_run(fuzz_target *target, const void *bytes, size_t size)
{
	int before = lowest_free_descriptor();

	scratch_confine(true);
	target(cursor_over(bytes, size));
	scratch_confine(false);
	require(lowest_free_descriptor() == before);
}

bool succeeds(struct tacho_error *error)
{
	bool is_success = !error;

	require(error != error_no_memory());
	require(is_success || *tacho_error_message(error));
	tacho_error_free(error);
	return is_success;
}

char *text_of(struct cursor input)
{
	char *text = strndup(input.left ? (const char *)input.at : "", input.left);

	require(text);
	return text;
}
