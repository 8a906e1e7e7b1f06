/*
 * For each library: loads it, runs COMMAND unless that is empty, prints the address of the
 * library's run(), calls it and unloads the library.
 * usage: host MILLISECONDS COMMAND LIBRARY...
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	for (int i = 3; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);

		if (!library || (*argv[2] && system(argv[2])))
			return 1;
		void (*run)(long) = (void (*)(long))dlsym(library, "run");

		printf("%p\n", (void *)run);
		run(strtol(argv[1], NULL, 10));
		dlclose(library);
	}
	return 0;
}
