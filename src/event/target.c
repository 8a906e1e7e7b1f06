/* A target, checked and spelled out as threads and CPUs. */
#include "event/target.h"

#include <strings.h>

#include "base/clock.h"
#include "base/options.h"
#include "base/scoped.h"
#include "system/cgroup.h"

_Static_assert(sizeof(struct tacho_target) == 64, "no padding");

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

/* A thread that is named twice must not be counted twice. */
static void sort_unique(struct thread_ids *ids)
{
	size_t kept = 0;

	array_sort(ids, compare_ids);
	array_each(id, ids)
		if (!kept || ids->items[kept - 1] != *id)
			ids->items[kept++] = *id;
	ids->count = kept;
}

static struct tacho_error *add_ids(struct thread_ids *out, const int32_t *ids, size_t count,
				   int own)
{
	if (!count != !ids)
		return error_advise(
			error_new(EINVAL,
				  "a target has ids without a count, or a count without ids"),
			"set both, or neither");
	for (size_t i = 0; i < count; i++) {
		if (ids[i] < 0)
			return error_advise(error_new(EINVAL, "%d is no thread or process", ids[i]),
					    "to measure all of them, give CPUs alone");
		if (!array_add(out, ids[i] ?: own))
			return error_no_memory();
	}
	sort_unique(out);
	return NULL;
}

static bool contains(const struct thread_ids *ids, int id)
{
	return ids->count && bsearch(&id, ids->items, ids->count, sizeof(id), compare_ids);
}

static struct tacho_error *list_threads_of_user(struct target *target)
{
	TRY(processes_of_user(target->user, &target->processes));
	TRY(threads_of_survivors("", &target->processes, &target->threads));
	sort_unique(&target->threads);
	if (target->threads.count)
		return NULL;
	return error_advise(
		error_new(ESRCH, "user %u has no process that you may measure", target->user),
		"look with `ps -u %u`; another user's processes need root", target->user);
}

static struct tacho_error *find_family(struct target *target)
{
	target->processes.count = 0;
	array_each(pid, &target->founders)
		if (!array_add(&target->processes, *pid))
			return error_no_memory();
	TRY(processes_add_descendants(&target->processes, &target->barred));
	sort_unique(&target->processes);
	return NULL;
}

static struct tacho_error *list_threads(struct target *target)
{
	if (target->has_user)
		return list_threads_of_user(target);
	array_each(tid, &target->named)
		if (!array_add(&target->threads, *tid))
			return error_no_memory();
	if (target->has_all_threads)
		TRY(threads_of_machine(target->root, &target->threads));
	if (target->founders.count)
		TRY(find_family(target)
			    ?: threads_of_survivors(target->root, &target->processes,
						    &target->threads));
	else
		array_each(pid, &target->processes)
			TRY(threads_of_process(target->root, *pid, &target->threads));
	sort_unique(&target->threads);
	if (target->processes.count && !target->threads.count)
		return error_advise(
			error_new(ESRCH, "process %d has ended", target->processes.items[0]),
			"check its id with `ps`");
	return NULL;
}

struct tacho_error *target_take_all_threads(struct target *target)
{
	target->has_all_threads = true;
	target->has_cpus = false;
	return list_threads(target);
}

struct tacho_error *target_take_user(struct target *target, uid_t user)
{
	target->named.count = target->threads.count = 0;
	target->has_user = true;
	target->user = user;
	return list_threads(target);
}

/* A shell or a build starts children without pause, and one that ends at once is no loss. */
static bool is_fleeting_child(const struct target *target, int tid, uint64_t deadline)
{
	if (!target->founders.count || !contains(&target->processes, tid))
		return false;
	for (char state; (state = thread_status_read(tid).state) && state != 'Z'; usleep(500))
		if (clock_ns(CLOCK_MONOTONIC) > deadline)
			return false;
	return true;
}

static bool has_lasting_newcomer(const struct target *target, const struct thread_ids *threads,
				 const struct thread_ids *before)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + 10 * MILLISECOND;

	array_each(tid, threads)
		if (!contains(before, *tid) && !is_fleeting_child(target, *tid, deadline))
			return true;
	return false;
}

/*
 * The search for descendants reads all of /proc, and a busy program starts a thread meanwhile. So
 * the known processes are looked at first.
 */
