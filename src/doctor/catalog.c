/* The events that this machine has names for. */
#include "doctor/catalog.h"

#include <fnmatch.h>

#include "base/text.h"
#include "event/cache.h"
#include "event/generic.h"
#include "event/libpfm.h"
#include "system/tracefs.h"

const struct kind_names kind_names[KIND_COUNT] = {
	[KIND_HARDWARE] = { "hardware", "hw", "Hardware events" },
	[KIND_SOFTWARE] = { "software", "sw", "Software events" },
	[KIND_CACHE] = { "cache", "hwcache", "Cache events" },
	[KIND_PMU] = { "pmu", NULL, "Events of PMUs" },
	[KIND_VENDOR] = { "vendor", "pfm", "Vendors' names, from libpfm4" },
	[KIND_TRACEPOINT] = { "tracepoint", NULL, "Tracepoints" },
	[KIND_TOOL] = { "tool", NULL, "Times that tacho stat measures itself" },
	[KIND_RAW] = { "raw", NULL, "Raw events" },
	[KIND_BREAKPOINT] = { "breakpoint", NULL, "Breakpoints" },
	[KIND_PROBE] = { "probe", NULL, "Probes" },
};

static bool wants(const struct catalog *catalog, const char *name)
{
	if (strpbrk(catalog->pattern, "*?["))
		return fnmatch(catalog->pattern, name, FNM_CASEFOLD) == 0;
	return strcasestr(name, catalog->pattern);
}

static void add_entry(struct catalog *catalog, struct catalog_entry entry)
{
	entry.kind = catalog->kind;
	entry.name = trials_text(catalog->trials, "%s", entry.name);
	catalog->trials->failed |= !array_add(&catalog->entries, entry);
}

static void add(struct catalog *catalog, const char *name, struct verdict verdict)
{
	add_entry(catalog, (struct catalog_entry){ .name = name, .verdict = verdict });
}

static void add_form(struct catalog *catalog, const char *form, struct verdict verdict)
{
	add_entry(catalog,
		  (struct catalog_entry){ .name = form, .is_form = true, .verdict = verdict });
}

static void offer(struct catalog *catalog, const char *name, const char *alias)
{
	if (wants(catalog, name) || (alias && wants(catalog, alias)))
		add_entry(catalog,
			  (struct catalog_entry){ .name = name,
						  .alias = alias,
						  .verdict = try_counting(catalog->trials, name) });
}

static struct tacho_error *read_generic(struct catalog *catalog)
{
	uint32_t type = catalog->kind == KIND_HARDWARE ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
	scoped_names names = { 0 };

	generic_event_list(type, &names);
	array_each(name, &names)
		offer(catalog, *name, generic_event_alias(*name));
	return name_list_error(&names);
}

static struct tacho_error *read_caches(struct catalog *catalog)
{
	scoped_names names = { 0 };

	cache_event_list(&names);
	array_each(name, &names)
		offer(catalog, *name, NULL);
	return name_list_error(&names);
}

static struct tacho_error *read_pmus(struct catalog *catalog)
{
	array_each(pmu, &catalog->trials->pmus) {
		scoped_names aliases = { 0 };

		pmu_list_aliases(pmu, &aliases);
		TRY(name_list_error(&aliases));
		array_sort(&aliases, compare_strings);
		array_each(alias, &aliases)
			offer(catalog, trials_text(catalog->trials, "%s/%s/", pmu->name, *alias),
			      NULL);
	}
	return NULL;
}

/* Leaves out what libpfm4 cannot encode, such as a unit mask that needs another. */
static void offer_vendor_name(struct catalog *catalog, const char *name)
{
	struct perf_event_attr encoded;

	if (wants(catalog, name) && !libpfm_encode(name, &encoded))
		add(catalog, name, try_encoding(catalog->trials, &encoded));
}

static struct tacho_error *read_vendor_names(struct catalog *catalog)
{
	scoped_names events = { 0 };

	libpfm_list_events(true, &events);
	array_each(event, &events) {
		scoped_names masks = { 0 };

		/* These repeat the kernel's own names. */
		if (starts_with(*event, "perf::") || starts_with(*event, "perf_raw::"))
			continue;
		libpfm_list_masks(*event, &masks);
		TRY(name_list_error(&masks));
		offer_vendor_name(catalog, *event);
		array_each(mask, &masks)
			offer_vendor_name(catalog,
					  trials_text(catalog->trials, "%s:%s", *event, *mask));
	}
	return name_list_error(&events);
}

/* Closing a tracepoint takes tens of milliseconds, so the first stands for the others. */
struct representative {
	bool is_tried;
	struct verdict verdict;
};

