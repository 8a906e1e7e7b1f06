/* A short run through the places where unwinders go wrong, to be single-stepped. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int sink, length = 40;

static APART void fill(char *bytes, int size)
{
	memset(bytes, size, (size_t)size);
	sink += bytes[size / 2];
}

static APART void read_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	sink += (int)now.tv_sec & 1;
}

/* The frame's address is then an expression, and in the prologue a scratch register. */
static APART void realign(int size)
{
	_Alignas(128) char aligned[128];
	char variable[size];

	fill(aligned, sizeof(aligned));
	fill(variable, size);
	sink++;
}

static APART int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static APART void sort(void)
{
	int numbers[] = { 5, 3, 8, 1, 9, 2, 7 };

	qsort(numbers, sizeof(numbers) / sizeof(*numbers), sizeof(*numbers), compare);
	sink += numbers[0];
}

static APART void on_inner_signal(int number)
{
	realign(number);
	sink++;
}

static APART void on_outer_signal(int number)
{
	raise(SIGUSR2);
	sink += number;
}

static APART void take_signals(void)
{
	signal(SIGUSR1, on_outer_signal);
	signal(SIGUSR2, on_inner_signal);
	raise(SIGUSR1);
	sink++;
}

/* vfork() keeps its return address in a register, as the child overwrites the stack. */
static APART void spawn(void)
{
	pid_t child = vfork();

	if (child == 0)
		_exit(0);
	waitpid(child, NULL, 0);
	sink++;
}

static APART _Noreturn void leave(void)
{
	exit(0);
}

/* Its return address is past its end. */
static APART void end_in_call(void)
{
	sink++;
	leave();
}

int main(void)
{
	read_clock();
	realign(length);
	sort();
	take_signals();
	spawn();
	end_in_call();
}