static struct tacho_error *refresh_family(struct target *target, const struct thread_ids *before,
					  bool *has_new_threads)
{
	TRY(threads_of_survivors(target->root, &target->processes, &target->threads));
	array_each(tid, &target->named)
		if (!array_add(&target->threads, *tid))
			return error_no_memory();
	sort_unique(&target->threads);
	*has_new_threads = has_lasting_newcomer(target, &target->threads, before);
	if (*has_new_threads)
		return NULL;
	scoped(thread_ids_deinit) struct thread_ids known = target->processes;
	scoped(thread_ids_deinit) struct thread_ids found = { 0 };
	scoped(thread_ids_deinit) struct thread_ids their_threads = { 0 };

	target->processes = (struct thread_ids){ 0 };
	TRY(find_family(target));
	array_each(pid, &target->processes)
		if (!contains(&known, *pid) && !array_add(&found, *pid))
			return error_no_memory();
	TRY(threads_of_survivors(target->root, &found, &their_threads));
	*has_new_threads = has_lasting_newcomer(target, &their_threads, before);
	array_each(tid, &their_threads)
		if (!array_add(&target->threads, *tid))
			return error_no_memory();
	if (their_threads.count)
		sort_unique(&target->threads);
	return NULL;
}

struct tacho_error *target_refresh(struct target *target, bool *has_new_threads)
{
	scoped(thread_ids_deinit) struct thread_ids before = target->threads;

	target->threads = (struct thread_ids){ 0 };
	*has_new_threads = false;
	if (target->founders.count)
		return refresh_family(target, &before, has_new_threads);
	struct tacho_error *error = list_threads(target);

	*has_new_threads = has_lasting_newcomer(target, &target->threads, &before);
	return error;
}

static struct tacho_error *resolve_threads(const struct tacho_target *given, struct target *out)
{
	TRY(add_ids(&out->named, given->threads, given->thread_count, gettid()));
	TRY(add_ids(&out->processes, given->processes, given->process_count, getpid()));
	if (!given->threads && !given->processes && !given->cpus && !given->cgroup &&
	    !array_add(&out->named, gettid()))
		return error_no_memory();
	/* Without descendants first, since each process that was asked for must exist. */
	TRY(list_threads(out));
	if (!(given->flags & TACHO_TARGET_DESCENDANTS))
		return NULL;
	TRY(add_ids(&out->founders, given->processes, given->process_count, getpid()));
	out->threads.count = 0;
	return list_threads(out);
}

static struct tacho_error *resolve_cpus(const char *list, struct target *out)
{
	out->cpus = out->online;
	if (!list || strcasecmp(list, "all") == 0)
		return NULL;
	TRY(cpus_parse(list, &out->cpus));
	if (!cpus_count(&out->cpus))
		return error_advise(error_new(EINVAL, "the list of CPUs is empty"),
				    "write \"all\", or numbers and ranges as in 0,2-3");
	for (int cpu = -1; (cpu = cpus_next(&out->cpus, cpu)) >= 0;)
		if (!cpus_has(&out->online, cpu))
			return error_advise(
				error_new(ENODEV, "CPU %d is offline or does not exist", cpu),
				"/sys/devices/system/cpu/online lists those that can be measured");
	return NULL;
}

struct tacho_error *target_resolve(const char *root, const struct tacho_target *given,
				   struct target *out)
{
	struct tacho_target ours;

	*out = (struct target){ .root = root, .cgroup_fd = -1 };
	TRY(options_import(&ours, sizeof(ours), given, "tacho_target"));
	TRY(options_check_flags(ours.flags,
				TACHO_TARGET_INHERIT | TACHO_TARGET_FROM_EXEC |
					TACHO_TARGET_DESCENDANTS,
				"tacho_target"));
	TRY(resolve_threads(&ours, out));
	if (ours.cgroup && out->threads.count)
		return error_advise(error_new(EINVAL, "a target has both a cgroup and threads"),
				    "give one or the other");
	if ((ours.flags & TACHO_TARGET_FROM_EXEC) && !out->threads.count)
		return error_advise(
			error_new(EINVAL,
				  "only a thread or a process can be measured from its exec"),
			"drop the flag, and enable the events yourself");
	out->has_cpus = ours.cpus || ours.cgroup;
	out->inherits = (ours.flags & TACHO_TARGET_INHERIT) && out->threads.count;
	out->starts_at_exec = ours.flags & TACHO_TARGET_FROM_EXEC;
	struct tacho_error *error = cpus_read(root, "online", &out->online);

	/* A thread can count itself where /sys is not mounted. */
	if (error && (out->has_cpus || out->inherits))
		return error;
	tacho_error_free(error);
	TRY(resolve_cpus(ours.cpus, out));
	return ours.cgroup ? cgroup_open(root, ours.cgroup, &out->cgroup_fd) : NULL;
}

void target_deinit(struct target *target)
{
	free(target->threads.items);
	free(target->named.items);
	free(target->processes.items);
	free(target->founders.items);
	fd_release(&target->cgroup_fd);
}

void target_make_mappable(struct target *target)
{
	target->has_cpus |= target->inherits;
}

bool target_is_caller_alone(const struct target *target)
{
	return target->threads.count == 1 && target->threads.items[0] == gettid() &&
	       !target->inherits;
}

bool target_names_thread(const struct target *target, int tid)
{
	return contains(&target->named, tid);
}
