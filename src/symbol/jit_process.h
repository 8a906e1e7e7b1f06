/* One life of a process that generates code, from fork or exec to exec or exit, and its files. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <tacho/record.h>

#include "process/identity.h"
#include "symbol/jit_files.h"
#include "symbol/jit_history.h"

/* Some process's /tmp. It is held open, since a container's is out of reach once it has ended. */
struct jit_directory {
	int fd;
	dev_t device;
	ino_t inode;
	size_t users;
};

/* Processes with the same one share it. */
struct jit_directories {
	struct jit_directory **items;
	size_t count, capacity;
};

struct jit_range {
	uint64_t start, size;
};

struct jit_process {
	uint32_t pid, inner_pid; /* the second as it knows itself; 0 if it was gone too soon */
	bool is_nested;		 /* in a pid namespace below ours */
	clockid_t clock;
	uint64_t started, start_doubt; /* it may have started so much later */
	uid_t first_user;
	struct jit_process *_Atomic parent; /* whose code it took over in a fork; may be NULL */
	struct jit_directory *directory;    /* may be NULL */
	_Atomic uint64_t succeeded_at;	    /* from when its files are another's; 0 if never */
	_Atomic int dump_fd, dump_errno;
	/* Why the map is not used; NULL if it is, or there is none. */
	const char *_Atomic map_problem;

	/* The thread that watches the map and the one that names functions share these. */
	pthread_mutex_t lock;
	uid_t user;
	int map_fd;
	struct jit_map map;
	uint64_t looked_at, active_at;
	ARRAY(struct jit_growth) growths; /* that are not yet in `listed` */
	uint64_t waiting_bytes;
	struct stat backlog; /* the map as it was when there was too much to read in passing */
	uint64_t backlog_at; /* 0 if there is none */

	/* Once the process is shared, the rest belongs to the one thread that names functions. */
	struct jit_history listed;	 /* in the map, or in a dump whose times are of no use */
	struct jit_function unfinished;	 /* the map's last line, if it lacks its end */
	struct jit_table dumped;	 /* ranked in the order of the dump */
	ARRAY(struct jit_range) changes; /* to the functions; for that thread to clear */
	struct jit_dump dump;
	uint64_t dump_size, dump_entries;
	bool is_holding_back; /* the map ends where a writer's buffer would */
	bool is_dump_foreign, was_mentioned;
};

struct jit_origin {
	uint32_t pid;
	clockid_t clock;
	uint64_t born;		    /* the time of its fork or exec; 0 if that was not seen */
	uint64_t seen;		    /* any time in its life */
	struct jit_process *parent; /* which must outlive it */
	bool has_only_dump;	    /* its pid may be another's by now */
};

/* NULL when out of memory. */
struct jit_process *jit_process_new(struct jit_directories *directories,
				    const struct jit_origin *origin);
void jit_process_free(struct jit_directories *directories, struct jit_process *process);
/* Leaves whatever is written to its files after `time` to a successor. */
void jit_process_retire(struct jit_process *process, uint64_t time);

/* Whether a file that is out of reach is likely to hold generated code. */
bool jit_may_be_in(const struct identity *identity);
/* The pid in the name of a jitdump; 0 for another file. */
uint32_t jit_dump_pid(const char *path);
/* A compiler announces its dump by mapping it as code. */
void jit_process_open_dump(struct jit_process *process, const struct tacho_mmap *mmap);

/*
 * Notes what has been added to the map, and when. Gives in how many nanoseconds to call it again,
 * or 0 when out of memory. Any thread may call it.
 */
uint64_t jit_process_watch(struct jit_process *process, bool is_urgent);
/* Adds what is new in its files to its functions and changes. False when out of memory. */
bool jit_process_read(struct jit_process *process, bool may_be_last);
/* Whether the dump ends in the midst of a record, as a writer's buffer leaves it. */
static inline bool jit_process_holds_back_dump(const struct jit_process *process)
{
	return process->dump.offset < process->dump_size && !process->dump.is_damaged;
}

/* Why the dump is not used to its end; NULL if it is, or there is none. */
const char *jit_process_dump_problem(const struct jit_process *process);
