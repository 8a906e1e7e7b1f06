/*
 * The walker at every instruction of a program, against a shadow stack that is kept from the calls
 * and returns that were executed.
 */
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "support/binaries.h"
#include "support/check.h"
#include "support/tracee.h"

enum action {
	OTHER,
	CALLS,
	RETURNS,
	ENTERS_KERNEL
};

#if defined(__x86_64__)
/* addr32, bnd, rep, notrack, gs or REX. */
static bool is_prefix(const struct arch *arch, uint8_t byte)
{
	return byte == 0x67 || byte == 0xf2 || byte == 0xf3 || byte == 0x3e || byte == 0x65 ||
	       (byte >> 4 == 4 && arch->word_size == 8);
}

static enum action classify(const struct arch *arch, uint64_t code)
{
	while (is_prefix(arch, (uint8_t)code))
		code >>= 8;
	/* A call of the next instruction only gives 32-bit code its address. */
	if (((uint8_t)code == 0xe8 && (uint32_t)(code >> 8)) || (code & 0x38ff) == 0x10ff)
		return CALLS;
	/* The 32-bit loader jumps to a function that it has bound with ret $12. */
	if ((uint8_t)code == 0xc3 || ((uint8_t)code == 0xc2 && (uint16_t)code != 0x0cc2))
		return RETURNS;
	/* syscall, sysenter, int $0x80 */
	return (uint16_t)code == 0x050f || (uint16_t)code == 0x340f || (uint16_t)code == 0x80cd
		       ? ENTERS_KERNEL
		       : OTHER;
}

/* At the first instruction of a function. */
static uint64_t return_address(const struct tracee *tracee)
{
	const struct arch *arch = tracee->walker.arch;

	return tracee_peek(tracee, tracee->registers.values[arch->sp]) & arch->address_mask();
}
#else
static enum action classify(const struct arch *arch, uint64_t code)
{
	(void)arch;
	if ((code & 0xfc000000) == 0x94000000 || (code & 0xfffffc1f) == 0xd63f0000)
		return CALLS;
	if ((code & 0xfffff000) == 0xd65f0000)
		return RETURNS;
	return (uint32_t)code == 0xd4000001 ? ENTERS_KERNEL : OTHER;
}

static uint64_t return_address(const struct tracee *tracee)
{
	return tracee->registers.values[ARCH_NATIVE->link];
}
#endif

struct shadow_frame {
	uint64_t resumes_at;
	enum {
		IN_CALL,
		TRAMPOLINE,
		INTERRUPTED
	} kind;
};

struct run {
	struct tracee tracee;
	struct shadow_frame shadow[64];
	size_t depth;
	size_t steps, truncated, signals, steps_in_vdso;
};

static uint64_t pc_of(const struct run *run)
{
	return run->tracee.registers.values[run->tracee.walker.arch->pc];
}

static void push(struct run *run, struct shadow_frame frame)
{
	assert_true(run->depth < COUNT_OF(run->shadow));
	run->shadow[run->depth++] = frame;
}

static void pop(struct run *run)
{
	assert_true(run->depth > 0);
	assert_int_equal(run->shadow[--run->depth].resumes_at, pc_of(run));
}

/* A static glibc for arm64 reaches main() through a jump that is described as part of _start.
 * In 32-bit code, _start calls a part of itself. */
static bool is_on_way_to_main(const struct run *run)
{
	return run->tracee.walker.arch != &arch_x86_64 && run->depth &&
	       same_string(tracee_function_at(&run->tracee, pc_of(run)), "_start");
}

static bool is_at_entry(const struct run *run)
{
	const struct code_map code = { .regions = run->tracee.regions.items,
				       .count = run->tracee.regions.count };
	const struct code_region *region = code_map_find(&code, pc_of(run));
	uint64_t address;

	return elf_address_of(region->code->elf, region_file_offset(region, pc_of(run)),
			      &address) &&
	       address == region->code->elf->entry &&
	       !same_string(binary_of(region->code)->path, VDSO_PATH);
}

static void compare_with_shadow(struct run *run)
{
	static struct backtrace walked, expected = { .is_whole = true };

	/* musl's loader jumps to the program from within its calls. */
	if (is_at_entry(run))
		run->depth = 0;
	if (is_on_way_to_main(run))
		return;
	expected.frames[0] = pc_of(run);
	expected.depth = 1;
	for (size_t i = run->depth; i--;)
		expected.frames[expected.depth++] =
			run->shadow[i].resumes_at - (run->shadow[i].kind == IN_CALL);
	tracee_walk(&run->tracee, &walked);
	tracee_check_stack(&run->tracee, &walked, &expected);
	assert_true(++run->steps < 2000000);
	if (!walked.is_whole && ++run->truncated <= 20)
		tracee_print_stack(&run->tracee, "walked", &walked);
	run->steps_in_vdso +=
		same_string(tracee_binary_at(&run->tracee, pc_of(run))->path, VDSO_PATH);
}

