/*
 * Samples every page fault of a child of its own, and prints the records in the pipe form. With an
 * argument, the kernel defers the user frames. Exits with 77 if it cannot.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	TOUCHES = 9,
	RING_SIZE = 128 * 1024,
	STRIDE = 64 * 1024
};

static __attribute__((noinline)) void touch(volatile char *memory)
{
	for (size_t i = 0; i < TOUCHES; i++)
		memory[i * STRIDE] = 1;
}

static __attribute__((noinline)) int work(void)
{
	char *memory = mmap(NULL, (size_t)TOUCHES * STRIDE, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	touch(memory);
	return memory[0] - 1;
}

/* Older headers lack the names of defer_callchain and defer_output. */
static void ask_to_defer(struct perf_event_attr *attr)
{
	char *at = (char *)&attr->read_format + sizeof(attr->read_format);
	uint64_t flags;

	memcpy(&flags, at, sizeof(flags));
	flags |= 3ULL << 38;
	memcpy(at, &flags, sizeof(flags));
}

int main(int count, char **words)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_PAGE_FAULTS,
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						       PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
					.disabled = 1,
					.enable_on_exec = 1,
					.exclude_kernel = 1,
					.mmap = 1,
					.mmap2 = 1,
					.build_id = 1,
					.comm = 1,
					.comm_exec = 1,
					.task = 1,
					.sample_id_all = 1 };
	int gate[2];

	if (!strcmp(words[0], "child"))
		return work();
	if (count > 1)
		ask_to_defer(&attr);
	if (pipe(gate))
		return 1;
	pid_t child = fork();

	if (!child) {
		close(gate[1]);
		return read(gate[0], &count, 1) != 1 || execl(words[0], "child", NULL);
	}
	int fd = (int)syscall(SYS_perf_event_open, &attr, child, -1, -1, 0);

	if (fd < 0)
		return errno == EINVAL ? 77 : 1;
	struct perf_event_mmap_page *ring = mmap(NULL, (size_t)getpagesize() + RING_SIZE,
						 PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct perf_event_header header = { .type = 64, .size = sizeof(header) + sizeof(attr) };

	if (ring == MAP_FAILED || write(gate[1], "", 1) != 1 || wait(NULL) != child)
		return 1;
	fwrite("PERFILE2\x10\0\0\0\0\0\0", 16, 1, stdout);
	fwrite(&header, sizeof(header), 1, stdout);
	fwrite(&attr, sizeof(attr), 1, stdout);
	fwrite((char *)ring + ring->data_offset, ring->data_head, 1, stdout);
	return 0;
}
