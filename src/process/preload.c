/* Getting a library into the programs that we start. */
#include "process/preload.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"
#include "elf/image.h"
#include "unwind/arch.h"

/* As execvp() does. */
static bool find_program(const char *command, struct buffer *path)
{
	const char *directories = strchr(command, '/') ? "" : getenv("PATH") ?: "/bin:/usr/bin";

	for (const char *at = directories, *end;; at = end + 1) {
		end = strchrnul(at, ':');
		path->size = 0;
		buffer_printf(path, "%.*s%s%s", (int)(end - at), at, end > at ? "/" : "", command);
		if (access(buffer_string(path), X_OK) == 0)
			return true;
		if (!*end)
			return false;
	}
}

/* Replaces the path of a script by that of its interpreter. */
static bool follow_interpreter(struct buffer *path)
{
	scoped_fd fd = file_open_regular(buffer_string(path));
	char line[256] = "";

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0 || !starts_with(line, "#!"))
		return false;
	const char *name = line + 2 + strspn(line + 2, " \t");

	path->size = 0;
	buffer_add(path, name, strcspn(name, " \t\n"));
	return true;
}

static bool gains_privilege(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 &&
	       (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
		((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
		(getuid() && getxattr(path, "security.capability", NULL, 0) > 0));
}

static const char *obstacle_in(const char *path)
{
	if (gains_privilege(path))
		return "it is setuid, or gains other privileges";
	scoped(elf_release) struct elf_image *elf = elf_open(file_open_regular(path));

	if (!elf || starts_with(file_base_name(path), "ld-linux"))
		return NULL;
	if (!elf->is_64_bit || elf->machine != ARCH_NATIVE->elf_machine)
		return "it is for another architecture";
	const Elf64_Phdr *segment = elf_segment_of_type(elf, PT_INTERP);
	scoped_memory char *loader =
		segment ? elf_load(elf, segment->p_offset, segment->p_filesz) : NULL;

	if (!loader)
		return "it is linked statically";
	return starts_with(file_base_name(loader), "ld-linux")
		       ? NULL
		       : "it uses another C library than glibc";
}

struct tacho_error *preload_check(const char *command)
{
	enum {
		MOST_INTERPRETERS = 4
	};
	scoped_buffer path = { 0 };

	if (!find_program(command, &path))
		return NULL;
	for (int depth = 0; depth < MOST_INTERPRETERS && follow_interpreter(&path); depth++)
		;
	const char *obstacle = obstacle_in(buffer_string(&path));

	return obstacle ? error_new(ENOTSUP, "the agent cannot enter %s: %s", buffer_string(&path),
				    obstacle)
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
	/* AddressSanitizer would refuse to start behind another library. */
	TRY(append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0"));
	return append_to_variable("LD_PRELOAD", buffer_string(&path));
}
