/* What may come next on a command line. */
#include "cli/completion.h"

#include "base/text.h"
#include "cli/completion_values.h"

static void offer_commands(const struct offers *offers)
{
	puts("words");
	for (const struct command *const *command = commands; *command; command++)
		offer(offers, (*command)->name, (*command)->summary);
}

static void offer_options(const struct offers *offers, const struct command *command)
{
	char spelling[64];

	puts("words");
	command_each_option(option, command) {
		snprintf(spelling, sizeof(spelling), "-%c", option->letter);
		if (command_letter_of(command, option))
			offer(offers, spelling, option->help);
		snprintf(spelling, sizeof(spelling), "--%s", option->name ?: "");
		if (option->name)
			offer(offers, spelling, option->help);
	}
	offer(offers, "--help", "show this help");
}

/* The option in `word` that takes a value, or NULL. *value is that, if it is in the same word. */
static const struct option *option_with_value(const struct command *command, const char *word,
					      const char **value)
{
	const struct option *option = NULL;
	char spelling[64];

	if (starts_with(word, "--")) {
		size_t length = strcspn(word, "=");

		snprintf(spelling, sizeof(spelling), "%.*s", (int)length, word);
		*value = word[length] ? word + length + 1 : NULL;
		option = command_find_option(command, spelling);
	} else {
		for (word++; *word && (!option || option->value == VALUE_NONE); word++)
			option = command_find_option(command, (char[]){ '-', *word, '\0' });
		*value = *word ? word : NULL;
	}
	return option && option->value != VALUE_NONE ? option : NULL;
}

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1];
}

static bool takes_next(const struct command *command, const char *word, const char *next,
		       const struct option **option)
{
	const char *value;

	*option = is_option(word) ? option_with_value(command, word, &value) : NULL;
	return *option && !value && option_takes_next(*option, next);
}

static bool takes_command(const struct command *command)
{
	return strstr(command->usage, "-- COMMAND");
}

static void offer_unfinished(struct offers *offers, const struct command *command, int position)
{
	const char *word = offers->word, *value = NULL;
	const struct option *option =
		is_option(word) ? option_with_value(command, word, &value) : NULL;

	if (option && value) {
		offers->kept = (size_t)(value - word);
		offer_values(offers, command, option);
	} else if (*word == '-' || !(takes_command(command) || command->takes_operands)) {
		offer_options(offers, command);
	} else if (takes_command(command)) {
		printf("command %d\n", position);
	} else {
		offer_values(offers, command, NULL);
	}
}

static void offer_arguments(struct offers *offers, const struct command *command, char **words,
			    int last)
{
	const struct option *option;

	for (int i = 1; i < last; i++) {
		bool ends_options = same_string(words[i], "--");

		if (takes_command(command) && (ends_options || !is_option(words[i]))) {
			printf("command %d\n", i + ends_options);
			return;
		}
		if (takes_next(command, words[i], words[i + 1], &option) && ++i == last) {
			offer_values(offers, command, option);
			return;
		}
	}
	offer_unfinished(offers, command, last);
}

int completion_show(char **words, int count)
{
	struct offers offers = { .word = count ? words[count - 1] : "" };
	const struct command *command = count > 1 ? command_named(words[0]) : NULL;

	if (command)
		offer_arguments(&offers, command, words, count - 1);
	else if (count < 2 || (count == 2 && same_string(words[0], "help")))
		offer_commands(&offers);
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
