/* The spelling and the help of each option of `tacho record`. */
#include "cli/record_table.h"

#include "recorder/recorder.h"

static const char *const stack_modes[] = {
	[STACKS_NONE] = "none", [STACKS_UNWOUND] = "dwarf", [STACKS_BY_FRAME_POINTER] = "fp", NULL
};
static const char *const engines[] = { [ENGINE_AUTO] = "auto",
				       [ENGINE_KERNEL] = "kernel",
				       [ENGINE_AGENT] = "agent",
				       [ENGINE_TIMER] = "timer",
				       NULL };

const struct option sampling_options[] = {
	{ OPTION_EVENT, 'e', "event", VALUE_REQUIRED, "EVENTS",
	  .help = "what to sample, separated by commas (default: cycles, or cpu-clock without a "
		  "PMU)" },
	{ OPTION_FILTER, 0, "filter", VALUE_REQUIRED, "FILTER",
	  .help = "for the tracepoints of the -e before it, as in 'fd == 1'" },
	{ OPTION_FREQUENCY, 'F', "freq", VALUE_REQUIRED, "HZ",
	  .help = "samples a second, or max (default: 999)" },
	{ OPTION_PERIOD, 'c', "count", VALUE_REQUIRED, "N",
	  .help = "sample every Nth event, with stacks only if -g is given" },
	{ OPTION_STACKS, 'g', NULL, .help = "record whole stacks (the default without -c)" },
	{ OPTION_CALL_GRAPH, 0, "call-graph", VALUE_REQUIRED, "MODE",
	  "dwarf (as -g; dwarf,BYTES limits the stack that is copied), fp (frame pointers only) or "
	  "none",
	  stack_modes },
	{ OPTION_ALL_USER, 0, "all-user", .help = "sample user mode only" },
	{ OPTION_USER_STACKS, 0, "user-callchains",
	  .help = "leave the kernel's frames out of stacks" },
	{ OPTION_ENGINE, 0, "engine", VALUE_REQUIRED, "ENGINE",
	  "kernel; agent or timer, which sample from inside the command; or auto (the default), "
	  "the first of them that is allowed",
	  engines },
	{ OPTION_BROKER, 0, "broker", VALUE_REQUIRED, "SOCKET",
	  .help = "where `tacho broker` opens events for the agent (default: " BROKER_VARIABLE
		  ")" },
	{ OPTION_WALL, 0, "wall",
	  .help = "sample sleeping threads too, by timers; it interrupts some system calls" },
	{ OPTION_OFF_CPU, 0, "off-cpu",
	  .help = "add the time that threads sleep or wait for a CPU" },
	{ OPTION_SAMPLE_CPU, 0, "sample-cpu", .help = "store each sample's CPU" },
	{ OPTION_PID, 'p', "pid", VALUE_REQUIRED, "PIDS",
	  .help = "record running processes, with their children" },
	{ OPTION_TID, 't', "tid", VALUE_REQUIRED, "TIDS", .help = "record running threads" },
	{ OPTION_USER, 'u', "uid", VALUE_REQUIRED, "USER", .help = "record a user's processes" },
	{ OPTION_ALL_CPUS, 'a', "all-cpus", .help = "record everything on all CPUs" },
	{ OPTION_CPUS, 'C', "cpu", VALUE_REQUIRED, "CPUS",
	  .help = "record everything on these, as in 0,2-3" },
	{ OPTION_CGROUP, 'G', "cgroup", VALUE_REQUIRED, "NAMES",
	  .help = "sample the events before it in one cgroup, or in one each" },
	{ OPTION_NO_INHERIT, 'i', "no-inherit", .help = "leave out new threads and children" },
	{ OPTION_DURATION, 0, "duration", VALUE_REQUIRED, "TIME",
	  .help = "stop after so many seconds, or a time such as 500ms, 5m or 2h" },
	{ OPTION_DELAY, 'D', "delay", VALUE_REQUIRED, "MS",
	  .help = "start sampling later; with -1, when --control says so" },
	{ OPTION_CONTROL, 0, "control", VALUE_REQUIRED, "CHANNEL",
	  .help = "take commands from fifo:CONTROL[,ACK] or fd:CONTROL[,ACK]" },
	{ OPTION_MAX_SIZE, 0, "max-size", VALUE_REQUIRED, "SIZE",
	  .help = "stop at a size such as 100M" },
	{ OPTION_RING, 'm', "mmap-pages", VALUE_REQUIRED, "SIZE",
	  .help = "each CPU's ring, in pages or as 512K or 8M (default: to suit the rate)" },
	{ OPTION_NO_REALTIME, 0, "no-realtime",
	  .help = "never give the readers real-time priority" },
	{ OPTION_NO_CACHE, 'N', "no-buildid-cache",
	  .help = "keep no copies of binaries or of the kernel's symbols" },
	{ 0 },
};

const struct option storing_options[] = {
	{ OPTION_KEEP_STACKS, 0, "keep-stacks",
	  .help = "store registers and raw stacks, as perf does" },
	{ OPTION_DATA, 'd', "data", .help = "store each sample's data address" },
	{ OPTION_CLOCK, 'k', "clockid", VALUE_REQUIRED, "CLOCK",
	  "monotonic (the default), monotonic_raw, realtime, boottime or tai",
	  CHOICES("monotonic", "monotonic_raw", "realtime", "boottime", "tai") },
	{ OPTION_SWITCH_EVENTS, 0, "switch-events", .help = "store context switches" },
	{ OPTION_BRANCHES, 'b', "branch-any", .help = "store the latest branches" },
	{ OPTION_BRANCHES, 'j', "branch-filter", VALUE_REQUIRED, "KINDS",
	  .help = "store those of some kinds, as in any_call,u" },
	{ OPTION_OUTPUT, 'o', "output", VALUE_REQUIRED, "FILE",
	  .help = "where to record (default: perf.data), or - for a pipe; an existing file becomes "
		  "FILE.old" },
	{ OPTION_COMPRESS, 'z', "compression-level", VALUE_ATTACHED, "N",
	  .help = "compress with zstd, at level 1 to 22 (default: 3)" },
	{ OPTION_SWITCH_OUTPUT, 0, "switch-output", VALUE_ATTACHED, "WHEN",
	  .help = "begin a new file on SIGUSR2 (signal, the default), at a size such as 100M, or "
		  "after a time such as 10m" },
	{ OPTION_SWITCH_EVENT, 0, "switch-output-event", VALUE_REQUIRED, "EVENTS",
	  .help = "begin a new file when one of these happens" },
	{ OPTION_SWITCH_FILES, 0, "switch-max-files", VALUE_REQUIRED, "N",
	  .help = "keep only the latest N files" },
	{ OPTION_OVERWRITE, 0, "overwrite",
	  .help = "keep the latest samples in memory (-m for each CPU, default: 4M), and write "
		  "them on SIGUSR2 and at the end" },
	{ OPTION_THREADS, 0, "threads", VALUE_ATTACHED, "LAYOUT",
	  "write a directory, with a thread and a file for each cpu (the default), core, package, "
	  "numa node, or CPUS/AFFINITY between colons",
	  CHOICES("cpu", "core", "package", "numa") },
	{ OPTION_VERBOSE, 'v', "verbose", .help = "say what each reader thread did" },
	{ OPTION_QUIET, 'q', "quiet", .help = "print nothing but errors" },
	{ 0 },
};
