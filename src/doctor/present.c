/* The catalog and the findings as text. */
#include "doctor/present.h"

#include "base/text.h"

enum {
	WIDTH = 80,
	NAME_WIDTH = 56,
	NOTE_INDENT = 6,
	FINDING_INDENT = 9,
};

static const struct {
	const char *text, *json;
} access_names[] = {
	[ACCESS_NONE] = { "no", "no" },
	[ACCESS_USER_MODE] = { "user mode only", "user" },
	[ACCESS_CPU_WIDE] = { "CPU-wide only", "cpu-wide" },
	[ACCESS_FULL] = { "yes", "yes" },
};

/* A command in backquotes is one word if it fits a line, so that it can be copied. */
static size_t word_length(const char *text, size_t room)
{
	const char *end = *text == '`' ? strchr(text + 1, '`') : NULL;
	size_t whole = end ? (size_t)(end - text) + strcspn(end, " ") : SIZE_MAX;

	return whole <= room ? whole : MIN(strcspn(text, " "), room);
}

/* Adds "label: text" to a line that has reached `indent`, and ends it. The label may be NULL. */
static void add_wrapped(struct buffer *out, size_t indent, const char *label, const char *text)
{
	scoped_buffer printable = { 0 };
	size_t column = indent;

	if (label)
		buffer_printf(&printable, "%s: ", label);
	text_add_printable(&printable, text);
	for (const char *at = buffer_string(&printable); *(at += strspn(at, " "));) {
		size_t length = word_length(at, WIDTH - indent);

		if (column > indent && column + 1 + length > WIDTH) {
			buffer_char(out, '\n');
			buffer_fill(out, ' ', column = indent);
		} else if (column > indent) {
			buffer_char(out, ' ');
			column++;
		}
		buffer_add(out, at, length);
		column += length;
		at += length;
	}
	buffer_char(out, '\n');
	out->failed |= printable.failed;
}

static void add_remedy(struct buffer *out, size_t indent, const char *remedy)
{
	if (!remedy)
		return;
	buffer_fill(out, ' ', indent);
	add_wrapped(out, indent, "Remedy", remedy);
}

void present_finding(const char *title, const struct finding *finding, struct buffer *out)
{
	static const char *const words[] = {
		[HEALTH_MISSING] = "no", [HEALTH_LIMITED] = "limited", [HEALTH_GOOD] = "ok"
	};

	buffer_printf(out, "%-*s", FINDING_INDENT, words[finding->health]);
	add_wrapped(out, FINDING_INDENT, title, finding->detail);
	add_remedy(out, FINDING_INDENT, finding->remedy);
}

/* Each reason is given once, under the events. */
struct notes {
	struct verdict *items;
	size_t count, capacity;
};

/* From 1; 0 when out of memory. */
static size_t note_number(struct notes *notes, struct verdict verdict)
{
	array_each(note, notes)
		if (note->reason == verdict.reason && note->remedy == verdict.remedy)
			return (size_t)(note - notes->items) + 1;
	return array_add(notes, verdict) ? notes->count : 0;
}

static void add_row(struct buffer *out, const struct catalog_entry *entry, struct notes *notes)
{
	buffer_text(out, "  ");
	size_t start = out->size;

	text_add_printable(out, entry->name);
	if (entry->alias)
		buffer_printf(out, " or %s", entry->alias);
	buffer_fill(out, ' ', NAME_WIDTH - MIN(out->size - start, NAME_WIDTH));
	buffer_printf(out, "  %s", access_names[entry->verdict.access].text);
	if (entry->verdict.reason) {
		size_t number = note_number(notes, entry->verdict);

		buffer_printf(out, " [%zu]", number);
		out->failed |= !number;
	}
	buffer_char(out, '\n');
}

void present_catalog(const struct catalog *catalog, struct buffer *out)
{
	struct notes notes = { 0 };

	array_each(entry, &catalog->entries) {
		bool is_first = entry == catalog->entries.items;

		if (is_first || entry->kind != entry[-1].kind)
			buffer_printf(out, "%s%s:\n", is_first ? "" : "\n",
				      kind_names[entry->kind].title);
		add_row(out, entry, &notes);
	}
	for (size_t i = 0; i < notes.count; i++) {
		buffer_printf(out, "\n[%zu]%*s", i + 1, i < 9 ? 3 : 2, "");
		add_wrapped(out, NOTE_INDENT, NULL, notes.items[i].reason);
		add_remedy(out, NOTE_INDENT, notes.items[i].remedy);
	}
	free(notes.items);
}

static void add_member(struct buffer *out, const char *key, const char *text)
{
	buffer_printf(out, ", \"%s\": ", key);
	text_add_json_or_null(out, text);
}

void present_catalog_json(const struct catalog *catalog, struct buffer *out)
{
	buffer_char(out, '[');
	array_each(entry, &catalog->entries) {
		buffer_text(out, entry == catalog->entries.items ? "\n" : ",\n");
		buffer_text(out, "  {\"name\": ");
		text_add_json(out, entry->name);
		add_member(out, "alias", entry->alias);
		add_member(out, "kind", kind_names[entry->kind].name);
		buffer_printf(out, ", \"form\": %s", entry->is_form ? "true" : "false");
		add_member(out, "access", access_names[entry->verdict.access].json);
		add_member(out, "reason", entry->verdict.reason);
		add_member(out, "remedy", entry->verdict.remedy);
		buffer_char(out, '}');
	}
	buffer_text(out, catalog->entries.count ? "\n]\n" : "]\n");
}
