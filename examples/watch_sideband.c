/*
 * Runs a shell command, and prints the processes that it starts and the code that they map.
 *
 *   cc watch_sideband.c $(pkg-config --cflags --libs tacho) && ./a.out ['COMMAND']
 */
#include <stdio.h>
#include <stdlib.h>
#include <tacho/tacho.h>

static void check(struct tacho_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", tacho_error_message(error));
	if (tacho_error_remedy(error))
		fprintf(stderr, "%s\n", tacho_error_remedy(error));
	exit(1);
}

/* Names come from the programs being watched, so they must not reach the terminal raw. */
static void print_named(const char *kind, uint32_t pid, const char *name)
{
	printf("%s %u ", kind, pid);
	for (; *name; name++)
		putchar(*name >= ' ' && *name <= '~' ? *name : '?');
	putchar('\n');
}

/* Runs on the library's thread. */
static void on_record(void *context, const struct tacho_record *record)
{
	++*(size_t *)context;
	if (record->type == PERF_RECORD_FORK)
		printf("fork %u from %u\n", record->task.pid, record->task.parent_pid);
	else if (record->type == PERF_RECORD_EXIT)
		printf("exit %u\n", record->task.pid);
	else if (record->type == PERF_RECORD_COMM)
		print_named("comm", record->comm.pid, record->comm.name);
	else if (record->type == PERF_RECORD_MMAP2)
		print_named("mmap", record->mmap.pid, record->mmap.path);
}

int main(int argc, char **argv)
{
	size_t records = 0;
	struct tacho_target children = { .size = sizeof(children), .flags = TACHO_TARGET_INHERIT };
	struct tacho_watch watch = {
		.size = sizeof(watch),
		.kinds = TACHO_WATCH_MMAP | TACHO_WATCH_COMM | TACHO_WATCH_TASKS,
		.target = &children,
		.callback = on_record,
		.context = &records,
	};
	struct tacho_sideband *sideband;

	check(tacho_sideband_new(&sideband));
	check(tacho_sideband_add(sideband, &watch));
	check(tacho_sideband_start(sideband));
	int status = system(argc > 1 ? argv[1] : "sleep 0");

	check(tacho_sideband_stop(sideband));
	printf("%zu records\n", records);
	tacho_sideband_free(sideband);
	return status != 0;
}
