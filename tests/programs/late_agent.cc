// Loads the agent while a thread runs, and closes the library again while it samples.
// usage: late_agent LIBRARY
#include <dlfcn.h>
#include <pthread.h>
#include <tacho/agent.h>

#include "burn.h"

static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;

extern "C" FRAME void *before(void *)
{
	pthread_mutex_lock(&starting);
	burn(60);
	return nullptr;
}

extern "C" FRAME void *after(void *)
{
	burn(60);
	return nullptr;
}

int main(int, char **argv)
{
	pthread_t early, late;

	pthread_mutex_lock(&starting);
	pthread_create(&early, nullptr, before, nullptr);
	void *library = dlopen(argv[1], RTLD_NOW);
	auto start = library ? (decltype(&tacho_agent_start))dlsym(library, "tacho_agent_start")
			     : nullptr;
	int failure = !start || start(nullptr) || dlclose(library);

	pthread_mutex_unlock(&starting);
	pthread_create(&late, nullptr, after, nullptr);
	pthread_join(early, nullptr);
	pthread_join(late, nullptr);
	return failure;
}
