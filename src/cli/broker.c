/* tacho broker */
#include "broker/broker.h"
#include "cli/messages.h"
#include "cli/values.h"

enum {
	OPTION_SOCKET = 1,
	OPTION_ALLOW_UID,
	OPTION_ALLOW_KERNEL,
	OPTION_ALLOW_EVENT,
	OPTION_MAX_EVENTS,
};

struct choices {
	struct broker_options broker;
	ARRAY(const char *) events;
};

static struct tacho_error *apply(const struct arguments *arguments, void *context)
{
	struct choices *choices = context;
	uid_t user;

	switch (arguments->option->id) {
	case OPTION_SOCKET:
		choices->broker.socket_path = arguments->value;
		return NULL;
	case OPTION_ALLOW_UID:
		TRY(value_user(arguments, &user));
		return array_add(&choices->broker.users, user) ? NULL : error_no_memory();
	case OPTION_ALLOW_KERNEL:
		choices->broker.policy.allows_kernel = true;
		return NULL;
	case OPTION_ALLOW_EVENT:
		return array_add(&choices->events, arguments->value) ? NULL : error_no_memory();
	default:
		return arguments_number(arguments, 1, 1000000, &choices->broker.max_events);
	}
}

static struct tacho_error *choose(struct arguments *arguments, struct choices *choices)
{
	TRY(arguments_apply(arguments, apply, choices));
	if (*arguments->rest)
		return error_advise(arguments_unexpected(arguments),
				    "repeat --allow-uid or --allow-event for each");
	if (!choices->broker.socket_path)
		return error_advise(error_new(EINVAL, "the broker needs a socket"),
				    "give its path with --socket");
	array_each(text, &choices->events)
		TRY(policy_allow_events(&choices->broker.policy, *text));
	return NULL;
}

static int run(struct arguments *arguments)
{
	struct choices choices = { .broker = { .max_events = DEFAULT_MAX_EVENTS,
					       .log = stderr_notices } };
	struct tacho_error *error = choose(arguments, &choices);
	int status = error ? arguments_fail(arguments, error)
			   : fail(broker_run(&choices.broker), EXIT_FAILURE);

	policy_deinit(&choices.broker.policy);
	free(choices.broker.users.items);
	free(choices.events.items);
	return status;
}

static const struct option options[] = {
	{ OPTION_SOCKET, 0, "socket", VALUE_REQUIRED, "PATH", .help = "where to listen" },
	{ OPTION_ALLOW_UID, 0, "allow-uid", VALUE_REQUIRED, "UID",
	  .help = "serve this user, by number or name; may be repeated" },
	{ OPTION_ALLOW_KERNEL, 0, "allow-kernel",
	  .help = "grant kernel samples, stacks and symbols" },
	{ OPTION_ALLOW_EVENT, 0, "allow-event", VALUE_REQUIRED, "EVENT",
	  .help = "grant this tracepoint, probe or PMU event; may be repeated" },
	{ OPTION_MAX_EVENTS, 0, "max-events", VALUE_REQUIRED, "N",
	  .help = "the events that a user may have at once (8192)" },
	{ 0 },
};

const struct command command_broker = {
	.name = "broker",
	.summary = "open events for users who may not",
	.usage = "--socket PATH --allow-uid UID [OPTIONS]",
	.description =
		"Opens sampling events for the allowed users, each on a thread of the process\n"
		"that asks. Run it as root. Clients name it with --broker or TACHO_BROKER.\n",
	.examples = "  tacho broker --socket /run/tacho.sock --allow-uid 1000\n"
		    "  tacho broker --socket /run/tacho.sock --allow-uid www-data --allow-kernel\n",
	.options = options,
	.run = run,
};
