/* libpfm4, loaded at run time. Its ABI is declared here, so that building needs no header. */
#include "event/libpfm.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>

enum {
	FOR_PERF_EVENTS = 1,
	ALL_LEVELS = 0x01 | 0x08 | 0x10, /* kernel, user and hypervisor */
	UNIT_MASK = 1,
	PMU_LIMIT = 4096 /* its PMUs are numbered below this, with gaps */
};

/* A size of 0 in these asks for the first version of the layout. */
struct pfm_encoding {
	struct perf_event_attr *attr;
	char **full_name;
	size_t size;
	int unused[4];
};

struct pfm_pmu {
	const char *name, *description;
	size_t size;
	int id, type, event_count, first_event, unused[3];
	unsigned is_present : 1;
};

struct pfm_event {
	const char *name, *description, *same_as;
	size_t size;
	uint64_t code;
	int pmu, data_type, index, attribute_count, unused[2];
};

struct pfm_attribute {
	const char *name, *description, *same_as;
	size_t size;
	uint64_t code;
	int type, unused[3];
	uint64_t default_value;
};

/* Written once, under `once`. The library stays loaded, as the program may be using it too. */
static struct {
	bool is_ready;
	int (*initialize)(void);
	const char *(*strerror)(int code);
	int (*find_event)(const char *text);
	int (*get_event_next)(int event);
	int (*get_pmu_info)(int pmu, struct pfm_pmu *out);
	int (*get_event_info)(int event, int interface, struct pfm_event *out);
	int (*get_event_attr_info)(int event, int index, int interface, struct pfm_attribute *out);
	int (*get_os_event_encoding)(const char *text, int levels, int interface, void *out);
} pfm;
static pthread_once_t once = PTHREAD_ONCE_INIT;

#define BIND(name) (pfm.name = (__typeof__(pfm.name))dlsym(library, "pfm_" #name))

static void load(void)
{
	void *library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);

	pfm.is_ready = library && BIND(initialize) && BIND(strerror) && BIND(find_event) &&
		       BIND(get_event_next) && BIND(get_pmu_info) && BIND(get_event_info) &&
		       BIND(get_event_attr_info) && BIND(get_os_event_encoding) &&
		       pfm.initialize() == 0;
}

bool libpfm_is_available(void)
{
	pthread_once(&once, load);
	return pfm.is_ready;
}

bool libpfm_knows(const char *event)
{
	return libpfm_is_available() && pfm.find_event(event) >= 0;
}

const char *libpfm_encode(const char *text, struct perf_event_attr *attr)
{
	/* The library may have been built with a longer attr than ours. */
	union {
		char room[512];
		struct perf_event_attr attr;
	} roomy = { 0 };
	struct pfm_encoding encoding = { .attr = &roomy.attr };
	int code = pfm.get_os_event_encoding(text, ALL_LEVELS, FOR_PERF_EVENTS, &encoding);

	*attr = roomy.attr;
	return code ? pfm.strerror(code) : NULL;
}

void libpfm_list_events(bool with_pmu, struct name_list *out)
{
	for (int id = 0; id < PMU_LIMIT && libpfm_is_available(); id++) {
		struct pfm_pmu pmu = { 0 };

		if (pfm.get_pmu_info(id, &pmu) != 0 || !pmu.is_present)
			continue;
		for (int at = pmu.first_event; at >= 0; at = pfm.get_event_next(at)) {
			struct pfm_event event = { 0 };

			if (pfm.get_event_info(at, FOR_PERF_EVENTS, &event) == 0)
				name_list_add(out, "%s%s%s", with_pmu ? pmu.name : "",
					      with_pmu ? "::" : "", event.name);
		}
	}
}

void libpfm_list_masks(const char *event, struct name_list *out)
{
	int at = libpfm_is_available() ? pfm.find_event(event) : -1;
	struct pfm_event info = { 0 };

	if (at < 0 || pfm.get_event_info(at, FOR_PERF_EVENTS, &info) != 0)
		return;
	for (int i = 0; i < info.attribute_count; i++) {
		struct pfm_attribute attribute = { 0 };

		if (pfm.get_event_attr_info(at, i, FOR_PERF_EVENTS, &attribute) == 0 &&
		    attribute.type == UNIT_MASK)
			name_list_add(out, "%s", attribute.name);
	}
}
