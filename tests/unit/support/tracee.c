/* A child under ptrace. */
#include "tracee.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <sysexits.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "check.h"
#include "system/maps.h"

#if defined(__x86_64__)
enum {
	BREAKPOINT = 0xcc
};

static struct registers by_dwarf_number(const struct user_regs_struct *r)
{
	return (struct registers){ { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp,
				     r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
				     r->rip },
				   BIT(17) - 1 };
}

static void set_pc(struct user_regs_struct *r, uint64_t pc)
{
	r->rip = pc;
}
#else
#define BREAKPOINT 0xd4200000

static struct registers by_dwarf_number(const struct user_regs_struct *r)
{
	struct registers registers = { .known = BIT(REGISTER_COUNT) - 1 };

	memcpy(registers.values, r, sizeof(registers.values));
	return registers;
}

static void set_pc(struct user_regs_struct *r, uint64_t pc)
{
	r->pc = pc;
}
#endif

static void transfer_registers(struct tracee *tracee, int request, struct user_regs_struct *raw)
{
	struct iovec vector = { raw, sizeof(*raw) };

	assert_return_code(ptrace(request, tracee->pid, (void *)NT_PRSTATUS, &vector), errno);
	tracee->registers = by_dwarf_number(raw);
	if (vector.iov_len == sizeof(*raw))
		return;
	/* A 32-bit process: ebx, ecx, edx, esi, edi, ebp, eax, and later eip and esp. */
	uint32_t r[17];

	memcpy(r, raw, sizeof(r));
	tracee->registers =
		(struct registers){ { r[6], r[1], r[2], r[0], r[15], r[5], r[3], r[4], r[12] },
				    BIT(9) - 1 };
	if (tracee->walker.arch->narrow)
		tracee->walker = walker_narrowed(&tracee->walker);
}

static int wait_for_stop(struct tracee *tracee)
{
	struct user_regs_struct raw;
	int status;

	assert_int_equal(waitpid(tracee->pid, &status, 0), tracee->pid);
	if (!WIFSTOPPED(status)) {
		tracee->pid = 0;
		if (WIFEXITED(status) && WEXITSTATUS(status) == EX_NOPERM)
			skip_because("ptrace is forbidden here");
		assert_int_equal(status, 0);
		return 0;
	}
	transfer_registers(tracee, PTRACE_GETREGSET, &raw);
	return WSTOPSIG(status);
}

static void resume(struct tracee *tracee, int request, long signal_to_deliver)
{
	assert_return_code(ptrace(request, tracee->pid, NULL, (void *)signal_to_deliver), errno);
}

void tracee_start(struct tracee *tracee, const char *const argv[])
{
	*tracee = (struct tracee){ .pid = fork(), .binaries.clock = CLOCK_MONOTONIC };
	assert_return_code(tracee->pid, errno);
	if (!tracee->pid) {
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			_exit(EX_NOPERM);
		execve(argv[0], (char *const *)argv, (char *[]){ NULL });
		_exit(127);
	}
	assert_ok(walker_init(&tracee->walker, ARCH_NATIVE));
	assert_int_equal(wait_for_stop(tracee), SIGTRAP);
	assert_return_code(ptrace(PTRACE_SETOPTIONS, tracee->pid, NULL, (void *)PTRACE_O_EXITKILL),
			   errno);
	tracee_read_mappings(tracee);
}

void tracee_end(struct tracee *tracee)
{
	if (tracee->pid) {
		kill(tracee->pid, SIGKILL);
		waitpid(tracee->pid, NULL, 0);
	}
	binary_store_deinit(&tracee->binaries);
	free(tracee->regions.items);
	walker_deinit(&tracee->walker);
}

static uint64_t entry_point(const struct tracee *tracee)
{
	scoped_buffer vector = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/auxv", tracee->pid);
	assert_true(file_read_all(path, &vector));
	const Elf64_auxv_t *item = (const void *)vector.bytes;

	while (item->a_type != AT_ENTRY)
		item++;
	return item->a_un.a_val;
}

static void poke(const struct tracee *tracee, uint64_t address, uint64_t word)
{
	assert_return_code(ptrace(PTRACE_POKETEXT, tracee->pid, (void *)address, (void *)word),
			   errno);
}

void tracee_run_to_entry(struct tracee *tracee)
{
	uint64_t entry = entry_point(tracee), original = tracee_peek(tracee, entry);
	struct user_regs_struct raw;

	poke(tracee, entry, BREAKPOINT);
	resume(tracee, PTRACE_CONT, 0);
	assert_int_equal(wait_for_stop(tracee), SIGTRAP);
	poke(tracee, entry, original);
	transfer_registers(tracee, PTRACE_GETREGSET, &raw);
	set_pc(&raw, entry);
	transfer_registers(tracee, PTRACE_SETREGSET, &raw);
	tracee_read_mappings(tracee);
}

#if defined(__aarch64__)
/* A step makes every exclusive store fail, so its loop would never end. Does one by hand. */
static bool emulate_exclusive_store(struct tracee *tracee)
{
	uint32_t code = (uint32_t)tracee_peek(tracee, tracee->registers.values[ARCH_NATIVE->pc]);
	unsigned source = code & 31, base = code >> 5 & 31, status = code >> 16 & 31;
	struct user_regs_struct raw;

	if ((code & 0x3fe07c00) != 0x08007c00)
		return false;
	transfer_registers(tracee, PTRACE_GETREGSET, &raw);
	uint64_t address = tracee->registers.values[base], word = tracee_peek(tracee, address);

	memcpy(&word, &(uint64_t){ source == 31 ? 0 : raw.regs[source] }, BIT(code >> 30));
	poke(tracee, address, word);
	raw.regs[status] = 0;
	raw.pc += sizeof(code);
	transfer_registers(tracee, PTRACE_SETREGSET, &raw);
	return true;
}
#endif

