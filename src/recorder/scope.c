/* Where the events of a recording are opened. */
#include "recorder/scope.h"

#include "base/map.h"
#include "base/scoped.h"
#include "event/open.h"

static struct tacho_error *resolve(const struct record_options *options, struct tacho_target given,
				   int command, struct target *out)
{
	int ourselves = 0;

	given.size = sizeof(given);
	if (options->scope.processes.count && options->inherits)
		given.flags |= TACHO_TARGET_DESCENDANTS;
	given.cpus = given.cpus ?: "all";
	/* A user's threads are added afterwards, to a target that must be one of threads. */
	if (records_command(options) || options->scope.has_user) {
		given.threads = options->scope.has_user ? &ourselves : &command;
		given.thread_count = 1;
	}
	TRY(target_resolve("", &given, out));
	if (!cpus_count(&out->cpus))
		return error_advise(error_new(ENODEV, "/sys lists no online CPU"),
				    "mount the kernel's own sysfs on /sys");
	return options->scope.has_user ? target_take_user(out, options->scope.user) : NULL;
}

struct tacho_error *scope_of_samples(const struct record_options *options, int command,
				     const char *cgroup, struct target *out)
{
	const struct record_scope *scope = &options->scope;
	/* As in perf, -t means those threads and no others. */
	bool inherits = options->inherits && (scope->processes.count || !scope->threads.count);
	struct tacho_target given = {
		.flags = (inherits ? TACHO_TARGET_INHERIT : 0) |
			 (records_command(options) && !options->delay ? TACHO_TARGET_FROM_EXEC : 0),
		.threads = scope->threads.items,
		.thread_count = scope->threads.count,
		.processes = scope->processes.items,
		.process_count = scope->processes.count,
		.cpus = scope->cpus,
		.cgroup = cgroup,
	};

	return resolve(options, given, command, out);
}

static struct tacho_error *add_processes_of(const struct thread_ids *threads, struct map *seen,
					    struct thread_ids *out)
{
	array_each(tid, threads) {
		int pid = thread_status_read(*tid).pid;

		if (pid && !map_get(seen, (uint64_t)pid).number &&
		    (!map_put_number(seen, (uint64_t)pid, 1) || !array_add(out, pid)))
			return error_no_memory();
	}
	return NULL;
}

static struct tacho_error *check_running(const struct thread_ids *ids, const char *kind)
{
	array_each(id, ids)
		if (!thread_status_read(*id).pid)
			return error_advise(error_new(ESRCH, "there is no %s %d", kind, *id),
					    "check its id with `ps -eL`");
	return NULL;
}

struct tacho_error *scope_of_sideband(const struct record_options *options, int command,
				      struct target *out)
{
	const struct record_scope *scope = &options->scope;
	scoped(thread_ids_deinit) struct thread_ids processes = { 0 };
	scoped(map_deinit) struct map seen = { 0 };

	TRY(check_running(&scope->processes, "process"));
	TRY(check_running(&scope->threads, "thread"));
	TRY(add_processes_of(&scope->processes, &seen, &processes));
	TRY(add_processes_of(&scope->threads, &seen, &processes));
	if (!processes.count && (scope->processes.count || scope->threads.count))
		return error_advise(error_new(ESRCH, "the target has ended"),
				    "check its id with `ps -eL`");
	struct tacho_target given = { .flags = TACHO_TARGET_INHERIT |
					       (records_command(options) ? TACHO_TARGET_FROM_EXEC
									 : 0),
				      .processes = processes.items,
				      .process_count = processes.count };

	return resolve(options, given, command, out);
}

struct tacho_error *scope_explain_denial(struct tacho_error *error, struct tacho_events *events,
					 const struct target *target)
{
	struct event_place place = { target->threads.count ? target->threads.items[0] : -1,
				     cpus_next(&target->cpus, -1), -1, -1 };

	return events_explain_denial(error, events, place);
}

struct tacho_error *scope_list_processes(const struct target *sideband, struct thread_ids *out)
{
	if (!sideband->threads.count)
		return processes_of_machine("", out);
	array_each(pid, &sideband->processes)
		if (!array_add(out, *pid))
			return error_no_memory();
	return NULL;
}
