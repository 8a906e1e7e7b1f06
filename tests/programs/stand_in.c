/* What the manual's examples profile. It ends at once unless it is named "service". */
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "burn.h"

FRAME static void parse(void)
{
	burn(5);
	usleep(5000);
}

static void *work(void *is_service)
{
	prctl(PR_SET_NAME, "worker");
	for (int round = 0; is_service || round < 6; round++)
		parse();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t worker;

	return !argc || pthread_create(&worker, NULL, work, strstr(argv[0], "/service")) ||
	       pthread_join(worker, NULL);
}