static struct tacho_error *read_system(struct catalog *catalog, const struct tracefs *tracefs,
				       const char *system, struct representative *representative)
{
	scoped_names files = { 0 };

	TRY(tracefs_list(tracefs, system, &files));
	array_each(file, &files) {
		const char *name = trials_text(catalog->trials, "%s:%s", system, *file);
		long id = -1;

		if (wants(catalog, name))
			TRY(tracefs_read_id(tracefs, system, *file, &id));
		if (id < 0)
			continue;
		if (!representative->is_tried)
			*representative =
				(struct representative){ true,
							 try_counting(catalog->trials, name) };
		add(catalog, name, representative->verdict);
	}
	return NULL;
}

static struct tacho_error *read_tracepoints(struct catalog *catalog)
{
	scoped(tracefs_deinit) struct tracefs tracefs = { 0 };
	/* Those of system calls need less privilege. */
	struct representative of_calls = { 0 }, of_others = { 0 };
	struct tacho_error *error = tracefs_open("", &tracefs);

	/* The system "ftrace" has the tracer's own records, which follow other rules. */
	array_each(system, &tracefs.systems)
		if (!same_string(*system, "ftrace"))
			error = error_first(error, read_system(catalog, &tracefs, *system,
							       same_string(*system, "syscalls")
								       ? &of_calls
								       : &of_others));
	if (error &&
	    (!*catalog->pattern || strchr(catalog->pattern, ':') || !catalog->entries.count))
		add_form(catalog, "SYSTEM:NAME", verdict_of(catalog->trials, take(error)));
	tacho_error_free(error);
	return NULL;
}

static struct tacho_error *read_tools(struct catalog *catalog)
{
	static const char *const names[] = { "duration_time", "user_time", "system_time" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (wants(catalog, names[i]))
			add(catalog, names[i], (struct verdict){ .access = ACCESS_FULL });
	return NULL;
}

static void offer_form(struct catalog *catalog, const char *form, const char *example)
{
	if (wants(catalog, form))
		add_form(catalog, form, try_counting(catalog->trials, example));
}

static struct tacho_error *read_raw(struct catalog *catalog)
{
	offer_form(catalog, "rNNN", "r11");
	return NULL;
}

static struct tacho_error *read_breakpoints(struct catalog *catalog)
{
	offer_form(catalog, "mem:ADDRESS[/LENGTH][:ACCESS]", "mem:0x10000:w");
	return NULL;
}

static struct tacho_error *read_probes(struct catalog *catalog)
{
	static const struct {
		const char *form, *pmu;
	} probes[] = {
		{ "uprobe:PATH:FUNCTION[+OFFSET]", "uprobe" },
		{ "uretprobe:PATH:FUNCTION", "uprobe" },
		{ "kprobe:FUNCTION[+OFFSET]", "kprobe" },
		{ "kretprobe:FUNCTION", "kprobe" },
	};

	for (size_t i = 0; i < COUNT_OF(probes); i++)
		if (wants(catalog, probes[i].form))
			add_form(catalog, probes[i].form,
				 try_probes(catalog->trials, probes[i].pmu));
	return NULL;
}

static struct tacho_error *(*const readers[KIND_COUNT])(struct catalog *) = {
	[KIND_HARDWARE] = read_generic,
	[KIND_SOFTWARE] = read_generic,
	[KIND_CACHE] = read_caches,
	[KIND_PMU] = read_pmus,
	[KIND_VENDOR] = read_vendor_names,
	[KIND_TRACEPOINT] = read_tracepoints,
	[KIND_TOOL] = read_tools,
	[KIND_RAW] = read_raw,
	[KIND_BREAKPOINT] = read_breakpoints,
	[KIND_PROBE] = read_probes,
};

/* KIND_COUNT if there is none. */
static enum event_kind kind_named(const char *word)
{
	enum event_kind kind = 0;

	while (kind < KIND_COUNT && strcasecmp(word, kind_names[kind].name) != 0 &&
	       strcasecmp(word, kind_names[kind].short_name ?: kind_names[kind].name) != 0)
		kind++;
	return kind;
}

struct tacho_error *catalog_read(struct catalog *catalog, struct trials *trials,
				 const char *pattern)
{
	enum event_kind only = kind_named(pattern);

	*catalog =
		(struct catalog){ .trials = trials, .pattern = only < KIND_COUNT ? "" : pattern };
	for (; catalog->kind < KIND_COUNT; catalog->kind++)
		if (only == KIND_COUNT || only == catalog->kind)
			TRY(readers[catalog->kind](catalog));
	return trials->failed ? error_no_memory() : NULL;
}

void catalog_deinit(struct catalog *catalog)
{
	free(catalog->entries.items);
}
