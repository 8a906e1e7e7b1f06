/* Tells V8's builtins without symbols: they are one long gap in the CFI of a large program. */
#include "unwind/v8.h"

enum {
	SMALLEST_GAP = 512 * KIB,
	FEWEST_FUNCTIONS = 10000,
	PROBES = 32,
	PROBE_SIZE = 2048
};

/* push %rbp; mov %rsp, %rbp; push $TYPE. No compiler of C marks its frames so. */
static bool has_typed_frame(const struct elf_image *elf, uint64_t elf_address)
{
	uint8_t bytes[PROBE_SIZE];
	uint64_t file_offset;

	return elf_offset_of(elf, elf_address, &file_offset) &&
	       elf_read(elf, file_offset, bytes, sizeof(bytes)) &&
	       memmem(bytes, sizeof(bytes), "\x55\x48\x89\xe5\x6a", 5);
}

bool is_in_v8(const struct arch *arch, const struct code *code, uint64_t elf_address)
{
	const Elf64_Phdr *segment = elf_segment_at(code->elf, elf_address);

	if (!segment || code->eh_frame.count < FEWEST_FUNCTIONS)
		return false;
	uint64_t start = segment->p_vaddr, end = start + segment->p_filesz;

	cfi_table_narrow_to_gap(&code->eh_frame, elf_address, &start, &end);
	if (end < start + SMALLEST_GAP)
		return false;
	/* On arm64, compilers keep the chain as well. */
	if (arch->elf_machine != EM_X86_64)
		return arch->elf_machine == EM_AARCH64;
	for (uint64_t i = 0; i < PROBES; i++)
		if (has_typed_frame(code->elf, start + (end - start) / PROBES * i))
			return true;
	return false;
}