int tracee_step(struct tracee *tracee, int signal_to_deliver)
{
#if defined(__aarch64__)
	if (!signal_to_deliver && emulate_exclusive_store(tracee))
		return SIGTRAP;
#endif
	resume(tracee, PTRACE_SINGLESTEP, signal_to_deliver);
	return wait_for_stop(tracee);
}

int tracee_run_for(struct tracee *tracee, unsigned microseconds)
{
	resume(tracee, PTRACE_CONT, 0);
	usleep(microseconds);
	kill(tracee->pid, SIGSTOP);
	return wait_for_stop(tracee);
}

static void add_region(struct tracee *tracee, const struct maps_entry *entry)
{
	struct tacho_record record = { .type = PERF_RECORD_MMAP2,
				       .time = clock_ns(tracee->binaries.clock),
				       .mmap = { .pid = (uint32_t)tracee->pid,
						 .start = entry->start,
						 .size = entry->end - entry->start,
						 .file_offset = entry->file_offset,
						 .major = entry->major,
						 .minor = entry->minor,
						 .inode = entry->inode,
						 .path = entry->path } };
	struct binary *binary;

	assert_ok(binary_store_open(&tracee->binaries, &record, &binary));
	struct code_region region = { entry->start, entry->end, entry->file_offset, &binary->code };

	assert_true(array_add(&tracee->regions, region));
}

void tracee_read_mappings(struct tracee *tracee)
{
	scoped(maps_deinit) struct maps maps = { 0 };

	assert_true(maps_read("", tracee->pid, &maps));
	tracee->regions.count = 0;
	array_each(entry, &maps.entries) {
		if (same_string(entry->path, "[stack]"))
			tracee->stack_end = entry->end;
		else if (entry->executable)
			add_region(tracee, entry);
	}
}

uint64_t tracee_peek(const struct tracee *tracee, uint64_t address)
{
	errno = 0;
	long word = ptrace(PTRACE_PEEKDATA, tracee->pid, (void *)address, NULL);

	assert_int_equal(errno, 0);
	return (uint64_t)word;
}

static struct code_map code_of(const struct tracee *tracee)
{
	return (struct code_map){ .regions = tracee->regions.items,
				  .count = tracee->regions.count };
}

void tracee_walk(struct tracee *tracee, struct backtrace *out)
{
	static uint8_t copy[4 * MIB];
	uint64_t sp = tracee->registers.values[tracee->walker.arch->sp], entries[WALK_MOST_ENTRIES];
	size_t size = MIN(tracee->stack_end - sp, sizeof(copy)), count;
	struct iovec local = { copy, size }, remote = { (void *)sp, size };
	/* The stack pointer may be on a page that has not been touched yet. */
	ssize_t copied = process_vm_readv(tracee->pid, &local, 1, &remote, 1, 0);

	if (copied < 0) {
		tracee_peek(tracee, sp);
		copied = process_vm_readv(tracee->pid, &local, 1, &remote, 1, 0);
	}
	assert_int_equal(copied, size);
	struct code_map code = code_of(tracee);
	struct walk_input input = { &code, &tracee->registers, { sp, copy, size }, tracee->pid };

	out->is_whole = walker_walk(&tracee->walker, &input, entries, &count) == WALK_WHOLE;
	assert_int_equal(callchain_is_truncated(entries, count), !out->is_whole);
	struct callchain_cursor cursor = callchain_begin(entries, count - !out->is_whole, 0);

	out->depth = 0;
	for (struct callchain_frame frame; callchain_next(&cursor, &frame);)
		out->frames[out->depth++] = frame.address;
}

struct binary *tracee_binary_at(const struct tracee *tracee, uint64_t address)
{
	struct code_map code = code_of(tracee);
	const struct code_region *region = code_map_find(&code, address);

	return region ? binary_of(region->code) : NULL;
}

static uint64_t file_offset_at(const struct tracee *tracee, uint64_t address)
{
	struct code_map code = code_of(tracee);

	return region_file_offset(code_map_find(&code, address), address);
}

const char *tracee_function_at(const struct tracee *tracee, uint64_t address)
{
	struct binary *binary = tracee_binary_at(tracee, address);
	struct extent extent = { .name = "" };

	if (binary)
		assert_ok(binary_find_extent(binary, file_offset_at(tracee, address), &extent));
	return extent.name;
}

void tracee_print_stack(const struct tracee *tracee, const char *title,
			const struct backtrace *stack)
{
	print_error("%s%s:\n", title, stack->is_whole ? "" : " (truncated)");
	for (size_t i = 0; i < stack->depth; i++) {
		uint64_t address = stack->frames[i];
		const struct binary *binary = tracee_binary_at(tracee, address);

		print_error("  %s+%#lx %s\n", binary ? file_base_name(binary->path) : "",
			    binary ? file_offset_at(tracee, address) : address,
			    tracee_function_at(tracee, address));
	}
}

void tracee_check_stack(const struct tracee *tracee, const struct backtrace *walked,
			const struct backtrace *expected)
{
	if (walked->depth && walked->depth <= expected->depth &&
	    (walked->depth == expected->depth || !walked->is_whole) &&
	    memcmp(walked->frames, expected->frames, walked->depth * sizeof(uint64_t)) == 0)
		return;
	tracee_print_stack(tracee, "walked", walked);
	tracee_print_stack(tracee, "expected", expected);
	fail();
}
