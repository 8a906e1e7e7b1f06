/* Unwinds the registers and the stack that a sample carries. */
#include "unwind/sample.h"

#include <sys/uio.h>

#include "unwind/callchain.h"
#include "unwind/skid.h"

/*
 * The kernel's copy ends at the first page that was never touched, as in a large array. Reading
 * such a page maps the shared page of zeros there, at no cost in memory, and later copies go on
 * past it.
 */
static void read_untouched_pages(const struct walk_input *input, uint64_t missed,
				 size_t most_copied)
{
	enum {
		PAGE = 4096,
		MOST_PAGES = 16
	};
	uint64_t address = input->stack.start + input->stack.size;
	struct iovec pages[MOST_PAGES];
	uint8_t bytes[MOST_PAGES];
	size_t count = 0;

	if (missed - input->stack.start >= most_copied || (input->stack.size && address % PAGE))
		return;
	for (address -= address % PAGE; address <= missed && count < MOST_PAGES; address += PAGE)
		pages[count++] = (struct iovec){ (void *)address, 1 };
	process_vm_readv(input->pid, &(struct iovec){ bytes, count }, 1, pages, count, 0);
}

static int walk_in(struct walker *walker, const struct code_map *code,
		   const struct tacho_record *record, const struct perf_event_attr *attr,
		   bool is_live, uint64_t *entries, size_t *count)
{
	const struct tacho_sample *sample = &record->sample;
	const struct arch *arch = walker->arch;
	struct registers registers;

	arch_import_registers(arch, attr->sample_regs_user, sample->user_registers.values,
			      &registers);
	if (!(registers.known & BIT(arch->pc)) || !(registers.known & BIT(arch->sp)))
		return NO_USER_STACK;
	/* IBS and PEBS put their address among registers that were taken some way further on. */
	size_t marker = attr->precise_ip ? sample_kernel_entries(sample) : sample->callchain_length;

	if (marker + 1 < sample->callchain_length)
		registers.values[arch->pc] = sample->callchain[marker + 1];
	uint64_t pc = registers.values[arch->pc];
	struct walk_input input = { code,
				    &registers,
				    { registers.values[arch->sp], sample->user_stack.data,
				      sample->user_stack.size },
				    is_live ? (int)record->pid : 0 };

	/* In exec and exit the kernel works for a thread whose user memory is gone. */
	if (record_in_kernel(record) && !input.stack.size &&
	    (!code_map_find(code, pc) || walker_is_after_syscall(walker, code, pc)))
		return NO_USER_STACK;
	uint64_t missed;
	enum walk_end end = walker_walk_noting(walker, &input, entries, count, &missed);

	if (end == WALK_OUT_OF_STACK && is_live)
		read_untouched_pages(&input, missed, attr->sample_stack_user);
	if (!marker && attr->precise_ip && !record_in_kernel(record) && sample->ip != pc)
		skid_undo(arch, code, sample->ip, entries, count);
	return (int)end;
}

static int mark_as_foreign(const struct arch *arch, const struct tacho_record *record,
			   const struct perf_event_attr *attr, uint64_t *entries, size_t *count)
{
	struct registers registers;

	arch_import_registers(arch, attr->sample_regs_user, record->sample.user_registers.values,
			      &registers);
	entries[(*count)++] = PERF_CONTEXT_USER;
	*count += registers_get(&registers, arch->pc, &entries[*count]);
	entries[(*count)++] = CALLCHAIN_TRUNCATED;
	return WALK_IN_FOREIGN_CODE;
}

int walk_sample(struct walker *walker, const struct code_map *code,
		const struct tacho_record *record, const struct perf_event_attr *attr, bool is_live,
		uint64_t *entries, size_t *count)
{
	*count = 0;
	if (!record->sample.user_registers.values)
		return NO_USER_STACK;
	if (record->sample.user_registers.abi == PERF_SAMPLE_REGS_ABI_64)
		return walk_in(walker, code, record, attr, is_live, entries, count);
	if (!walker->arch->narrow)
		return mark_as_foreign(walker->arch, record, attr, entries, count);
	struct walker narrow = walker_narrowed(walker);

	return walk_in(&narrow, code, record, attr, is_live, entries, count);
}
