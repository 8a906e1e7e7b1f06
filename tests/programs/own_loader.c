/*
 * Loads libraries by itself and runs their entry points. With -DNAME=f it is such a library, whose
 * entry calls f(). Takes triples of HOW FILE OFFSET, where HOW is
 *
 *   map      maps the segments from the file, as Android does from an archive
 *   unlink   the same, but it removes and closes the file before there is any code
 *   read     reads them into its own memory and then protects each, as an unpacker does
 *   rwx      reads them into memory that is executable from the start
 */
#include "burn.h"

#ifdef NAME

void NAME(void);
void entry(void);

FRAME __attribute__((visibility("protected"))) void NAME(void)
{
	count_down();
}

void entry(void)
{
	NAME();
}

#else

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	ROOM = 1 << 20
};

struct headers {
	Elf64_Ehdr file;
	Elf64_Phdr segments[16];
};

static void require(int condition)
{
	if (!condition)
		exit(2);
}

static void load(const char *how, int fd, long offset, const Elf64_Phdr *segment, char *base)
{
	long lead = (long)segment->p_vaddr % getpagesize();
	char *start = base + segment->p_vaddr;
	size_t size = segment->p_filesz;
	int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);

	offset += (long)segment->p_offset;
	if (*how != 'r') {
		require(mmap(start - lead, size + lead, protection, MAP_PRIVATE | MAP_FIXED, fd,
			     offset - lead) != MAP_FAILED);
		return;
	}
	require(pread(fd, start, size, offset) == (ssize_t)size);
	__builtin___clear_cache(start, start + size);
	require(strcmp(how, "rwx") == 0 || !mprotect(start - lead, size + lead, protection));
}

FRAME static void run(const char *how, const char *path, long offset)
{
	struct headers elf;
	int fd = open(path, O_RDONLY),
	    protection = PROT_READ | PROT_WRITE | (strcmp(how, "rwx") == 0 ? PROT_EXEC : 0);
	char *base = mmap(NULL, ROOM + 2 * 65536, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	base += 65536;
	require(!mprotect(base, ROOM, protection) &&
		pread(fd, &elf, sizeof(elf), offset) == sizeof(elf));
	require(strcmp(how, "unlink") != 0 || !unlink(path));
	for (const Elf64_Phdr *segment = elf.segments; segment < elf.segments + elf.file.e_phnum;
	     segment++)
		if (segment->p_type == PT_LOAD)
			load(how, fd, offset, segment, base);
	close(fd);
	REPEAT_FOR(60, ((void (*)(void))(base + elf.file.e_entry))());
}

int main(int argc, char **argv)
{
	for (int i = 1; i + 2 < argc; i += 3)
		run(argv[i], argv[i + 1], atol(argv[i + 2]));
	return 0;
}

#endif
