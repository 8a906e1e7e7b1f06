/* Calls, stubs and new threads, on x86-64 and 32-bit x86. */
#include "unwind/x86.h"

/* The length of "call r/m64" from its opcode on. */
static size_t indirect_call_size(uint8_t modrm, uint8_t sib)
{
	static const size_t displacement_sizes[] = { 0, 1, 4, 0 };
	unsigned mode = modrm >> 6, base = modrm & 7;
	bool has_sib = mode != 3 && base == 4;

	if (mode == 0 && (has_sib ? sib & 7U : base) == 5)
		return 2 + has_sib + 4;
	return 2 + has_sib + displacement_sizes[mode];
}

bool x86_ends_in_call(const uint8_t before[CALL_WINDOW], int64_t *distance)
{
	int32_t relative = 0;
	bool is_call = before[CALL_WINDOW - 5] == 0xe8;

	if (is_call)
		memcpy(&relative, before + CALL_WINDOW - 4, sizeof(relative));
	*distance = relative;
	for (size_t size = 2; size < CALL_WINDOW && !is_call; size++) {
		const uint8_t *call = before + CALL_WINDOW - size;

		is_call = call[0] == 0xff && (call[1] & 0x38) == 0x10 &&
			  indirect_call_size(call[1], size > 2 ? call[2] : 0) == size;
	}
	return is_call;
}

/* The header of a lazy PLT pushes one slot of the offset table, and jumps through the next. */
static bool is_plt_header(const struct elf_image *elf, uint64_t file_offset)
{
	uint8_t code[8];

	return elf_read(elf, file_offset, code, sizeof(code)) && code[0] == 0xff &&
	       code[6] == 0xff &&
	       ((code[1] == 0x35 && code[7] == 0x25) || (code[1] == 0xb3 && code[7] == 0xa3));
}

unsigned x86_pushed_by_plt(const struct elf_image *elf, uint64_t file_offset)
{
	unsigned word = elf->is_64_bit ? 8 : 4;
	uint8_t code[5];
	int32_t distance;

	if (!elf_read(elf, file_offset, code, sizeof(code)))
		return 0;
	memcpy(&distance, code + 1, sizeof(distance));
	if (code[0] == 0xe9)
		return word * is_plt_header(elf, file_offset + 5 + (uint64_t)distance);
	if (code[0] != 0xff)
		return 0;
	return is_plt_header(elf, file_offset) ? word
					       : 2 * word * is_plt_header(elf, file_offset - 6);
}

/*
 * No CFI could suit both parent and child. After the system call, each C library tests the result,
 * branches once or twice, and in the child clears the frame pointer.
 */
bool x86_is_new_thread(const struct bare_leaf *leaf, uint64_t pc)
{
	const struct elf_image *elf = leaf->region->code->elf;
	uint8_t code[48];
	const uint8_t *here = code + 16, *end = code + sizeof(code);
	uint64_t result;

	if (!registers_get(leaf->registers, 0, &result) || result ||
	    !elf_read(elf, region_file_offset(leaf->region, pc) - 16, code, sizeof(code)))
		return false;
	const uint8_t *call = memmem(code, 16, elf->is_64_bit ? "\x0f\x05" : "\xcd\x80", 2);
	const uint8_t *test = call ? memmem(call + 2, 6, "\x85\xc0", 2) : NULL;

	if (!test || here > test + 8)
		return false;
	/* 32-bit glibc's clone() has cleared it before. */
	return test[2] == 0x0f ? test > call + 2
			       : memmem(test, MIN(end - test, 16), "\x31\xed", 2) != NULL;
}
