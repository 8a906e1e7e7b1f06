/* Real binaries of the machine, as input for tests. */
#include "binaries.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "check.h"

const char *toolchain_path(struct buffer *storage, const char *kind, const char *name)
{
	char command[128], path[PATH_MAX] = "";

	snprintf(command, sizeof(command), "g++ -print-%s-name=%s", kind, name);
	FILE *output = popen(command, "r");

	assert_non_null(output);
	bool found = fgets(path, sizeof(path), output) && path[0] == '/';

	pclose(output);
	if (!found)
		skip_because("g++ is missing or finds no %s", name);
	buffer_add(storage, path, strcspn(path, "\n"));
	return buffer_string(storage);
}

const char *path_beside_test(struct buffer *storage, const char *relative)
{
	char self[PATH_MAX] = "";

	assert_true(readlink("/proc/self/exe", self, sizeof(self) - 1) > 0);
	buffer_add(storage, self, (size_t)(file_base_name(self) - self));
	buffer_text(storage, relative);
	return buffer_string(storage);
}

struct binary *open_binary(const char *path)
{
	if (access(path, R_OK))
		skip_because("%s is not installed", path);
	struct elf_image *elf = elf_open(file_open_regular(path));

	assert_non_null(elf);
	struct binary *binary = binary_new(&(struct identity){ .path = path }, elf, "");

	assert_non_null(binary);
	binary->code.id = 1;
	return binary;
}
