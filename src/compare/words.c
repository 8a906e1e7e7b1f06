/* From a command line to the words that exec takes. */
#include "compare/words.h"

#include <ctype.h>

#define BLANKS " \t"

void words_deinit(struct words *words)
{
	buffer_deinit(&words->text);
	free(words->list.items);
}

static struct tacho_error *needs_shell(char syntax)
{
	return error_advise(error_new(EINVAL, "its '%c' needs a shell", syntax),
			    "add --shell, or put it in single quotes if it is plain text");
}

static struct tacho_error *read_quoted(const char **at, struct buffer *out)
{
	char quote = *(*at)++;

	for (; **at != quote; ++*at) {
		if (!**at)
			return error_advise(error_new(EINVAL, "its %c is not closed", quote),
					    "close the quote, or write \\%c", quote);
		if (quote == '"' && strchr("$`", **at))
			return needs_shell(**at);
		if (quote == '"' && **at == '\\' && (*at)[1] && strchr("$`\"\\\n", (*at)[1]) &&
		    *++*at == '\n')
			continue;
		buffer_char(out, **at);
	}
	++*at;
	return NULL;
}

static struct tacho_error *read_word(const char **at, struct buffer *out)
{
	if (strchr("#~", **at))
		return needs_shell(**at);
	while (**at && !strchr(BLANKS, **at)) {
		if (strchr("|&;<>()$`*?\n", **at))
			return needs_shell(**at);
		if (strchr("'\"", **at)) {
			TRY(read_quoted(at, out));
			continue;
		}
		*at += **at == '\\' && (*at)[1];
		if (**at != '\n')
			buffer_char(out, **at);
		++*at;
	}
	buffer_char(out, '\0');
	return NULL;
}

static const char *skip_blanks(const char *at)
{
	for (at += strspn(at, BLANKS); at[0] == '\\' && at[1] == '\n';)
		at += 2 + strspn(at + 2, BLANKS);
	return at;
}

static bool is_assignment(const char *word)
{
	const char *end = word;

	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	return end > word && *end == '=';
}

static struct tacho_error *list_words(struct words *words)
{
	char *text = (char *)words->text.bytes;

	TRY(buffer_error(&words->text));
	for (size_t at = 0; at < words->text.size; at += strlen(text + at) + 1)
		if (!array_add(&words->list, text + at))
			return error_no_memory();
	return array_add(&words->list, NULL) ? NULL : error_no_memory();
}

struct tacho_error *words_split(struct words *words, const char *line)
{
	const char *at = skip_blanks(line);

	if (!*at)
		return error_advise(error_new(EINVAL, "it is empty"), "name a program to run");
	if (is_assignment(at))
		return error_advise(error_new(EINVAL, "setting a variable needs a shell"),
				    "add --shell, or start the command with `env`");
	for (; *at; at = skip_blanks(at))
		TRY(read_word(&at, &words->text));
	return list_words(words);
}

struct tacho_error *words_for_shell(struct words *words, const char *line)
{
	static const char shell[] = "/bin/sh\0-c\0--";

	buffer_add(&words->text, shell, sizeof(shell));
	buffer_add(&words->text, line, strlen(line) + 1);
	return list_words(words);
}
