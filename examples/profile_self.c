/*
 * A program that profiles its own requests, and labels them by kind.
 *
 *   cc -O2 profile_self.c $(pkg-config --cflags --libs tacho-agent) && ./a.out
 *   tacho report -i requests.data --label search
 */
#include <stdio.h>
#include <tacho/agent.h>

static volatile unsigned long sink;

static void serve(const char *kind, unsigned long effort)
{
	tacho_agent_set_label(kind);
	while (effort--)
		sink += effort;
	tacho_agent_set_label(NULL);
}

int main(void)
{
	struct tacho_agent_options options = { .size = sizeof(options), .output = "requests.data" };
	int failure = tacho_agent_start(&options);

	fputs(tacho_agent_message(), stderr);
	if (failure)
		return 1;
	for (int i = 0; i < 100; i++) {
		serve("search", 3000000);
		serve("login", 1000000);
	}
	failure = tacho_agent_stop();
	fputs(tacho_agent_message(), stderr);
	return failure != 0;
}
