/* What the file says of the events that were opened. */
#include "recorder/describe.h"

#include <unistd.h>

#include "base/text.h"
#include "recording/tracing_data.h"

/* Above any that the kernel gives. */
#define OWN_IDS BIT(62)

struct tacho_error *describe_event(struct description *out, struct described_event event,
				   uint64_t id)
{
	if (!event.name || !array_add(&out->events, event) ||
	    !array_add(&out->events.items[out->events.count - 1].ids, id))
		return error_no_memory();
	return NULL;
}

static bool has_several_cgroups(const struct record_scope *scope)
{
	array_each(cgroup, &scope->cgroups)
		if (!same_string(*cgroup, scope->cgroups.items[0]))
			return true;
	return false;
}

static const char *name_of(const struct record_scope *scope, const struct event *event,
			   struct description *out)
{
	size_t index = out->events.count;
	scoped_buffer name = { 0 };

	buffer_text(&name, event->name);
	if (has_several_cgroups(scope) && index < scope->cgroups.count &&
	    *scope->cgroups.items[index])
		buffer_printf(&name, "@%s", scope->cgroups.items[index]);
	return name.failed ? NULL : intern(&out->strings, buffer_string(&name));
}

static uint64_t first_id(const struct event_set *set, size_t event)
{
	array_each(descriptor, &set->descriptors)
		if (descriptor->event == event)
			return descriptor->id;
	return 0;
}

static struct tacho_error *add_group(const struct record_options *options,
				     const struct event_set *set, struct description *out)
{
	const struct event *leader = set->events.items;

	for (size_t i = 0; i < set->events.count; i++)
		TRY(describe_event(out,
				   (struct described_event){
					   .attr = attrs_as_stored(options, leader + i, leader),
					   .name = name_of(&options->scope, leader + i, out),
					   .group_size = i ? 0 : (uint32_t)set->events.count },
				   first_id(set, i)));
	return NULL;
}

static struct tacho_error *add_wait(struct description *out, enum wait_kind kind, const char *name)
{
	return describe_event(
		out,
		(struct described_event){ .attr = attrs_of_wait(kind, &out->events.items->attr),
					  .name = name },
		OWN_IDS + kind);
}

/* The agent has no command of its own: the command line is its program's. */
static struct tacho_error *find_public_words(const struct record_options *options,
					     struct description *out)
{
	char *const *words = options->command_line;
	size_t program = 0;

	while (options->command && words[program] && words[program] != *options->command)
		program++;
	for (size_t i = program; words[i]; i++)
		if ((i == program || !access(words[i], F_OK)) && !array_add(&out->public_words, i))
			return error_no_memory();
	return NULL;
}

struct tacho_error *describe_run(const struct record_options *options, struct description *out)
{
	for (char *const *word = options->command_line; *word; word++)
		if (!array_add(&out->command_line, *word))
			return error_no_memory();
	TRY(find_public_words(options, out));
	return description_of_here(out, options->clock);
}

struct tacho_error *describe_capture(const struct capture *capture, struct description *out)
{
	const struct record_options *options = capture->options;

	TRY(describe_run(options, out));
	array_each(source, &capture->sources)
		if (source->role == ROLE_STORED)
			TRY(add_group(options, &source->set, out));
	attrs_claim_sideband(options, &capture->sideband.set.events.items->attr,
			     &out->events.items->attr);
	if (options->off_cpu) {
		TRY(add_wait(out, WAIT_BLOCKED, "blocked"));
		TRY(add_wait(out, WAIT_RUNNABLE, "runnable"));
	}
	return tracing_data_add(out);
}
