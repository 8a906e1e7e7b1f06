/* The addresses that a DIE covers. */
#include "symbol/dwarf_ranges.h"

#include <dwarf.h>

#include "base/numbers.h"

enum {
	/* In a hostile file, every DIE may name the same long list. */
	MOST_RANGES = 1 << 22
};

bool dwarf_ranges_add(struct dwarf_ranges *ranges, struct dwarf_range range)
{
	/* Linkers put discarded code at 0 or 1, or at the very end. */
	return range.start <= 1 || range.end <= range.start || array_add(ranges, range);
}

static uint64_t indexed_address(const struct dwarf_unit *unit, uint64_t index)
{
	struct cursor c = section_part_fetch(&unit->file->parts[DWARF_ADDR],
					     index * unit->address_size, unit->address_size);

	return dwarf_read_word(&c, unit->address_size);
}

/* These two give false at the end of the list, and an empty range for a new base. */
static bool read_version_4(const struct dwarf_unit *unit, struct cursor *c, uint64_t *base,
			   struct dwarf_range *out)
{
	uint64_t start = dwarf_read_word(c, unit->address_size);
	uint64_t end = dwarf_read_word(c, unit->address_size);

	if (start == (unit->address_size == 8 ? UINT64_MAX : UINT32_MAX))
		*base = end;
	else
		*out = (struct dwarf_range){ .start = *base + start, .end = *base + end };
	return start || end;
}

static bool read_version_5(const struct dwarf_unit *unit, struct cursor *c, uint64_t *base,
			   struct dwarf_range *out)
{
	uint8_t kind = cursor_u8(c);

	switch (kind) {
	case DW_RLE_base_addressx:
		*base = indexed_address(unit, cursor_uleb(c));
		return true;
	case DW_RLE_offset_pair:
		out->start = *base + cursor_uleb(c);
		out->end = *base + cursor_uleb(c);
		return true;
	case DW_RLE_startx_endx:
	case DW_RLE_startx_length:
		out->start = indexed_address(unit, cursor_uleb(c));
		out->end = kind == DW_RLE_startx_endx ? indexed_address(unit, cursor_uleb(c))
						      : out->start + cursor_uleb(c);
		return true;
	default: /* The other kinds need relocations, which a split file never has. */
		return false;
	}
}

/* They count from the skeleton's address, and libdw knows only skeletons that it paired itself. */
static bool add_split_list(struct dwarf_ranges *ranges, struct dwarf_entry *entry,
			   Dwarf_Attribute *list, uint64_t owner)
{
	struct dwarf_unit *unit = entry->unit;
	const struct section_part *part =
		&unit->file->parts[unit->version < 5 ? DWARF_RANGES : DWARF_RNGLISTS];
	struct cursor c = dwarf_unit_fetch(unit);
	struct dwarf_entry skeleton;
	Dwarf_Addr base;

	cursor_take(&c, (uintptr_t)list->valp - (uintptr_t)c.at, 1);
	uint64_t offset = list->form == DW_FORM_rnglistx ? cursor_uleb(&c)
							 : dwarf_read_word(&c, unit->offset_size);

	if (list->form == DW_FORM_rnglistx) {
		uint64_t header_size = unit->offset_size == 8 ? 20 : 12;

		c = section_part_fetch(part, header_size + offset * unit->offset_size, 8);
		offset = header_size + dwarf_read_word(&c, unit->offset_size);
	}
	if (c.failed || !dwarf_unit_root(unit->skeleton, &skeleton))
		return true;
	if (dwarf_lowpc(&skeleton.die, &base))
		base = 0;
	for (c = section_part_fetch(part, offset, UINT64_MAX); ranges->count < MOST_RANGES;) {
		struct dwarf_range range = { 0 };

		if (!(unit->version < 5 ? read_version_4 : read_version_5)(unit, &c, &base,
									   &range) ||
		    c.failed)
			break;
		range.owner = owner;
		if (!dwarf_ranges_add(ranges, range))
			return false;
	}
	return true;
}

bool dwarf_ranges_add_entry(struct dwarf_ranges *ranges, struct dwarf_entry *entry, uint64_t owner)
{
	Dwarf_Attribute list;
	Dwarf_Addr base, start, end;

	if (entry->unit->skeleton && dwarf_attr(&entry->die, DW_AT_ranges, &list))
		return add_split_list(ranges, entry, &list, owner);
	for (ptrdiff_t at = 0; ranges->count < MOST_RANGES &&
			       (at = dwarf_ranges(&entry->die, at, &base, &start, &end)) > 0;)
		if (!dwarf_ranges_add(ranges, (struct dwarf_range){ start, end, owner }))
			return false;
	return true;
}

/* Of several with one start, as after folding identical code, the first owner is found. */
static int compare_ranges(const void *left, const void *right)
{
	const struct dwarf_range *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->owner, a->owner);
}

void dwarf_ranges_sort(struct dwarf_ranges *ranges)
{
	array_sort(ranges, compare_ranges);
}

const struct dwarf_range *dwarf_ranges_find(const struct dwarf_ranges *ranges, uint64_t address)
{
	const size_t most_nested = 8;
	size_t below = count_up_to(ranges->items, ranges->count, start, address);

	for (size_t i = below; i && below - i < most_nested; i--)
		if (address < ranges->items[i - 1].end)
			return &ranges->items[i - 1];
	return NULL;
}
