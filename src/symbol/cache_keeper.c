/* Puts the binaries that a recording hits into the build cache. */
#include "symbol/cache_keeper.h"

#include <fcntl.h>

#include "symbol/debug_file.h"
#include "symbol/store.h"

enum {
	/* Each holds a descriptor, which the recorder needs more. */
	MOST_WAITING = 64
};

static void *work(void *context)
{
	struct cache_keeper *keeper = context;

	for (;;) {
		struct cache_job job = { 0 };

		pthread_mutex_lock(&keeper->lock);
		keeper->is_working = keeper->jobs.count;
		if (keeper->is_working)
			job = keeper->jobs.items[--keeper->jobs.count];
		pthread_mutex_unlock(&keeper->lock);
		if (!job.elf)
			return NULL;
		build_cache_add(job.elf, job.kind);
		elf_close(job.elf);
	}
}

static void add_job(struct cache_keeper *keeper, const struct elf_image *elf, enum cached_kind kind)
{
	struct cache_job job = { elf_open_member(fcntl(elf->fd, F_DUPFD_CLOEXEC, 0), elf->base),
				 kind };

	if (!job.elf)
		return;
	pthread_mutex_lock(&keeper->lock);
	bool is_added = keeper->jobs.count < MOST_WAITING && array_add(&keeper->jobs, job);
	bool needs_thread = is_added && !keeper->is_working;

	keeper->is_working |= is_added;
	pthread_mutex_unlock(&keeper->lock);
	if (!is_added)
		elf_close(job.elf);
	if (!needs_thread)
		return;
	thread_join(&keeper->thread);
	/* Without a thread, the jobs are done at the end. */
	tacho_error_free(thread_start(&keeper->thread, "tacho-cache", work, keeper));
}

/* Such a file stays until an upgrade, unlike one of the same name in a container. */
static bool is_installed_here(const struct binary *binary)
{
	const struct stat *own = &binary->code.elf->status;
	struct stat status;

	return path_is_packaged(binary->path) && !stat(binary->path, &status) &&
	       status.st_dev == own->st_dev && status.st_ino == own->st_ino;
}

void cache_keeper_offer(struct cache_keeper *keeper, const struct binary *binary)
{
	const struct elf_image *elf = binary->code.elf;
	bool has_debug_file =
		debug_file_has_dwarf(binary->debug) || debug_file_has_frames(binary->debug);

	if (!elf || !elf->build_id.size || !(has_debug_file || debug_file_has_dwarf(elf)))
		return;
	uint64_t key = hash_bytes(0, elf->build_id.bytes, elf->build_id.size);

	if (map_get(&keeper->seen, key).number || !map_put_number(&keeper->seen, key, 1) ||
	    is_installed_here(binary))
		return;
	add_job(keeper, elf, CACHED_BINARY);
	if (has_debug_file)
		add_job(keeper, binary->debug, CACHED_DEBUG_FILE);
}

void cache_keeper_deinit(struct cache_keeper *keeper)
{
	thread_join(&keeper->thread);
	work(keeper);
	free(keeper->jobs.items);
	map_deinit(&keeper->seen);
}
