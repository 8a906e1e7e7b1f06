/* A sealed copy of /proc/kallsyms. */
#include "broker/symbols.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/scoped.h"

#define KALLSYMS "/proc/kallsyms"
#define SLICE (32 * KIB)
#define RECENT (2 * SECOND)

static void stop_reading(struct symbols *symbols)
{
	fd_release(&symbols->source);
	buffer_deinit(&symbols->text);
}

void symbols_deinit(struct symbols *symbols)
{
	stop_reading(symbols);
	fd_release(&symbols->copy);
}

static struct tacho_error *read_slice(struct symbols *symbols, bool *is_whole)
{
	if (symbols->source < 0)
		symbols->source = open(KALLSYMS, O_RDONLY | O_CLOEXEC);
	if (symbols->source < 0)
		return error_os(errno, "cannot open " KALLSYMS);
	for (size_t goal = symbols->text.size + SLICE; symbols->text.size < goal && !*is_whole;) {
		void *end = buffer_reserve(&symbols->text, SLICE);

		if (!end)
			return error_no_memory();
		ssize_t size = read(symbols->source, end, SLICE);

		if (size < 0)
			return error_os(errno, "cannot read " KALLSYMS);
		symbols->text.size += (size_t)size;
		*is_whole = !size;
	}
	return NULL;
}

/* Clients can keep a copy for ever, so there is a new one only if the symbols have changed. */
static struct tacho_error *seal(struct symbols *symbols)
{
	uint64_t hash = hash_bytes(0, symbols->text.bytes, symbols->text.size);

	if (symbols->copy < 0 || hash != symbols->hash) {
		scoped_fd copy = memfd_create("kallsyms", MFD_CLOEXEC | MFD_ALLOW_SEALING);

		if (copy < 0 || !file_write_at(copy, symbols->text.bytes, symbols->text.size, 0) ||
		    fcntl(copy, F_ADD_SEALS,
			  F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL))
			return error_os(errno, "cannot copy " KALLSYMS);
		fd_release(&symbols->copy);
		symbols->copy = fd_take(&copy);
	}
	symbols->hash = hash;
	symbols->copied_at = clock_ns(CLOCK_MONOTONIC);
	return NULL;
}

struct tacho_error *symbols_advance(struct symbols *symbols, bool *is_ready)
{
	*is_ready = symbols->copy >= 0 && clock_ns(CLOCK_MONOTONIC) < symbols->copied_at + RECENT;
	if (*is_ready)
		return NULL;
	struct tacho_error *error = read_slice(symbols, is_ready);

	if (!error && *is_ready)
		error = seal(symbols);
	if (error || *is_ready)
		stop_reading(symbols);
	return error;
}

struct tacho_error *symbols_open(const struct symbols *symbols, int *fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", symbols->copy);
	*fd = open(path, O_RDONLY | O_CLOEXEC);
	return *fd < 0 ? error_os(errno, "cannot open the copy of " KALLSYMS) : NULL;
}
