/* A kernel's symbols. */
#include "symbol/kernel.h"

#include <ctype.h>

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"

#define SMALLEST_PAGE (4 * KIB)

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
	if (symbols->is_open)
		fd_release(&symbols->fd);
	buffer_deinit(&symbols->unparsed);
	buffer_deinit(&symbols->text);
	free(symbols->sorted.items);
}

static const char *text_at(const struct kernel_symbols *symbols, uint32_t offset)
{
	return (const char *)symbols->text.bytes + offset;
}

static uint32_t keep_text(struct kernel_symbols *symbols, const char *text)
{
	/* Offset 0 stands for none. */
	if (!symbols->text.size)
		buffer_char(&symbols->text, '\0');
	size_t offset = symbols->text.size;

	buffer_add(&symbols->text, text, strlen(text) + 1);
	return (uint32_t)offset;
}

/* Names that start with an underscore may mark a place rather than a function. */
static void note_landmark(struct kernel_symbols *symbols, const char *name,
			  struct kernel_symbol *symbol)
{
	if (same_string(name, "_stext"))
		symbols->stext = symbol->address;
	if (same_string(name, "_text") || (same_string(name, "_stext") && !symbols->text_start)) {
		symbols->text_start = symbol->address;
		symbols->start_symbol = name[1] == 's' ? "_stext" : "_text";
		symbols->is_complete = !symbol->address;
	} else if (same_string(name, "_etext") || same_string(name, "_einittext")) {
		symbol->is_code = false;
		symbols->end_of_code = symbols->end_of_code ?: symbol->address;
	}
}

/* Such a name shares its address with a function, and would be shown in its place. */
static bool is_bound_of_section(const char *name)
{
	const char *suffix = starts_with(name, "__") ? strstr(name, "_text_") : NULL;

	return suffix && (same_string(suffix, "_text_start") || same_string(suffix, "_text_end"));
}

/* Terminates it. Empty at the end of the line. */
static char *take_word(char **line)
{
	char *word = *line;

	while (*word == ' ' || *word == '\t')
		word++;
	char *end = word + strcspn(word, " \t");

	*line = end + (*end != '\0');
	*end = '\0';
	return word;
}

static bool parse_address(const char *word, uint64_t *out)
{
	size_t digits = 0;

	for (; isxdigit((uint8_t)word[digits]); digits++)
		*out = *out << 4 | ((word[digits] & 15U) + (word[digits] > '9' ? 9 : 0));
	return !word[digits] && (digits == 8 || digits == 16);
}

/* "ADDRESS TYPE NAME", and for a module "[MODULE]". A copy may have been through an editor. */
static void parse_line(struct kernel_symbols *symbols, char *line)
{
	struct kernel_symbol symbol = { 0 };

	line += starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	const char *address = take_word(&line);
	const char *type = take_word(&line);
	const char *name = take_word(&line);
	const char *module = *line ? take_word(&line) : "";

	/* Half the lines may be for the padding before functions, which never runs. */
	if (!*name || *name == '$' || starts_with(name, "__pfx_") || starts_with(name, "__cfi_") ||
	    is_bound_of_section(name) || !parse_address(address, &symbol.address))
		return;
	symbol.is_code = strchr("tTwW", *type);
	if (!*module && name[0] == '_' && name[1] != '_')
		note_landmark(symbols, name, &symbol);
	bool is_known =
		symbols->is_from_cache && !*module && symbol.address <= symbols->end_of_code;

	if (!symbol.address || is_known)
		return;
	symbol.name = keep_text(symbols, symbol.is_code ? name : "");
	symbol.module = *module ? keep_text(symbols, module) : 0;
	symbols->text.failed |= !array_add(&symbols->sorted, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->name, b->name);
}

/* Leaves the last line if it has no end yet. */
static void parse_lines(struct kernel_symbols *symbols)
{
	struct buffer *lines = &symbols->unparsed;
	size_t parsed = 0;

	buffer_string(lines);
	while (!lines->failed) {
		char *line = (char *)lines->bytes + parsed;
		size_t length = strcspn(line, "\r\n");

		if (parsed + length == lines->size)
			break;
		line[length] = '\0';
		parse_line(symbols, line);
		parsed += length + 1;
	}
	buffer_drop_front(lines, parsed);
	symbols->text.failed |= lines->failed;
}

