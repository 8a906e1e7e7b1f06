/*
 * Linkers leave the lines of discarded code at address 0, from where they may reach over real code.
 * libdw sorts all rows of a table together, and so would answer with either.
 */
#include "symbol/dwarf_lines.h"

#include <dwarf.h>

enum {
	LONGEST_LENGTH = 12,
	TOP_BYTE_OF_NOWHERE = 0xf0
};

/* Leaves `table` at its program. Returns the operand counts of the opcodes from 1 on. */
static struct cursor read_header(struct cursor *table, uint8_t offset_size)
{
	uint16_t version = cursor_u16(table);

	cursor_take(table, version >= 5 ? 2 : 0, 1);
	struct cursor header = cursor_split(table, dwarf_read_word(table, offset_size));

	cursor_take(&header, version >= 4 ? 5 : 4, 1);
	return cursor_split(&header, cursor_u8(&header) - 1U);
}

/* The bytes are this process's own copy. */
static void follow_extended(struct cursor instruction, bool *is_discarded)
{
	uint8_t opcode = cursor_u8(&instruction);
	size_t size = instruction.left;

	if (opcode == DW_LNE_end_sequence)
		*is_discarded = false;
	if (opcode != DW_LNE_set_address || (size != 4 && size != 8))
		return;
	uint8_t *address = (uint8_t *)instruction.at;

	*is_discarded |= dwarf_read_word(&instruction, (uint8_t)size) <= 1;
	if (*is_discarded)
		address[size - 1] = TOP_BYTE_OF_NOWHERE;
}

static void move_discarded(struct cursor table, uint8_t offset_size)
{
	struct cursor operand_counts = read_header(&table, offset_size);
	bool is_discarded = false;

	while (!operand_counts.failed && cursor_has_more(&table)) {
		uint8_t opcode = cursor_u8(&table);

		if (opcode > operand_counts.left)
			continue;
		if (!opcode)
			follow_extended(cursor_split(&table, cursor_uleb(&table)), &is_discarded);
		else if (opcode == DW_LNS_fixed_advance_pc)
			cursor_u16(&table);
		else
			for (uint8_t left = operand_counts.at[opcode - 1]; left; left--)
				cursor_uleb(&table);
	}
}

bool dwarf_lines_prepare(struct dwarf_unit *unit, uint64_t offset)
{
	const struct section_part *parts = unit->file->parts;
	struct cursor c = section_part_fetch(&parts[DWARF_LINE], offset, LONGEST_LENGTH);
	uint8_t offset_size;
	uint64_t length = dwarf_read_length(&c, &offset_size);

	if (c.failed || unit->has_lines)
		return !c.failed;
	unit->has_lines = true;
	section_part_fetch(&parts[DWARF_LINE_STR], 0, UINT64_MAX);
	c = section_part_fetch(&parts[DWARF_LINE], offset, LONGEST_LENGTH + length);
	dwarf_read_length(&c, &offset_size);
	move_discarded(cursor_split(&c, length), offset_size);
	return true;
}
