/*
 * Probes as events of tracefs.
 *
 * They outlive a tacho that is killed, and a pid cannot tell whether their owner lives: it may be
 * of another namespace, or reused. So the owner of a group locks one byte of the file that makes
 * probes. Every mount of tracefs shows the same file, and the lock ends with its process.
 */
#include "event/planted.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "system/tracefs.h"

enum {
	SERIALS = 1024,
	/* The kernel's limit on calls that await their return. Its default misses all but ten. */
	MOST_PENDING_RETURNS = 4096,
	REMOVAL_TRIES = 50,
	REMOVAL_PAUSE_US = 4000,
};

static const char *const control_files[] = {
	[PROBE_USER] = "uprobe_events", [PROBE_KERNEL] = "kprobe_events"
};
static const char *const event_prefixes[] = { [PROBE_USER] = "uprobe", [PROBE_KERNEL] = "kprobe" };

static enum probe_kind kind_of(const struct event *event)
{
	return *event->probe == '/' ? PROBE_USER : PROBE_KERNEL;
}

static bool set_lock(int fd, short type, unsigned long pid, unsigned long serial)
{
	struct flock byte = { .l_type = type,
			      .l_start = (off_t)(pid * SERIALS + serial),
			      .l_len = 1 };

	return fcntl(fd, F_OFD_SETLK, &byte) == 0;
}

/* The kernel takes each command in one write. */
static bool send_command(int fd, struct buffer *command)
{
	errno = ENOMEM;
	return !command->failed &&
	       write(fd, command->bytes, command->size) == (ssize_t)command->size;
}

static bool remove_event(int fd, const char *group, const char *event)
{
	scoped_buffer command = { 0 };

	buffer_printf(&command, "-:%s/%s\n", group, event);
	return send_command(fd, &command);
}

static bool parse_group_name(const char *name, unsigned long *pid, unsigned long *serial)
{
	char ours[64], *end;

	if (!starts_with(name, PLANTED_PREFIX))
		return false;
	*pid = strtoul(name + strlen(PLANTED_PREFIX), &end, 10);
	*serial = *end ? strtoul(end + 1, NULL, 10) : 0;
	snprintf(ours, sizeof(ours), PLANTED_PREFIX "%lu_%lu", *pid, *serial);
	return same_string(name, ours) && *pid <= INT_MAX && *serial < SERIALS;
}

/* What cannot be removed is in use, or of the other kind, and is left for another time. */
static void remove_if_orphaned(const struct tracefs *tracefs, int fd, const char *group)
{
	scoped_names events = { 0 };
	unsigned long pid, serial;

	if (!parse_group_name(group, &pid, &serial) || !set_lock(fd, F_WRLCK, pid, serial))
		return;
	tacho_error_free(tracefs_list(tracefs, group, &events));
	array_each(event, &events)
		remove_event(fd, group, *event);
	set_lock(fd, F_UNLCK, pid, serial);
}

/* Adding to an event that exists would give it two places, so the group must be a new one. */
static struct tacho_error *claim_name(const struct tracefs *tracefs, int fd,
				      struct probe_group *group)
{
	unsigned long pid = (unsigned long)getpid();
	char name[sizeof(group->name)];

	for (unsigned serial = 0; serial < SERIALS; serial++) {
		scoped_names events = { 0 };

		if (!set_lock(fd, F_WRLCK, pid, serial))
			continue;
		snprintf(name, sizeof(name), PLANTED_PREFIX "%u_%u", (unsigned)pid, serial);
		TRY(tracefs_list(tracefs, name, &events));
		if (!events.count) {
			memcpy(group->name, name, sizeof(name));
			return NULL;
		}
		set_lock(fd, F_UNLCK, pid, serial);
	}
	return error_advise(error_os(errno, "cannot claim a group of events in tracefs"),
			    "end the programs that hold locks on its files; `lslocks` lists them");
}

static struct tacho_error *open_control(struct tracefs *tracefs, enum probe_kind kind, int *fd)
{
	struct tacho_error *error =
		tracefs_open("", tracefs)
			?: tracefs_open_to_append(tracefs, control_files[kind], fd);

	if (!error)
		return NULL;
	error = error_wrap(error, "following threads and children needs tracefs");
	if (geteuid() != 0)
		return error_advise(error, "run as root");
	return tacho_error_remedy(error)
		       ? error
		       : error_advise(error, "mount tracefs writable, and look in the kernel's log "
					     "for a security module or lockdown");
}

struct tacho_error *probes_check_access(enum probe_kind kind)
{
	scoped(tracefs_deinit) struct tracefs tracefs = { 0 };
	scoped_fd fd = -1;

	return open_control(&tracefs, kind, &fd);
}

/* Opens `tracefs`, and claims the group unless that has been done. */
static struct tacho_error *prepare_group(struct probe_group *group, enum probe_kind kind,
					 struct tracefs *tracefs)
{
	scoped_fd fd = -1;

	TRY(open_control(tracefs, kind, &fd));
	if (*group->name)
		return NULL;
	array_each(system, &tracefs->systems)
		remove_if_orphaned(tracefs, fd, *system);
	TRY(claim_name(tracefs, fd, group));
	group->fd = fd_take(&fd);
	return NULL;
}

