/* Reads the instructions of binaries. */
#include "unwind/code_reader.h"

#include <errno.h>

static bool fill(struct code_block *block, const struct code *code, uint64_t elf_address)
{
	const struct elf_image *elf = code->elf;
	const Elf64_Phdr *segment = elf_segment_at(elf, elf_address);
	uint64_t first = elf_address - elf_address % CODE_BLOCK_SIZE;

	if (!segment || !(segment->p_flags & PF_X))
		return false;
	uint64_t start = MAX(first, segment->p_vaddr);
	size_t skipped = start - first, size = MIN(sizeof(block->bytes) - skipped,
						   segment->p_filesz - (start - segment->p_vaddr));
	int kept_errno = errno;

	memset(block->bytes, 0, sizeof(block->bytes));
	bool is_read = elf_read(elf, segment->p_offset + (start - segment->p_vaddr),
				block->bytes + skipped, size) &&
		       (elf->is_loaded || elf_is_unchanged(elf));

	errno = kept_errno;
	block->code_id = code->id;
	block->start = start;
	block->end = is_read ? first + MIN(skipped + size, CODE_BLOCK_SIZE) : start;
	return is_read;
}

const uint8_t *code_reader_bytes(struct code_reader *reader, uint64_t elf_address)
{
	struct code_block *block =
		&reader->blocks[(elf_address / CODE_BLOCK_SIZE + reader->code->id) % CODE_BLOCKS];

	if ((block->code_id != reader->code->id ||
	     elf_address - block->start >= block->end - block->start) &&
	    !fill(block, reader->code, elf_address))
		return NULL;
	return block->bytes + elf_address % CODE_BLOCK_SIZE;
}

void code_reader_describe(struct code_reader *reader, uint64_t elf_address, struct instruction *out)
{
	const uint8_t *bytes = code_reader_bytes(reader, elf_address);

	if (bytes)
		reader->arch->describe(bytes, out);
	else
		*out = (struct instruction){ .control = IS_UNKNOWN, .size = 4 };
}

bool code_reader_call_before(struct code_reader *reader, uint64_t elf_address,
			     struct instruction *out)
{
	unsigned stride = reader->arch->link == NO_REGISTER ? 1 : 4;

	/* The shortest first: the operands of other instructions may look like a direct call. */
	for (unsigned size = stride; size < CALL_WINDOW; size += stride) {
		code_reader_describe(reader, elf_address - size, out);
		if (out->size == size && is_call(out))
			return true;
	}
	return false;
}
