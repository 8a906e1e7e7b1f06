/* libtraceevent, in a process of its own. */
#include "export/trace_child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>

#include "base/scoped.h"

#define LONGEST_TEXT (64 * KIB)
#define LONGEST_MESSAGE (1024 * MIB)

enum {
	/* Of CPU time, for requests that take milliseconds. */
	MOST_SECONDS = 2,
	KEPT_BITS = 14,
	LONGEST_KEPT = 1024,
};

/* Payloads repeat, and the library takes microseconds for each. */
struct kept_answer {
	uint64_t hash;
	uint32_t request_size, text_size;
	uint8_t *bytes; /* the request, and then the text */
};

struct server {
	const struct trace_formats *formats;
	struct tep_handle *library;
	struct tep_event **events; /* by format; parsed on first use */
	struct kept_answer *kept;
	struct trace_seq text;
	struct cursor functions; /* of the current request */
};

static bool transfer(int socket, void *bytes, size_t size, bool sends)
{
	for (ssize_t done; size; size -= (size_t)done, bytes = (uint8_t *)bytes + done) {
		done = TEMP_FAILURE_RETRY(sends ? send(socket, bytes, size, MSG_NOSIGNAL)
						: recv(socket, bytes, size, 0));
		if (done <= 0)
			return false;
	}
	return true;
}

static bool send_message(int socket, const void *bytes, size_t size)
{
	return transfer(socket, &size, sizeof(size), true) &&
	       transfer(socket, (void *)bytes, size, true);
}

static bool receive_message(int socket, struct buffer *out)
{
	size_t size = 0;

	if (!transfer(socket, &size, sizeof(size), false) || size > LONGEST_MESSAGE ||
	    !buffer_reserve(out, size) || !transfer(socket, out->bytes + out->size, size, false))
		return false;
	out->size += size;
	return true;
}

static char *find_function(void *context, unsigned long long *address, char **module)
{
	*module = NULL;
	for (struct cursor c = ((struct server *)context)->functions; cursor_has_more(&c);) {
		struct trace_function function;

		cursor_copy(&c, &function, sizeof(function));
		const char *name = cursor_string(&c);

		if (function.address == *address) {
			*address = function.start;
			return (char *)name;
		}
	}
	return NULL;
}

static bool server_init(struct server *server)
{
	const struct trace_formats *formats = server->formats;
	struct tep_handle *library = server->library = tep_alloc();

	server->events = calloc(formats->all.count, sizeof(struct tep_event *));
	server->kept = calloc(BIT(KEPT_BITS), sizeof(*server->kept));
	if (!library || !server->events || !server->kept)
		return false;
	tep_set_file_bigendian(library,
			       formats->is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_local_bigendian(library, tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(library, formats->long_size);
	tep_set_function_resolver(library, find_function, server);
	tep_parse_printk_formats(library, formats->kernel_strings ?: "");
	trace_seq_init(&server->text);
	return true;
}

static bool format_payload(struct server *server, struct cursor c, struct buffer *texts)
{
	struct trace_request request;

	cursor_copy(&c, &request, sizeof(request));
	const struct trace_format *format = &server->formats->all.items[request.format];
	struct tep_event **event = &server->events[request.format];
	struct tep_record record = { .data = (void *)cursor_take(&c, request.payload_size, 1),
				     .size = (int)request.payload_size };

	server->functions = c;
	if (!*event)
		tep_parse_format(server->library, event, format->text, strlen(format->text),
				 format->system);
	if (!*event || (*event)->flags & TEP_EVENT_FL_FAILED ||
	    tep_find_event_by_record(server->library, &record) != *event)
		return false;
	trace_seq_reset(&server->text);
	tep_print_event(server->library, &server->text, &record, "%s", TEP_PRINT_INFO);
	buffer_add(texts, server->text.buffer,
		   strnlen(server->text.buffer, MIN(server->text.len, LONGEST_TEXT)));
	buffer_char(texts, 0);
	return !texts->failed;
}

static void keep(struct kept_answer *kept, uint64_t hash, struct cursor request, struct cursor text)
{
	size_t size = request.left + text.left;
	uint8_t *bytes = size <= LONGEST_KEPT ? realloc(kept->bytes, size) : NULL;

	if (!bytes)
		return;
	memcpy(bytes, request.at, request.left);
	memcpy(bytes + request.left, text.at, text.left);
	*kept = (struct kept_answer){ hash, (uint32_t)request.left, (uint32_t)text.left, bytes };
}

static bool answer(struct server *server, struct cursor *requests, struct buffer *texts)
{
	struct cursor request = cursor_split(requests, trace_request_size(requests->at));

	if (!request.at)
		return false;
	uint64_t hash = hash_bytes(0, request.at, request.left);
	struct kept_answer *kept = &server->kept[hash_slot(hash, KEPT_BITS)];
	size_t start = texts->size;

	if (kept->hash == hash && kept->request_size == request.left &&
	    memcmp(kept->bytes, request.at, request.left) == 0) {
		buffer_add(texts, kept->bytes + request.left, kept->text_size);
		return !texts->failed;
	}
	if (!format_payload(server, request, texts))
		return false;
	keep(kept, hash, request, cursor_over(texts->bytes + start, texts->size - start));
	return true;
}

/* Its crash is to leave no message and no core, and not to keep the parent's output open. */
static void isolate(void)
{
	int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
	sigset_t none;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (nowhere < 0 || dup2(nowhere, fd) < 0)
			close(fd);
	prctl(PR_SET_DUMPABLE, 0);
	signal(SIGVTALRM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void serve(int socket, const struct trace_formats *formats)
{
	struct server server = { .formats = formats };
	struct buffer requests = { 0 }, texts = { 0 };

	socket = fcntl(socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	isolate();
	for (bool works = true; works && receive_message(socket, &requests);) {
		struct cursor c = cursor_over(requests.bytes, requests.size);

		setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = MOST_SECONDS },
			  NULL);
		works = server.library || server_init(&server);
		while (works && cursor_has_more(&c))
			works = answer(&server, &c, &texts);
		works = works && send_message(socket, texts.bytes, texts.size);
		requests.size = texts.size = 0;
	}
	_exit(EXIT_SUCCESS);
}

static struct tacho_error *cannot_start(void)
{
	return error_advise(error_os(errno, "cannot start a process to format tracepoints"),
			    "raise `ulimit -u` and `ulimit -n`, or use --json or -F -trace");
}

struct tacho_error *trace_child_start(struct trace_child *child,
				      const struct trace_formats *formats)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return cannot_start();
	scoped_fd ours = ends[0];
	scoped_fd theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return cannot_start();
	if (!pid) {
		close(ours);
		serve(theirs, formats);
	}
	*child = (struct trace_child){ pid, fd_take(&ours) };
	return NULL;
}

void trace_child_ask(struct trace_child *child, struct cursor requests)
{
	if (!send_message(child->socket, requests.at, requests.left))
		trace_child_stop(child);
}

bool trace_child_hear(struct trace_child *child, struct buffer *texts)
{
	if (child->pid && receive_message(child->socket, texts))
		return true;
	trace_child_stop(child);
	return false;
}

void trace_child_stop(struct trace_child *child)
{
	if (!child->pid)
		return;
	/* That ends it as soon as it sends or receives. */
	shutdown(child->socket, SHUT_RDWR);
	close(child->socket);
	TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
	child->pid = 0;
}
