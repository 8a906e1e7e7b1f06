/* Prints the name of each function of an image, which may be for another machine. */
#include <fcntl.h>
#include <stdio.h>

#include "symbol/binary.h"
#include "symbol/demangle.h"

int main(int count, char **arguments)
{
	struct elf_image *elf = count == 2 ? elf_open(open(arguments[1], O_RDONLY)) : NULL;
	struct binary *binary =
		elf ? binary_new(&(struct identity){ .path = arguments[1] }, elf, "") : NULL;

	if (!binary)
		return 1;
	binary_symbol_at(binary, 0);
	array_each(symbol, &binary->symbols.sorted) {
		scoped_buffer name = { 0 };

		demangle(symbol->name, &name);
		printf("%s%s\n", buffer_string(&name), symbol->is_stub ? "@plt" : "");
	}
	binary_free(binary);
	return 0;
}