static struct tacho_error *refused(int errnum, enum probe_kind kind)
{
	if (errnum == EADDRNOTAVAIL)
		return error_advise(
			error_new(errnum, "the kernel has several functions of that name"),
			"probe a caller, or a function that it calls");
	return error_advise(error_os(errnum, "the kernel refuses it"), "%s",
			    kind == PROBE_USER
				    ? "an offset must be at the start of an instruction"
				    : "an offset must be at the start of an instruction, and some "
				      "functions cannot be probed; error_log in tracefs says more");
}

/* A command has no quoting, so a file is named by a descriptor. */
static struct tacho_error *define(const struct probe_group *group, const char *name,
				  const struct event *event)
{
	bool on_return = event->attr.config, is_in_file = kind_of(event) == PROBE_USER;
	scoped_fd file = is_in_file ? open(event->probe, O_PATH | O_CLOEXEC) : -1;
	scoped_buffer command = { 0 };

	if (is_in_file && file < 0)
		return error_advise(error_os(errno, "cannot find %s", event->probe),
				    "give the path of a program or a library");
	buffer_char(&command, on_return ? 'r' : 'p');
	if (on_return && !is_in_file)
		buffer_printf(&command, "%d", MOST_PENDING_RETURNS);
	buffer_printf(&command, ":%s/%s ", group->name, name);
	if (is_in_file)
		buffer_printf(&command, "/proc/self/fd/%d:0x%llx\n", file, event->attr.config2);
	else
		buffer_printf(&command, "%s+%llu\n", event->probe, event->attr.config2);
	return send_command(group->fd, &command) ? NULL : refused(errno, kind_of(event));
}

struct event_name {
	char text[24];
};

static struct event_name event_name(enum probe_kind kind, unsigned number)
{
	struct event_name name;

	snprintf(name.text, sizeof(name.text), "%s%u", event_prefixes[kind], number);
	return name;
}

/*
 * To switch faster between related threads, the kernel lets them trade their inherited events. But
 * it keeps a uprobe only in processes that some event was first made for, so a thread that ends
 * with another's event takes that one's probe along. Since Linux 6.12, an event whose samples would
 * hold its own thread's count stops the trading.
 */
#define GUARD_FIELDS (PERF_SAMPLE_READ | PERF_SAMPLE_TID)

void probes_guard(const struct planted_probes *planted, struct perf_event_attr *attr)
{
	if (planted->needs_guard)
		attr->sample_type |= GUARD_FIELDS;
}

static int open_disabled(struct perf_event_attr attr, int tid, int cpu)
{
	attr.size = sizeof(attr);
	attr.disabled = 1;
	return (int)syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool kernel_has_guard(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.sample_type = GUARD_FIELDS,
					.inherit = 1,
					.exclude_kernel = 1 };
	scoped_fd fd = open_disabled(attr, 0, -1);

	/* Any other refusal will be explained when the events are opened. */
	return fd >= 0 || errno != EINVAL;
}

/* On older kernels, a CPU's event that is never enabled keeps the probe in every process. */
static struct tacho_error *keep_uprobe_in_place(struct planted_probes *planted, uint64_t id)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .config = id };

	planted->needs_guard = planted->needs_guard || kernel_has_guard();
	if (planted->needs_guard)
		return NULL;
	int anchor = open_disabled(attr, -1, sched_getcpu());

	if (anchor < 0)
		return errno == EACCES || errno == EPERM
			       ? error_advise(error_os(errno, "cannot keep it in place"),
					      "run as root")
			       : refused(errno, PROBE_USER);
	if (array_add(&planted->anchors, anchor))
		return NULL;
	close(anchor);
	return error_no_memory();
}

static struct tacho_error *plant(struct planted_probes *planted, struct event *event)
{
	scoped(tracefs_deinit) struct tracefs tracefs = { 0 };
	enum probe_kind kind = kind_of(event);
	struct probe_group *group = &planted->groups[kind];
	struct event_name name = event_name(kind, group->count);
	long id;

	TRY(prepare_group(group, kind, &tracefs));
	TRY(define(group, name.text, event));
	group->count++;
	TRY(tracefs_read_id(&tracefs, group->name, name.text, &id));
	if (id < 0)
		return error_advise(
			error_new(ENOENT, "another program has removed it from tracefs"),
			"try again");
	if (kind == PROBE_USER)
		TRY(keep_uprobe_in_place(planted, (uint64_t)id));
	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = (uint64_t)id;
	event->attr.config1 = event->attr.config2 = 0;
	event->levels_chosen = true;
	free(take(event->probe));
	return NULL;
}

struct tacho_error *probes_plant(struct planted_probes *planted, struct tacho_events *events)
{
	array_each(event, events) {
		struct tacho_error *error = event->probe ? plant(planted, event) : NULL;

		if (error)
			return error_wrap(error, "cannot place '%s'", event->name);
	}
	return NULL;
}

/* A thread that is just ending keeps its inherited event busy for a moment. */
static void remove_group(struct probe_group *group, enum probe_kind kind)
{
	for (int tries = REMOVAL_TRIES; group->count--;)
		while (!remove_event(group->fd, group->name, event_name(kind, group->count).text) &&
		       errno == EBUSY && tries-- > 0)
			usleep(REMOVAL_PAUSE_US);
	close(group->fd);
}

void probes_remove(struct planted_probes *planted)
{
	array_each(anchor, &planted->anchors)
		close(*anchor);
	free(planted->anchors.items);
	for (enum probe_kind kind = 0; kind < PROBE_KIND_COUNT; kind++)
		if (*planted->groups[kind].name)
			remove_group(&planted->groups[kind], kind);
	*planted = (struct planted_probes){ 0 };
}
