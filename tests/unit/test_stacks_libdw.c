/* Whole stacks of the running C++ compiler, against those that libdw finds. */
#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/scoped.h"
#include "support/binaries.h"
#include "support/check.h"
#include "support/tracee.h"

enum {
	STOPS = 600,
	MICROSECONDS_BETWEEN = 2500
};

struct tally {
	size_t stacks, frames, deepest, truncated;
};

static int no_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			 const char *file, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)user, (void)name, (void)base, (void)file, (void)link, (void)crc;
	*found = NULL;
	return -1;
}

static Dwfl *attach_libdw(int pid)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = dwfl_linux_proc_find_elf,
						  .find_debuginfo = no_debug_file };
	Dwfl *dwfl = dwfl_begin(&callbacks);

	assert_non_null(dwfl);
	assert_int_equal(dwfl_linux_proc_report(dwfl, pid), 0);
	assert_int_equal(dwfl_report_end(dwfl, NULL, NULL), 0);
	assert_int_equal(dwfl_linux_proc_attach(dwfl, pid, true), 0);
	return dwfl;
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
	struct backtrace *stack = context;
	Dwarf_Addr pc;
	bool is_exact;

	if (stack->depth == WALK_MOST_FRAMES || !dwfl_frame_pc(frame, &pc, &is_exact))
		return DWARF_CB_ABORT;
	stack->frames[stack->depth++] = pc - !is_exact;
	return DWARF_CB_OK;
}

static bool libdw_has_cfi(Dwfl *dwfl, uint64_t address)
{
	scoped_memory Dwarf_Frame *frame = NULL;
	Dwarf_Addr bias;
	Dwarf_CFI *cfi = dwfl_module_eh_cfi(dwfl_addrmodule(dwfl, address), &bias);

	return cfi && dwarf_cfi_addrframe(cfi, address - bias, &frame) == 0;
}

static void compare_stacks(struct tracee *tracee, Dwfl *dwfl, struct tally *tally)
{
	static struct backtrace ours, theirs;

	/* libdw loses its way in code without CFI, such as parts of libgmp and arm64's PLT. */
	if (!libdw_has_cfi(dwfl, tracee->registers.values[ARCH_NATIVE->pc]))
		return;
	theirs.depth = 0;
	theirs.is_whole = dwfl_getthread_frames(dwfl, tracee->pid, add_frame, &theirs) == 0;
	tracee_walk(tracee, &ours);
	/* libdw may give up in the loader's lazy binding, short of the program's start. */
	if (ours.is_whole && theirs.depth && theirs.depth < ours.depth &&
	    dwfl_addrmodule(dwfl, theirs.frames[theirs.depth - 1]) !=
		    dwfl_addrmodule(dwfl, ours.frames[ours.depth - 1]))
		ours.depth = theirs.depth;
	tracee_check_stack(tracee, &ours, &theirs);
	tally->stacks++;
	tally->frames += ours.depth;
	tally->deepest = MAX(tally->deepest, ours.depth);
	tally->truncated += !ours.is_whole;
}

static void sample_one_compile(const char *compiler, const char *source, struct tally *tally)
{
	struct tracee tracee;

	tracee_start(&tracee, (const char *[]){ compiler, "-fpreprocessed", "-quiet", "-O2", source,
						"-o", "/dev/null", NULL });
	tracee_run_to_entry(&tracee);
	Dwfl *dwfl = attach_libdw(tracee.pid);

	while (tally->stacks < STOPS && tracee_run_for(&tracee, MICROSECONDS_BETWEEN))
		compare_stacks(&tracee, dwfl, tally);
	dwfl_end(dwfl);
	tracee_end(&tracee);
}

TEST(stacks_of_the_compiler)
{
	scoped_buffer compiler = { 0 };
	struct tally tally = { 0 };
	char source[32], command[sizeof(SOURCE_DIR) + 128];

	toolchain_path(&compiler, "prog", "cc1plus");
	scoped_fd preprocessed = memfd_create("compile.ii", 0);

	snprintf(source, sizeof(source), "/proc/self/fd/%d", preprocessed);
	snprintf(command, sizeof(command), "g++ -O2 -E '%s/workloads/compile.cc' >%s", SOURCE_DIR,
		 source);
	assert_int_equal(system(command), 0);
	for (int runs = 0; runs < 20 && tally.stacks < STOPS; runs++)
		sample_one_compile(buffer_string(&compiler), source, &tally);
	print_message("%zu stacks, %zu frames, the deepest %zu, %zu truncated\n", tally.stacks,
		      tally.frames, tally.deepest, tally.truncated);
	assert_int_equal(tally.stacks, STOPS);
	assert_true(tally.frames > 10 * STOPS);
	assert_int_equal(tally.truncated, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stacks_of_the_compiler),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
