/*
 * Does what each line of its input says, or each argument, and answers with a line. Every fault
 * that it is told to make is in touch(). With WITH_API it also calls <tacho/agent.h>.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef WITH_API
#include <tacho/agent.h>
#endif

#include "burn.h"

static char **words;
static pthread_t threads[256];
static int thread_count;
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

FRAME static void touch(long count)
{
	long size = getpagesize();
	volatile char *pages = mmap(NULL, count * size, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)pages, count * size, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		pages[i * size] = 1;
	munmap((void *)pages, count * size);
}

FRAME static void spin(long milliseconds)
{
	burn(milliseconds);
}

static void *touch_behind_gate(__attribute__((unused)) void *unused)
{
	pthread_rwlock_rdlock(&gate);
	touch(5);
	pthread_rwlock_unlock(&gate);
	return NULL;
}

static void *spawn(void *count)
{
	for (long left = (long)count; left; left--) {
		pthread_create(&threads[thread_count++], NULL, touch_behind_gate, NULL);
		usleep(50);
	}
	return NULL;
}

static void *outlive(void *first)
{
	pthread_join((pthread_t)first, NULL);
	printf("buffered\n");
	return NULL;
}

static void allocate_until_alarm(long microseconds)
{
	signal(SIGALRM, _exit);
	ualarm(microseconds, 0);
	for (void *volatile block;; free(block))
		block = malloc(50000);
}

static int count_events(void)
{
	FILE *maps = fopen("/proc/thread-self/maps", "r");
	int count = 0;

	for (char line[4096]; fgets(line, sizeof(line), maps);)
		count += strstr(line, "[perf_event]") != NULL;
	fclose(maps);
	return count;
}

#define ON(name) if (strcmp(verb, name) == 0)

#ifdef WITH_API
static int call_agent(const char *verb, const char *text)
{
	static struct tacho_agent_options options = { .size = sizeof(options),
						      .event = "page-faults:u",
						      .period = 1 };

	ON("flags") options.flags = atol(text);
	ON("output") options.output = strdup(text);
	ON("event") options.event = strdup(text);
	ON("label") tacho_agent_set_label(text);
	ON("start") return tacho_agent_start(&options);
	ON("pause") return tacho_agent_pause();
	ON("resume") return tacho_agent_resume();
	ON("dump") return tacho_agent_dump(text);
	ON("stop") return tacho_agent_stop();
	ON("message") fputs(tacho_agent_message(), stderr);
	return 0;
}
#else
#define call_agent(verb, text) 0
#endif

static int obey(char *line)
{
	static pthread_t spawner, survivor;
	const char *verb = strsep(&line, " \n"), *text = strsep(&line, "\n");
	long number = text ? atol(text) : 0;

	ON("touch") touch(number);
	ON("spin") spin(number);
	ON("pid") return getpid();
	ON("events") return count_events();
	ON("chdir") return chdir(text ?: "");
	ON("close") closefrom(number);
	ON("create") return fileno(fopen(text ?: "", "w"));
	ON("daemon") return daemon(0, 1);
	ON("exec") return execv(text ?: "/proc/self/exe", words);
	ON("_exit") _exit(number);
	ON("alarm") allocate_until_alarm(number);
	ON("fork") return fork() ? (wait(NULL), exit(0), 0) : 0;
	ON("survivor") return pthread_create(&survivor, NULL, outlive, (void *)pthread_self());
	ON("pthread_exit") pthread_exit(NULL);
	ON("shut") return pthread_rwlock_wrlock(&gate);
	ON("spawn") return pthread_create(&spawner, NULL, spawn, (void *)number);
	ON("spawned") return pthread_join(spawner, NULL);
	ON("open")
	{
		pthread_rwlock_unlock(&gate);
		while (thread_count)
			pthread_join(threads[--thread_count], NULL);
	}
	return call_agent(verb, text);
}

int main(int count, char **arguments)
{
	/* After an exec, the word that asked for it stands for the program's name. */
	for (words = arguments + 1; *words; words++) {
		dprintf(STDOUT_FILENO, "%d\n", obey(strdup(*words)));
	}
	for (char line[256]; count == 1 && fgets(line, sizeof(line), stdin);)
		dprintf(STDOUT_FILENO, "%d\n", obey(line));
	return 0;
}
