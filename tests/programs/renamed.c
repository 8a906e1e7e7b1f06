/* Takes each of its arguments as its name, and works for a moment under it. */
#include <sys/prctl.h>

#include "burn.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		prctl(PR_SET_NAME, argv[i]);
		burn(20);
	}
	return 0;
}
