/*
 * Only a 32-bit process has that vDSO, and the one that was sampled may be gone. So a program of a
 * few instructions is run, which writes out its own.
 */
#include "process/vdso32.h"

#include <errno.h>
#include <spawn.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/scoped.h"

#define CODE                                                                            \
	"\x8d\x74\x24\x10"     /* lea 16(%esp), %esi: the auxiliary vector */           \
	"\xad\x92\xad"	       /* 1: the next type into edx, and its value into eax */  \
	"\x85\xd2\x74\x13"     /* test %edx, %edx; jz 2f */                             \
	"\x83\xfa\x21\x75\xf4" /* cmp $AT_SYSINFO_EHDR, %edx; jne 1b */                 \
	"\x91\x6a\x01\x5b"     /* write(1, eax, 64 KiB), which ends with the mapping */ \
	"\xba\x00\x00\x01\x00" /* */                                                    \
	"\x6a\x04\x58\xcd\x80" /* */                                                    \
	"\x6a\x01\x58\xcd\x80" /* 2: exit() */

enum {
	LOAD_ADDRESS = 0x8048000
};

static const struct program {
	Elf32_Ehdr header;
	Elf32_Phdr segment;
	char code[sizeof(CODE)];
} program = {
	{ .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT },
	  .e_type = ET_EXEC,
	  .e_machine = EM_386,
	  .e_version = EV_CURRENT,
	  .e_entry = LOAD_ADDRESS + offsetof(struct program, code),
	  .e_phoff = offsetof(struct program, segment),
	  .e_ehsize = sizeof(Elf32_Ehdr),
	  .e_phentsize = sizeof(Elf32_Phdr),
	  .e_phnum = 1 },
	{ .p_type = PT_LOAD,
	  .p_vaddr = LOAD_ADDRESS,
	  .p_filesz = sizeof(struct program),
	  .p_memsz = sizeof(struct program),
	  .p_flags = PF_R | PF_X },
	CODE,
};

struct elf_image *vdso32_open(void)
{
	scoped_fd file = memfd_create("tacho-vdso32", MFD_CLOEXEC);
	scoped_fd output = memfd_create("vdso32", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions;
	char path[32];
	pid_t child;

	if (file < 0 || output < 0 || write(file, &program, sizeof(program)) != sizeof(program) ||
	    posix_spawn_file_actions_init(&actions))
		return NULL;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	bool has_started = !posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) &&
			   !posix_spawn(&child, path, &actions, NULL, (char *[]){ path, NULL },
					(char *[]){ NULL });

	posix_spawn_file_actions_destroy(&actions);
	while (has_started && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;
	return has_started ? elf_open(fd_take(&output)) : NULL;
}
