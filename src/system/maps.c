/* The mappings of a running process. */
#include "system/maps.h"

#include "system/sysfile.h"

/* Reads a number, and steps over the separator after it. */
static uint64_t next_number(char **at, int base)
{
	uint64_t number = strtoull(*at, at, base);

	*at += **at != '\0';
	return number;
}

bool maps_parse_line(char *at, struct maps_entry *entry)
{
	entry->start = next_number(&at, 16);
	entry->end = next_number(&at, 16);
	if (strnlen(at, 4) < 4)
		return false;
	entry->readable = at[0] == 'r';
	entry->writable = at[1] == 'w';
	entry->executable = at[2] == 'x';
	entry->is_shared = at[3] == 's';
	at += 4;
	entry->file_offset = next_number(&at, 16);
	entry->major = (uint32_t)next_number(&at, 16);
	entry->minor = (uint32_t)next_number(&at, 16);
	entry->inode = next_number(&at, 10);
	entry->path = at + strspn(at, " ");
	return entry->start < entry->end;
}

bool maps_read(const char *root, int pid, struct maps *out)
{
	*out = (struct maps){ 0 };
	if (!sysfile_text(&out->text, root, "/proc/%d/maps", pid))
		return false;
	for (char *rest = (char *)out->text.bytes, *line; (line = strsep(&rest, "\n"));) {
		struct maps_entry entry;

		if (maps_parse_line(line, &entry) && !array_add(&out->entries, entry))
			return false;
	}
	return true;
}

const struct maps_entry *maps_find(const struct maps *maps, uint64_t address)
{
	const struct maps_entry *entries = maps->entries.items;
	size_t below = count_up_to(entries, maps->entries.count, start, address);

	return below && address < entries[below - 1].end ? &entries[below - 1] : NULL;
}

void maps_deinit(struct maps *maps)
{
	free(maps->entries.items);
	buffer_deinit(&maps->text);
}
