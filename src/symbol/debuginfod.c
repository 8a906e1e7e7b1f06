/* Files from debuginfod servers. The library brings in libcurl, so it is loaded on first use. */
#include "symbol/debuginfod.h"

#include <dlfcn.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/safe_path.h"
#include "base/scoped.h"

enum {
	DEFAULT_PATIENCE_SECONDS = 10
};

typedef int find_function(void *client, const unsigned char *id, int size, char **path);
typedef int progress_function(void *client, long done, long size);

struct debuginfod_session {
	void *client;
	find_function *find_debug_file, *find_executable;
	void (*end)(void *client);
	long patience_seconds; /* no limit unless it is positive */
	bool has_given_up, has_mentioned;
	/* Of the present request. */
	const struct debuginfod *owner;
	const char *name;
	long done;
	uint64_t last_progress;
	bool has_timed_out;
};

/* A callback gets only the client, so it looks up the way to the session anew. */
static struct debuginfod_session *session_of(void *client)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NOLOAD);
	void *(*get)(void *) = library ? dlsym(library, "debuginfod_get_user_data") : NULL;
	struct debuginfod_session *session = get ? get(client) : NULL;

	if (library)
		dlclose(library);
	return session;
}

/* Anything but 0 ends the request. */
static int on_progress(void *client, long done, long size)
{
	struct debuginfod_session *session = session_of(client);
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (!session)
		return 1;
	/* Until a server answers, `done` only counts the library's rounds of waiting. */
	if (done > session->done + (size <= 0))
		session->last_progress = now;
	session->done = done;
	if (session->owner->on_download)
		session->owner->on_download(session->name, size > 0 ? (uint64_t)done : 0,
					    size > 0 ? (uint64_t)size : 0);
	session->has_timed_out =
		session->patience_seconds > 0 &&
		(now - session->last_progress) / SECOND >= (uint64_t)session->patience_seconds;
	return session->has_timed_out;
}

static struct debuginfod_session *start_session(const struct debuginfod *debuginfod)
{
	/* Never closed: the libraries under it leave handlers behind. */
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	scoped_memory struct debuginfod_session *session = calloc(1, sizeof(*session));
	const char *patience = getenv("DEBUGINFOD_TIMEOUT");

	if (!library || !session)
		return NULL;
	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	void (*set_progress)(void *, progress_function *) =
		dlsym(library, "debuginfod_set_progressfn");
	void (*set_user_data)(void *, void *) = dlsym(library, "debuginfod_set_user_data");

	*session = (struct debuginfod_session){
		.find_debug_file = dlsym(library, "debuginfod_find_debuginfo"),
		.find_executable = dlsym(library, "debuginfod_find_executable"),
		.end = dlsym(library, "debuginfod_end"),
		.patience_seconds =
			patience ? strtol(patience, NULL, 10) : DEFAULT_PATIENCE_SECONDS,
		.owner = debuginfod,
	};
	if (!begin || !set_progress || !set_user_data || !session->find_debug_file ||
	    !session->find_executable || !session->end)
		return NULL;
	session->client = begin();
	if (!session->client)
		return NULL;
	set_user_data(session->client, session);
	set_progress(session->client, on_progress);
	return take(session);
}

void debuginfod_deinit(struct debuginfod *debuginfod)
{
	if (debuginfod->session)
		debuginfod->session->end(debuginfod->session->client);
	free(debuginfod->session);
}

/* As debuginfod-find(1) describes it. */
static void add_cache(struct buffer *out)
{
	const char *own = getenv("DEBUGINFOD_CACHE_PATH"), *base = getenv("XDG_CACHE_HOME");

	if (own)
		buffer_text(out, own);
	else if (base)
		buffer_printf(out, "%s/debuginfod_client", base);
	else
		buffer_printf(out, "%s/.cache/debuginfod_client", getenv("HOME") ?: "");
}

static bool is_only_roots(const char *directory)
{
	scoped_buffer path = { 0 };
	struct stat status;

	for (const char *end = directory; *end;) {
		end = strchrnul(end + 1, '/');
		path.size = 0;
		buffer_add(&path, directory, (size_t)(end - directory));
		scoped_fd fd = safe_path_open_directory(AT_FDCWD, buffer_string(&path));

		if (fd < 0)
			return errno == ENOENT;
		if (path.failed || fstat(fd, &status) || status.st_uid)
			return false;
	}
	return true;
}

/*
 * The library follows any link in its cache, and under sudo that may be another user's. It prefers
 * one of an older name in HOME.
 */
static bool may_write_cache(void)
{
	scoped_buffer cache = { 0 };

	add_cache(&cache);
	return geteuid() ||
	       (is_only_roots(buffer_string(&cache)) && !cache.failed &&
		(getenv("DEBUGINFOD_CACHE_PATH") || is_only_roots(getenv("HOME") ?: "")));
}

static void add_cached_path(struct buffer *out, const struct build_id *id, bool wants_debug_file)
{
	char text[BUILD_ID_TEXT_SIZE];

	add_cache(out);
	build_id_format(id, text);
	buffer_printf(out, "/%s/%s", text, wants_debug_file ? "debuginfo" : "executable");
}

static int request(struct debuginfod_session *session, const struct build_id *id,
		   bool wants_debug_file)
{
	scoped_buffer cached = { 0 };
	struct stat status;

	add_cached_path(&cached, id, wants_debug_file);
	if (session->has_given_up)
		return file_open_regular(buffer_string(&cached));
	session->done = 0;
	session->has_timed_out = false;
	session->last_progress = clock_ns(CLOCK_MONOTONIC);
	int fd = (wants_debug_file ? session->find_debug_file : session->find_executable)(
		session->client, id->bytes, id->size, NULL);

	if (fd >= 0)
		return fd;
	session->has_given_up = session->has_timed_out || fd == -ETIME || fd == -ETIMEDOUT;
	/* The library takes a cancelled request for a miss, and marks it so for every program. */
	if (session->has_timed_out && !lstat(buffer_string(&cached), &status) && !status.st_size)
		unlink(buffer_string(&cached));
	/* A URL may hold a password, and a page repeats the notices. */
	if (session->has_given_up)
		notice(session->owner->notices,
		       "no answer from the debuginfod server, so nothing more is downloaded; raise "
		       "DEBUGINFOD_TIMEOUT or unset DEBUGINFOD_URLS");
	else if (fd != -ENOENT && !session->has_mentioned)
		notice(session->owner->notices,
		       "cannot download from the debuginfod server: %s; check DEBUGINFOD_URLS",
		       strerror(-fd));
	session->has_mentioned |= fd != -ENOENT;
	return -1;
}

int debuginfod_fetch(struct debuginfod *debuginfod, const struct build_id *id,
		     bool wants_debug_file, const char *name)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	if (!urls || !urls[strspn(urls, " ")] || !id->size || debuginfod->is_unavailable)
		return -1;
	if (!debuginfod->session && !may_write_cache()) {
		debuginfod->is_unavailable = true;
		notice(debuginfod->notices, "nothing is downloaded, since the cache would be in "
					    "another user's directory; "
					    "use `sudo -H`, or set DEBUGINFOD_CACHE_PATH");
		return -1;
	}
	struct debuginfod_session *session = debuginfod->session =
		debuginfod->session ?: start_session(debuginfod);

	if (!session) {
		debuginfod->is_unavailable = true;
		notice(debuginfod->notices, "DEBUGINFOD_URLS is set, but libdebuginfod.so.1 cannot "
					    "be loaded; install libdebuginfod1");
		return -1;
	}
	session->name = file_base_name(name);
	return request(session, id, wants_debug_file);
}
