/* The values that completion offers for an option. */
#include "cli/completion_values.h"

#include "base/text.h"
#include "doctor/catalog.h"
#include "export/script_fields.h"
#include "profile/keys.h"
#include "system/sysfile.h"
#include "system/threads.h"

void offer(const struct offers *offers, const char *text, const char *description)
{
	scoped_buffer line = { 0 };

	if (!starts_with(text, offers->word + offers->kept))
		return;
	buffer_add(&line, offers->word, offers->kept);
	text_add_printable(&line, text);
	buffer_char(&line, '\t');
	text_add_printable(&line, description);
	puts(buffer_string(&line));
}

static void offer_events(const struct offers *offers)
{
	scoped(trials_deinit) struct trials trials = { 0 };
	scoped(catalog_deinit) struct catalog catalog = { 0 };
	struct tacho_error *error = trials_init(&trials);

	/* A key press should open no event. */
	trials.is_filtered = true;
	tacho_error_free(error ?: catalog_read(&catalog, &trials, ""));
	array_each(entry, &catalog.entries) {
		if (!entry->is_form)
			offer(offers, entry->name, kind_names[entry->kind].name);
		if (entry->alias)
			offer(offers, entry->alias, entry->name);
	}
}

static void offer_processes(const struct offers *offers)
{
	scoped(thread_ids_deinit) struct thread_ids processes = { 0 };
	scoped_buffer name = { 0 };
	char number[16];

	tacho_error_free(processes_of_machine("", &processes));
	array_each(pid, &processes) {
		snprintf(number, sizeof(number), "%d", *pid);
		offer(offers, number, sysfile_text(&name, "", "/proc/%d/comm", *pid) ?: "");
	}
}

static void offer_keys(const struct offers *offers)
{
	for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++)
		offer(offers, sort_key_name(key), "");
}

static void offer_fields(const struct offers *offers)
{
	for (size_t i = 0; script_field_name(i); i++)
		offer(offers, script_field_name(i), "");
}

/* By the name that the option tables give a value. */
static const struct value_kind {
	const char *value_name;
	const char *option;				  /* NULL for any */
	void (*offer_items)(const struct offers *offers); /* of a list with commas */
	const char *paths;
} kinds[] = {
	{ "EVENTS", .offer_items = offer_events },
	{ "EVENT", .offer_items = offer_events },
	{ "NAME", "event", .offer_items = offer_events },
	{ "PATTERN", .offer_items = offer_events },
	{ "PIDS", .offer_items = offer_processes },
	{ "KEYS", .offer_items = offer_keys },
	{ "FIELDS", .offer_items = offer_fields },
	{ "FILE", .paths = "files" },
	{ "OLD", .paths = "files" },
	{ "PATH", .paths = "files" },
	{ "SOCKET", .paths = "files" },
	{ "COMMAND", .paths = "files" },
	{ "DIR", .paths = "directories" },
};

static const struct value_kind *kind_of(const struct command *command, const struct option *option)
{
	for (const struct value_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
		if (option ? same_string(option->value_name, kind->value_name) &&
				     (!kind->option ||
				      same_string(option->name ?: "", kind->option))
			   : !kind->option && strstr(command->usage, kind->value_name))
			return kind;
	return NULL;
}

void offer_values(struct offers *offers, const struct command *command, const struct option *option)
{
	const struct value_kind *kind = kind_of(command, option);

	if (kind && kind->paths) {
		printf("%s %zu\n", kind->paths, offers->kept);
		return;
	}
	puts("words");
	for (size_t i = 0; option && option->choices && option->choices[i]; i++)
		offer(offers, option->choices[i], "");
	if (kind && kind->offer_items) {
		for (size_t i = offers->kept; offers->word[i]; i++)
			if (strchr(",{", offers->word[i]))
				offers->kept = i + 1;
		kind->offer_items(offers);
	}
}
