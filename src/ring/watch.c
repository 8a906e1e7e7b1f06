/* The library's side-band: watches with their callbacks, on the side-band thread. */
#include <stdatomic.h>
#include <tacho/sideband.h>

#include "base/map.h"
#include "base/options.h"
#include "base/scoped.h"
#include "ring/sideband.h"

_Static_assert(sizeof(struct tacho_watch) == 56, "no padding");

#define DEFAULT_RING_SIZE (64 * KIB)

enum {
	ALL_KINDS = 2 * TACHO_WATCH_BPF - 1
};

struct listener {
	tacho_sideband_callback *callback;
	void *context;
};

struct watch {
	struct event_set set;
	struct ring_set rings;
	struct listener listener;
};

struct tacho_sideband {
	ARRAY(struct watch *) watches;
	struct map watch_by_id;
	struct listener for_all, for_unmatched;
	struct sideband *thread; /* while it runs */
	bool has_run;
	int pid; /* of the process that started it */
	_Atomic uint64_t unmatched, reported_lost;
};

static void watch_release(struct watch **watch)
{
	if (!*watch)
		return;
	ring_set_unmap(&(*watch)->rings);
	event_set_deinit(&(*watch)->set);
	free(*watch);
}

struct tacho_error *tacho_sideband_new(struct tacho_sideband **out)
{
	*out = calloc(1, sizeof(**out));
	return *out ? NULL : error_no_memory();
}

void tacho_sideband_free(struct tacho_sideband *sideband)
{
	if (!sideband)
		return;
	tacho_error_free(tacho_sideband_stop(sideband));
	array_each(watch, &sideband->watches)
		watch_release(watch);
	free(sideband->watches.items);
	map_deinit(&sideband->watch_by_id);
	free(sideband);
}

/* Opening drops what the kernel is too old for, and the watch would then be mute. */
static struct tacho_error *check_kinds_kept(const struct perf_event_attr *attr, uint64_t kinds)
{
	if (((kinds & TACHO_WATCH_CGROUPS) && !attr->cgroup) ||
	    ((kinds & TACHO_WATCH_KSYMBOLS) && !attr->ksymbol) ||
	    ((kinds & TACHO_WATCH_BPF) && !attr->bpf_event))
		return error_advise(error_new(EOPNOTSUPP,
					      "this kernel is too old to report cgroups, kernel "
					      "symbols or BPF programs"),
				    "use Linux 5.7 or later, or watch without them");
	return NULL;
}

static struct tacho_error *open_watch(struct watch *watch, const struct tacho_watch *options)
{
	scoped(target_deinit) struct target target = { .cgroup_fd = -1 };
	uint64_t pages = options->ring_pages ?: MAX(DEFAULT_RING_SIZE / ring_page_size(), 1);
	struct tacho_events *events = &watch->set.events;

	TRY(options_check_flags(options->kinds, ALL_KINDS, "tacho_watch"));
	TRY(ring_check_pages(pages));
	if (!options->kinds && !options->events)
		return error_advise(error_new(EINVAL, "a watch asks for nothing"),
				    "set its kinds, such as TACHO_WATCH_MMAP");
	TRY(target_resolve("", options->target, &target));
	target_make_mappable(&target);
	TRY(options->events ? events_copy(options->events, events) : sideband_add_carrier(events));
	/* Only the first, or each record would come once for every event. */
	array_each(event, events)
		sideband_prepare(&event->attr, event == events->items ? options->kinds : 0);
	TRY(event_set_open(&watch->set, &target, false));
	TRY(check_kinds_kept(&events->items->attr, options->kinds));
	watch->listener = (struct listener){ options->callback, options->context };
	return ring_set_map(&watch->rings, &watch->set, pages * ring_page_size(), false);
}

static struct tacho_error *check_stopped(const struct tacho_sideband *sideband)
{
	return sideband->thread ? error_advise(error_new(EBUSY, "the side-band thread is running"),
					       "stop it first")
				: NULL;
}

struct tacho_error *tacho_sideband_add(struct tacho_sideband *sideband,
				       const struct tacho_watch *watch)
{
	scoped(watch_release) struct watch *added = calloc(1, sizeof(*added));
	struct tacho_watch options;

	TRY(check_stopped(sideband));
	TRY(options_import(&options, sizeof(options), watch, "tacho_watch"));
	if (!added)
		return error_no_memory();
	TRY(open_watch(added, &options));
	/* Ids are never reused, so those of a watch that fails here will never be looked up. */
	array_each(descriptor, &added->set.descriptors)
		if (!map_put(&sideband->watch_by_id, descriptor->id, added))
			return error_no_memory();
	if (!array_add(&sideband->watches, added))
		return error_no_memory();
	added = NULL;
	return NULL;
}

void tacho_sideband_set_callback(struct tacho_sideband *sideband, tacho_sideband_callback *callback,
				 void *context)
{
	sideband->for_all = (struct listener){ callback, context };
}

void tacho_sideband_set_unmatched(struct tacho_sideband *sideband,
				  tacho_sideband_callback *callback, void *context)
{
	sideband->for_unmatched = (struct listener){ callback, context };
}

static void dispatch(void *context, const struct tacho_record *record)
{
	struct tacho_sideband *sideband = context;
	const struct watch *watch = map_get(&sideband->watch_by_id, record->id).pointer;
	const struct listener *listener =
		watch && watch->listener.callback ? &watch->listener : &sideband->for_all;

	if (record->type == PERF_RECORD_LOST)
		sideband->reported_lost += record->lost.count;
	if (!watch || !listener->callback) {
		sideband->unmatched++;
		listener = &sideband->for_unmatched;
	}
	if (listener->callback)
		listener->callback(listener->context, record);
}

static struct tacho_error *start(struct tacho_sideband *sideband)
{
	sideband->pid = getpid();
	TRY(sideband_new((struct sideband_handler){ .on_record = dispatch, .context = sideband },
			 &sideband->thread));
	array_each(watch, &sideband->watches)
		TRY(sideband_watch(sideband->thread, &(*watch)->set, &(*watch)->rings));
	/* Before the events, or it would report its own start. */
	TRY(sideband_start(sideband->thread));
	array_each(watch, &sideband->watches)
		if (!(*watch)->set.events.items[0].attr.enable_on_exec || sideband->has_run)
			TRY(event_set_enable(&(*watch)->set, true));
	sideband->has_run = true;
	return NULL;
}

struct tacho_error *tacho_sideband_start(struct tacho_sideband *sideband)
{
	TRY(check_stopped(sideband));
	struct tacho_error *error = start(sideband);

	return error ? error_first(error, tacho_sideband_stop(sideband)) : NULL;
}

struct tacho_error *tacho_sideband_stop(struct tacho_sideband *sideband)
{
	struct tacho_error *error = NULL;

	if (!sideband->thread)
		return NULL;
	/* A forked child shares the events, and must not stop them for its parent. */
	array_each(watch, &sideband->watches)
		if (sideband->pid == getpid())
			error = error_first(error, event_set_enable(&(*watch)->set, false));
	error = error_first(error, sideband_stop(sideband->thread));
	sideband_free(take(sideband->thread));
	return error;
}

uint64_t tacho_sideband_unmatched(const struct tacho_sideband *sideband)
{
	return sideband->unmatched;
}

uint64_t tacho_sideband_lost(const struct tacho_sideband *sideband)
{
	uint64_t counted = 0, reported = sideband->reported_lost;

	array_each(watch, &sideband->watches)
		counted += event_set_lost(&(*watch)->set);
	return MAX(counted, reported);
}