static void read_more(struct kernel_symbols *symbols)
{
	struct buffer *lines = &symbols->unparsed;

	if (!symbols->is_open) {
		buffer_printf(lines, "%s/proc/kallsyms", symbols->root);
		symbols->fd = file_open_regular(symbols->path ?: buffer_string(lines));
		symbols->is_open = true;
		lines->size = 0;
	}
	/* The kernel gives a page at a time. */
	void *room = buffer_reserve(lines, SMALLEST_PAGE);
	ssize_t got = room ? read(symbols->fd, room, SMALLEST_PAGE) : 0;

	if (got > 0)
		lines->size += (size_t)got;
	else
		buffer_char(lines, '\n');
	parse_lines(symbols);
	if (got > 0)
		return;
	symbols->is_complete = true;
	array_sort(&symbols->sorted, compare_symbols);
}

bool kernel_symbols_read_ahead(struct kernel_symbols *symbols)
{
	for (int page = 0; page < 16; page++) {
		if (!symbols->is_open || symbols->is_complete || symbols->end_of_code ||
		    symbols->awaits_cache)
			return false;
		read_more(symbols);
	}
	return true;
}

uint64_t kernel_text_start(struct kernel_symbols *symbols)
{
	/* A copy is quick to read, and may be in any order. */
	while ((symbols->path || !symbols->text_start) && !symbols->is_complete)
		read_more(symbols);
	return symbols->text_start;
}

uint64_t kernel_stext(struct kernel_symbols *symbols)
{
	while (!symbols->stext && !symbols->is_complete)
		read_more(symbols);
	return symbols->stext;
}

bool kernel_module_is_at(struct kernel_symbols *symbols, const char *name, uint64_t start)
{
	size_t length = strlen(name);

	while (!symbols->is_complete)
		read_more(symbols);
	if (symbols->text.failed)
		return false;
	for (size_t i =
		     count_up_to(symbols->sorted.items, symbols->sorted.count, address, start - 1);
	     i < symbols->sorted.count; i++) {
		const struct kernel_symbol *symbol = &symbols->sorted.items[i];
		const char *module = text_at(symbols, symbol->module);

		if (symbol->is_code)
			return symbol->address - start < SMALLEST_PAGE && *module == '[' &&
			       starts_with(module + 1, name) && module[length + 1] == ']';
	}
	return false;
}

/* The kernel's own symbols come first and in order; those of modules follow in none. */
static bool has_read_past(const struct kernel_symbols *symbols, uint64_t address)
{
	const struct kernel_symbol *last = &symbols->sorted.items[symbols->sorted.count - 1];

	return address >= symbols->text_start && !last->module && last->address > address;
}

struct tacho_error *kernel_find_extent(struct kernel_symbols *symbols, uint64_t address,
				       struct extent *out)
{
	*out = (struct extent){ .name = "" };
	if (!kernel_text_start(symbols) || !symbols->sorted.count)
		return buffer_error(&symbols->text);
	while (!symbols->is_complete && !has_read_past(symbols, address))
		read_more(symbols);
	TRY(buffer_error(&symbols->text));
	size_t below = count_up_to(symbols->sorted.items, symbols->sorted.count, address, address);

	if (!below || !symbols->sorted.items[below - 1].is_code)
		return NULL;
	const struct kernel_symbol *symbol = &symbols->sorted.items[below - 1], *next = symbol + 1;
	/* What follows a module's last function may be another's code that has no symbols. */
	uint64_t end = align_up(symbol->address + 1, SMALLEST_PAGE);

	if (below < symbols->sorted.count) {
		bool same_owner =
			symbol->module
				? next->module && same_string(text_at(symbols, symbol->module),
							      text_at(symbols, next->module))
				: !next->module;

		end = same_owner ? next->address : MIN(end, next->address);
	}
	symbols->found_in_module = symbol->module;
	if (address < end)
		*out = (struct extent){ .start = symbol->address,
					.size = end - symbol->address,
					.elf_address = symbol->address,
					.name = text_at(symbols, symbol->name) };
	return NULL;
}

struct build_id kernel_build_id(const char *root)
{
	scoped_buffer path = { 0 };
	scoped_buffer notes = { 0 };

	buffer_printf(&path, "%s/sys/kernel/notes", root);
	file_read_all(buffer_string(&path), &notes);
	return build_id_in_notes(cursor_over(notes.bytes, notes.size));
}
