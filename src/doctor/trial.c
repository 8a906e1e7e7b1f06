/* Finds out whether this user can open an event. */
#include "doctor/trial.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "doctor/seccomp.h"
#include "event/probe.h"
#include "event/refusal.h"

static const struct event_place own_thread = { 0, -1, -1, -1 }, whole_cpu = { -1, 0, -1, -1 };

struct tacho_error *trials_init(struct trials *trials)
{
	*trials = (struct trials){ .allowance = allowance_read("") };
	trials->is_filtered = trials->allowance.under_seccomp && seccomp_forbids_perf_events();
	return pmus_read(&trials->pmus, "");
}

void trials_deinit(struct trials *trials)
{
	pmus_deinit(&trials->pmus);
	string_pool_deinit(&trials->texts);
}

const char *trials_text(struct trials *trials, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	const char *kept = intern(&trials->texts, text);

	trials->failed |= !kept;
	return kept ?: "";
}

/* Without the event's name, so that events with the same trouble have the same reason. */
static const char *cause_of(const struct tacho_error *error)
{
	const char *message = tacho_error_message(error), *colon = strstr(message, ": ");

	return colon && starts_with(message, "cannot open the event ") ? colon + 2 : message;
}

struct verdict verdict_of(struct trials *trials, struct tacho_error *error)
{
	if (!error)
		return (struct verdict){ .access = ACCESS_FULL };
	struct verdict verdict = { .reason = trials_text(trials, "%s", cause_of(error)) };

	if (tacho_error_remedy(error))
		verdict.remedy = trials_text(trials, "%s", tacho_error_remedy(error));
	tacho_error_free(error);
	return verdict;
}

/* What would be said if the kernel denied an ordinary event at this place. */
static struct verdict denial(struct trials *trials, struct event_place place)
{
	return verdict_of(trials, explain_refusal(&(struct event){ .name = (char[]){ "any" } },
						  place, trials->is_filtered ? EPERM : EACCES,
						  &trials->allowance));
}

struct verdict judge_cpu_wide(struct trials *trials)
{
	const struct allowance *allowance = &trials->allowance;

	if (trials->is_filtered || (allowance->paranoid > 0 && !allowance_is_exempt(allowance)))
		return denial(trials, whole_cpu);
	if (allowance->paranoid == PARANOID_UNKNOWN)
		return verdict_of(trials,
				  error_advise(error_new(ENOENT, "there is no "
								 "kernel.perf_event_paranoid"),
					       "mount /proc, or use a kernel built with "
					       "CONFIG_PERF_EVENTS"));
	return (struct verdict){ .access = ACCESS_CPU_WIDE };
}

static struct tacho_error *open_and_close(struct trials *trials, struct event *event)
{
	scoped_fd fd = -1;

	if (trials->is_filtered)
		return explain_refusal(event, own_thread, EPERM, &trials->allowance);
	event->attr.size = sizeof(event->attr);
	event->attr.disabled = 1;
	return event_open(event, event->variants.items, own_thread, &fd);
}

static struct verdict try_event(struct trials *trials, struct event *event)
{
	if (event->variants.count && event->variants.items[0].core_type == NO_CORE_TYPE)
		return judge_cpu_wide(trials);
	struct verdict verdict = verdict_of(trials, open_and_close(trials, event));

	if (verdict.access == ACCESS_FULL && event->narrowed_to_user) {
		verdict = denial(trials, own_thread);
		verdict.access = ACCESS_USER_MODE;
		verdict.reason = trials_text(trials, "kernel mode is left out: %s", verdict.reason);
	}
	return verdict;
}

static struct verdict try_name(struct trials *trials, const char *name, bool samples)
{
	scoped(events_deinit) struct tacho_events events = { 0 };
	struct tacho_error *error = tacho_events_add(&events, name);

	if (error)
		return verdict_of(trials, error);
	if (samples) {
		events.items->attr.sample_period = 1000000;
		events.items->attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
	}
	return try_event(trials, events.items);
}

struct verdict try_counting(struct trials *trials, const char *name)
{
	return try_name(trials, name, false);
}

struct verdict try_sampling(struct trials *trials, const char *name)
{
	return try_name(trials, name, true);
}

struct verdict try_encoding(struct trials *trials, const struct perf_event_attr *encoded)
{
	const struct pmu *pmu = pmus_of_type(&trials->pmus, encoded->type);
	scoped(events_deinit) struct tacho_events events = { 0 };

	if (pmu && pmu->is_confined && !pmu->is_core)
		return judge_cpu_wide(trials);
	struct event *event = events_append(&events, "encoded");

	if (!event)
		return verdict_of(trials, error_no_memory());
	event->attr.type = encoded->type;
	event->attr.config = encoded->config;
	event->attr.config1 = encoded->config1;
	event->attr.config2 = encoded->config2;
	event->is_on_core_pmu = !pmu || pmu->is_core;
	return try_event(trials, event);
}

/* The kernel checks privilege before it looks for the place, so one that is nowhere will do. */
struct verdict try_probes(struct trials *trials, const char *kind)
{
	const struct pmu *pmu = pmus_named(&trials->pmus, kind);

	if (!pmu)
		return verdict_of(trials, probe_pmu_missing(kind));
	struct event event = { .name = (char[]){ "probe" },
			       .attr.type = pmu->type,
			       .probe = (char[]){ "/dev/null/nowhere" } };
	struct tacho_error *error = open_and_close(trials, &event);
	int errnum = error ? tacho_error_errno(error) : 0;

	if (errnum == ENOENT || errnum == ENOTDIR || errnum == EINVAL)
		tacho_error_free(take(error));
	return verdict_of(trials, error);
}
