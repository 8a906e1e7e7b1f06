/* A target, checked and spelled out as threads and CPUs. */
#include "event/target.h"

#include <strings.h>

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

static struct tacho_error *check_id(int32_t id)
{
	return id < 0 ? error_advise(error_new(EINVAL, "%d is no thread or process", id),
				     "to measure all of them, give CPUs alone")
		      : NULL;
}

static struct tacho_error *add_named_thread(struct target *target, int32_t id)
{
	int tid = id ?: gettid();

	TRY(check_id(id));
	return array_add(&target->threads, tid) && array_add(&target->named, tid)
		       ? NULL
		       : error_no_memory();
}

static struct tacho_error *resolve_threads(const char *root, const struct tacho_target *given,
					   struct target *out)
{
	if ((given->thread_count && !given->threads) || (given->process_count && !given->processes))
		return error_advise(error_new(EINVAL, "a target has a count of ids but no ids"),
				    "set both, or neither");
	for (size_t i = 0; i < given->thread_count; i++)
		TRY(add_named_thread(out, given->threads[i]));
	for (size_t i = 0; i < given->process_count; i++) {
		TRY(check_id(given->processes[i]));
		TRY(threads_of_process(root, given->processes[i] ?: getpid(), &out->threads));
	}
	if (!given->thread_count && !given->process_count && !given->cpus && !given->cgroup)
		TRY(add_named_thread(out, 0));
	if (given->process_count && !out->threads.count)
		return error_advise(error_new(ESRCH, "process %d has ended", given->processes[0]),
				    "check its id with `ps`");
	sort_unique(&out->threads);
	sort_unique(&out->named);
	return NULL;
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

	*out = (struct target){ .cgroup_fd = -1 };
	TRY(options_import(&ours, sizeof(ours), given, "tacho_target"));
	TRY(options_check_flags(ours.flags, TACHO_TARGET_INHERIT | TACHO_TARGET_FROM_EXEC,
				"tacho_target"));
	TRY(resolve_threads(root, &ours, out));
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
	return target->named.count &&
	       bsearch(&tid, target->named.items, target->named.count, sizeof(tid), compare_ids);
}