static void enter_handler(struct run *run, int signal_number)
{
	push(run, (struct shadow_frame){ pc_of(run), INTERRUPTED });
	assert_int_equal(tracee_step(&run->tracee, signal_number), SIGTRAP);
	push(run, (struct shadow_frame){ return_address(&run->tracee), TRAMPOLINE });
	run->signals++;
}

/* False once the program has exited. */
static bool advance(struct run *run)
{
	uint64_t pc = pc_of(run);
	enum action action = classify(run->tracee.walker.arch, tracee_peek(&run->tracee, pc));
	int stop = tracee_step(&run->tracee, 0);

	if (!stop)
		return false;
	/* After a system call, arm64 can report a step that it has not made. */
	if (stop == SIGTRAP && pc_of(run) == pc)
		return true;
	/* A signal stops the program before the instruction. */
	if (stop != SIGTRAP) {
		if (stop != SIGCHLD)
			enter_handler(run, stop);
	} else if (action == CALLS) {
		push(run, (struct shadow_frame){ return_address(&run->tracee), IN_CALL });
	} else if (action == RETURNS) {
		pop(run);
	} else if (action == ENTERS_KERNEL) {
		tracee_read_mappings(&run->tracee);
		if (run->depth && run->shadow[run->depth - 1].kind == INTERRUPTED)
			pop(run);
	}
	return true;
}

/* A step is much quicker if no other CPU has to be woken. The child inherits this. */
static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

enum start {
	FROM_LOADER,
	FROM_ENTRY
};

static void step_through(const char *variant, enum start start)
{
	static struct buffer path;
	static struct run run;

	path.size = 0;
	path_beside_test(&path, "unit/programs/tour-");
	buffer_text(&path, variant);
	if (access(buffer_string(&path), X_OK))
		skip_because("the toolchain cannot link tour-%s", variant);
	stay_on_this_cpu();
	run = (struct run){ 0 };
	tracee_start(&run.tracee, (const char *[]){ buffer_string(&path), NULL });
	if (start == FROM_ENTRY)
		tracee_run_to_entry(&run.tracee);
	do
		compare_with_shadow(&run);
	while (advance(&run));
	tracee_end(&run.tracee);
	print_message("%zu instructions, %zu truncated\n", run.steps, run.truncated);
	assert_true(run.steps > 3000);
	assert_true(run.steps_in_vdso > 0);
	assert_int_equal(run.signals, 2);
	/* That loader gives up its stack one instruction before it jumps. */
	assert_int_equal(run.truncated, same_string(variant, "musl-stripped"));
}

TEST(through_the_dynamic_loader)
{
	step_through("bfd", FROM_LOADER);
}

TEST(linked_by_lld)
{
	step_through("lld", FROM_ENTRY);
}

TEST(linked_by_mold)
{
	step_through("mold", FROM_ENTRY);
}

TEST(linked_statically)
{
	step_through("static", FROM_ENTRY);
}

TEST(with_only_debug_frame)
{
	step_through("debug-frame", FROM_ENTRY);
}

TEST(with_only_frame_pointers)
{
	step_through("frame-pointers", FROM_ENTRY);
}

TEST(without_eh_frame_hdr)
{
	step_through("no-header", FROM_ENTRY);
}

TEST(without_tables)
{
	step_through("bare", FROM_ENTRY);
}

TEST(optimized_for_size_without_tables)
{
	step_through("bare-small", FROM_ENTRY);
}

#if defined(__x86_64__)
TEST(with_static_musl)
{
	step_through("musl-static", FROM_LOADER);
}

TEST(through_the_loader_of_musl)
{
	step_through("musl-stripped", FROM_LOADER);
}

TEST(of_32_bits)
{
	step_through("32", FROM_LOADER);
}

TEST(of_32_bits_static_without_tables)
{
	step_through("32-bare", FROM_LOADER);
}
#else
TEST(with_signed_returns)
{
	step_through("signed", FROM_ENTRY);
}

TEST(with_signed_returns_and_only_frame_pointers)
{
	step_through("signed-frame-pointers", FROM_ENTRY);
}
#endif

/* An argument picks tests by a pattern. */
int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(through_the_dynamic_loader),
		cmocka_unit_test(linked_by_lld),
		cmocka_unit_test(linked_by_mold),
		cmocka_unit_test(linked_statically),
		cmocka_unit_test(with_only_debug_frame),
		cmocka_unit_test(with_only_frame_pointers),
		cmocka_unit_test(without_eh_frame_hdr),
		cmocka_unit_test(without_tables),
		cmocka_unit_test(optimized_for_size_without_tables),
#if defined(__x86_64__)
		cmocka_unit_test(with_static_musl),
		cmocka_unit_test(through_the_loader_of_musl),
		cmocka_unit_test(of_32_bits),
		cmocka_unit_test(of_32_bits_static_without_tables),
#else
		cmocka_unit_test(with_signed_returns),
		cmocka_unit_test(with_signed_returns_and_only_frame_pointers),
#endif
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
