/* The running kernel's symbols. */
#include "symbol/kernel.h"

#include "base/file.h"
#include "base/scoped.h"
#include "base/text.h"

#define READ_SIZE (64 * KIB)
#define SMALLEST_PAGE (4 * KIB)

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
	if (symbols->is_open)
		fd_release(&symbols->fd);
	buffer_deinit(&symbols->text);
	free(symbols->sorted.items);
}

static const char *text_at(const struct kernel_symbols *symbols, uint32_t offset)
{
	return (const char *)symbols->text.bytes + offset;
}

/* "ADDRESS TYPE NAME", and for a module a tab and "[MODULE]". */
static void parse_line(struct kernel_symbols *symbols, char *line)
{
	const char *text = text_at(symbols, 0);
	struct kernel_symbol symbol = { .address = strtoull(line, &line, 16) };

	if (strnlen(line, 4) < 4)
		return;
	symbol.is_code = strchr("tTwW", line[1]);
	line += 3;
	const char *name = strsep(&line, "\t");

	symbol.name = (uint32_t)(name - text);
	symbol.module = line ? (uint32_t)(line - text) : 0;
	if (!line &&
	    (same_string(name, "_text") || (same_string(name, "_stext") && !symbols->text_start))) {
		symbols->text_start = symbol.address;
		symbols->start_symbol = name[1] == 's' ? "_stext" : "_text";
		symbols->is_complete = !symbol.address;
	}
	/* These mark where the code ends; they are no functions. */
	if (same_string(name, "_etext") || same_string(name, "_einittext"))
		symbol.is_code = false;
	if (symbol.address && *name != '$' && !array_add(&symbols->sorted, symbol))
		symbols->text.failed = true;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->name, b->name);
}

static void read_more(struct kernel_symbols *symbols)
{
	struct buffer *text = &symbols->text;

	if (!symbols->is_open) {
		buffer_printf(text, "%s/proc/kallsyms", symbols->root);
		symbols->fd = file_open_regular(buffer_string(text));
		symbols->is_open = true;
		text->size = 0;
	}
	void *room = buffer_reserve(text, READ_SIZE);
	ssize_t got = room && text->size < UINT32_MAX / 2 ? read(symbols->fd, room, READ_SIZE) : 0;

	if (got <= 0) {
		symbols->is_complete = true;
		array_sort(&symbols->sorted, compare_symbols);
		return;
	}
	text->size += (size_t)got;
	for (uint8_t *end;
	     (end = memchr(text->bytes + symbols->parsed, '\n', text->size - symbols->parsed));) {
		*end = '\0';
		parse_line(symbols, (char *)text->bytes + symbols->parsed);
		symbols->parsed = (size_t)(end + 1 - text->bytes);
	}
}

uint64_t kernel_text_start(struct kernel_symbols *symbols)
{
	while (!symbols->text_start && !symbols->is_complete)
		read_more(symbols);
	return symbols->text_start;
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
