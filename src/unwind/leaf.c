/* Reads code from its file or, if it was generated, from the process. */
#include "unwind/leaf.h"

#include <errno.h>
#include <sys/uio.h>

bool leaf_read_code(const struct bare_leaf *leaf, uint64_t address, void *out, size_t size)
{
	const struct code_region *region = leaf->region;
	struct iovec ours = { out, size }, theirs = { (void *)address, size };
	int kept_errno = errno;

	if (region->code->elf)
		return elf_read(region->code->elf, region_file_offset(region, address), out, size);
	ssize_t copied = leaf->pid ? process_vm_readv(leaf->pid, &ours, 1, &theirs, 1, 0) : -1;

	errno = kept_errno;
	if (copied <= 0)
		return false;
	/* The code may end with its mapping. */
	memset((uint8_t *)out + copied, 0, size - (size_t)copied);
	return true;
}
