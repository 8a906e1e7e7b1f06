/* Getting a library into the programs that we start. */
#include "process/preload.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/xattr.h>

#include "base/buffer.h"
#include "base/scoped.h"
#include "base/text.h"
#include "unwind/arch.h"

/* Later releases give some common functions new versions, which the agent is then linked with. */
#define LEAST_GLIBC_MINOR (__GLIBC_MINOR__ < 38 ? 35 : __GLIBC_MINOR__)
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

enum {
	MOST_INTERPRETERS = 4,
	MOST_SEGMENTS = 64,
};

/* Nothing can be said of it. */
static const char unknown[] = "";

static bool is_program(const char *path)
{
	struct stat status;

	return access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool preload_find_program(const char *command, char path[PATH_MAX])
{
	const char *directories = strchr(command, '/') ? "" : getenv("PATH") ?: "/bin:/usr/bin";

	for (const char *at = directories, *end;; at = end + 1) {
		end = strchrnul(at, ':');
		if ((size_t)(end - at) + strlen(command) + 2 <= PATH_MAX) {
			stpcpy(stpcpy(mempcpy(path, at, (size_t)(end - at)), end > at ? "/" : ""),
			       command);
			if (is_program(path))
				return true;
		}
		if (!*end)
			return false;
	}
}

static bool gains_privilege(int fd, const struct stat *status)
{
	uid_t user = getuid();

	return (status->st_mode & S_ISUID ? status->st_uid : geteuid()) != user ||
	       (status->st_mode & S_ISGID ? status->st_gid : getegid()) != getgid() ||
	       (user && fgetxattr(fd, "security.capability", NULL, 0) > 0);
}

/* After a chroot() its path may lead to another file, but a loader's headers tell it apart. */
static bool is_own_loader(int fd)
{
	const void *own = (const void *)getauxval(AT_BASE);
	char start[KIB];

	return own && pread(fd, start, sizeof(start), 0) == sizeof(start) &&
	       memcmp(start, own, sizeof(start)) == 0;
}

/* From what the loader prints for --version; 0 if it is not glibc's, or is older than that. */
static long glibc_minor_of(int fd)
{
	static const char before[] = "release version 2.";
	const size_t overlap = sizeof(before) + 4;
	char text[8 * KIB + 1];
	ssize_t size;

	for (off_t at = 0; (size = pread(fd, text, sizeof(text) - 1, at)) > (ssize_t)overlap;
	     at += size - (ssize_t)overlap) {
		const char *found = memmem(text, (size_t)size - 4, before, strlen(before));

		text[size] = '\0';
		if (found)
			return strtol(found + strlen(before), NULL, 10);
	}
	return 0;
}

static const char *obstacle_in_loader(const char *path)
{
	scoped_fd fd = open(path, OPEN_FLAGS);

	if (fd < 0)
		return unknown;
	if (is_own_loader(fd) || glibc_minor_of(fd) >= LEAST_GLIBC_MINOR)
		return NULL;
	return strstr(path, "ld-linux") ? "its glibc is too old"
					: "it uses another C library than glibc";
}

static const char *obstacle_in_elf(int fd, const Elf64_Ehdr *header)
{
	Elf64_Phdr segments[MOST_SEGMENTS];
	char loader[PATH_MAX];

	if (header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    header->e_machine != ARCH_NATIVE->elf_machine)
		return "it is for another architecture";
	ssize_t size = pread(fd, segments, MIN(header->e_phnum, MOST_SEGMENTS) * sizeof(*segments),
			     (off_t)header->e_phoff);

	for (ssize_t i = 0; i < size / (ssize_t)sizeof(*segments); i++) {
		if (segments[i].p_type != PT_INTERP)
			continue;
		size = pread(fd, loader, MIN(segments[i].p_filesz, sizeof(loader) - 1),
			     (off_t)segments[i].p_offset);
		loader[MAX(size, 0)] = '\0';
		return obstacle_in_loader(loader);
	}
	return is_own_loader(fd) ? NULL : "it is linked statically";
}

/* Replaces the path of a script by that of its interpreter. */
static const char *obstacle_in(char path[PATH_MAX])
{
	for (int depth = 0; depth <= MOST_INTERPRETERS; depth++) {
		union {
			Elf64_Ehdr header;
			char line[257];
		} start = { .line = "" };
		struct stat status;

		/* Opening a device can have effects. */
		if (stat(path, &status) || !S_ISREG(status.st_mode))
			return unknown;
		scoped_fd fd = open(path, OPEN_FLAGS);

		if (pread(fd, start.line, sizeof(start.line) - 1, 0) < 0)
			*start.line = '\0';
		if (!starts_with(start.line, "#!") && gains_privilege(fd, &status))
			return "it is setuid, or gains other privileges";
		if (!starts_with(start.line, "#!"))
			return starts_with(start.line, ELFMAG) ? obstacle_in_elf(fd, &start.header)
							       : unknown;
		const char *name = start.line + 2 + strspn(start.line + 2, " \t");

		*(char *)mempcpy(path, name, strcspn(name, " \t\n")) = '\0';
	}
	return unknown;
}

bool preload_is_sure(const char *path)
{
	char copy[PATH_MAX];

	return memccpy(copy, path, '\0', sizeof(copy)) && !obstacle_in(copy);
}

struct tacho_error *preload_check(const char *command)
{
	char path[PATH_MAX];
	const char *obstacle = preload_find_program(command, path) ? obstacle_in(path) : NULL;

	return obstacle && obstacle != unknown
		       ? error_new(ENOTSUP, "the agent cannot enter %s: %s", path, obstacle)
		       : NULL;
}

static struct tacho_error *append_to_variable(const char *name, const char *item)
{
	const char *before = getenv(name) ?: "";
	scoped_buffer value = { 0 };

	buffer_printf(&value, "%s%s%s", before, *before ? ":" : "", item);
	return value.failed || setenv(name, buffer_string(&value), true) ? error_no_memory() : NULL;
}

struct tacho_error *preload_add(const char *library)
{
	scoped_buffer path = { 0 };

	/* The list cannot quote these, so such a library is named by a descriptor, left open. */
	if (strpbrk(library, " :$"))
		buffer_printf(&path, "/proc/%d/fd/%d", getpid(),
			      open(library, O_RDONLY | O_CLOEXEC));
	else
		buffer_text(&path, library);
	TRY(append_to_variable(SANITIZER_VARIABLE, ANY_LINK_ORDER));
	return append_to_variable(PRELOAD_VARIABLE, buffer_string(&path));
}
