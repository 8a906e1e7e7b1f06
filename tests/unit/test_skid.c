/* Precise samples, whose address is some way before their registers, made up by single steps. */
#include <signal.h>
#include <sys/uio.h>

#include "support/binaries.h"
#include "support/check.h"
#include "support/tracee.h"
#include "unwind/sample.h"

enum {
	STEPS = 2500,
	LONGEST_SKID = 20
};

static struct tracee tracee;
static struct backtrace history[LONGEST_SKID + 1];

/* As the kernel gives it: only the callchain has the address that goes with the registers. */
static void walk_precise_sample(uint64_t precise_address, struct backtrace *out)
{
	static uint64_t words[512], entries[WALK_MOST_ENTRIES];
	const struct arch *arch = ARCH_NATIVE;
	const struct perf_event_attr attr = { .precise_ip = 2,
					      .sample_regs_user = arch->perf_register_mask };
	struct registers registers = tracee.registers;
	uint64_t callchain[] = { PERF_CONTEXT_USER, registers.values[arch->pc] };
	uint64_t values[REGISTER_COUNT], sp = registers.values[arch->sp];
	size_t size = MIN(tracee.stack_end - sp, sizeof(words)), count = 0;

	registers.values[arch->pc] = precise_address;
	for (uint64_t mask = attr.sample_regs_user; mask; mask &= mask - 1)
		values[count++] =
			registers.values[arch->dwarf_by_perf_number[__builtin_ctzll(mask)]];
	assert_int_equal(process_vm_readv(tracee.pid, &(struct iovec){ words, size }, 1,
					  &(struct iovec){ (void *)sp, size }, 1, 0),
			 size);
	struct tacho_record record = {
		.misc = PERF_RECORD_MISC_USER,
		.sample = { .ip = precise_address,
			    .callchain = callchain,
			    .callchain_length = COUNT_OF(callchain),
			    .user_registers = { .abi = PERF_SAMPLE_REGS_ABI_64, .values = values },
			    .user_stack = { .data = (void *)words, .size = size } }
	};
	struct code_map code = { .regions = tracee.regions.items, .count = tracee.regions.count };

	out->is_whole = walk_sample(&tracee.walker, &code, &record, &attr, false, entries,
				    &count) == WALK_WHOLE;
	out->depth = count - 1;
	memcpy(out->frames, entries + 1, out->depth * sizeof(*entries));
}

static bool has_same_functions(const struct backtrace *a, const struct backtrace *b)
{
	for (size_t i = 0; i < a->depth && a->depth == b->depth; i++)
		if (strcmp(tracee_function_at(&tracee, a->frames[i]),
			   tracee_function_at(&tracee, b->frames[i])) != 0)
			return false;
	return a->depth == b->depth;
}

TEST(stack_is_whole_and_mostly_that_of_the_precise_address)
{
	static struct backtrace walked;
	struct buffer path = { 0 };
	size_t samples = 0, precise = 0;

	path_beside_test(&path, "unit/programs/tour-static");
	tracee_start(&tracee, (const char *[]){ buffer_string(&path), NULL });
	for (size_t step = 0; step < STEPS; step++) {
		tracee_walk(&tracee, &history[step % COUNT_OF(history)]);
		for (size_t skid = 1; skid <= MIN(step, LONGEST_SKID); skid += LONGEST_SKID - 1) {
			const struct backtrace *then = &history[(step - skid) % COUNT_OF(history)];

			walk_precise_sample(then->frames[0], &walked);
			assert_true(walked.is_whole);
			bool is_precise = walked.frames[0] == then->frames[0];

			assert_true(has_same_functions(
				&walked, is_precise ? then : &history[step % COUNT_OF(history)]));
			samples++;
			precise += is_precise;
		}
		assert_int_equal(tracee_step(&tracee, 0), SIGTRAP);
	}
	print_message("%zu of %zu have the precise leaf\n", precise, samples);
	assert_true(precise > samples * 9 / 10);
	tracee_end(&tracee);
	buffer_deinit(&path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stack_is_whole_and_mostly_that_of_the_precise_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
