// A library that starts a thread in the child of each fork, as ThreadSanitizer does, but late.
#include <pthread.h>
#include <unistd.h>

static void *idle(void *nothing)
{
	pause();
	return nothing;
}

static void start_thread(void)
{
	pthread_t thread;

	usleep(100000);
	pthread_create(&thread, NULL, idle, NULL);
}

__attribute__((constructor)) static void register_handler(void)
{
	pthread_atfork(NULL, NULL, start_thread);
}
