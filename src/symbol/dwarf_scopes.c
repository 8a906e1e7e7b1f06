/* The scopes of one unit. */
#include "symbol/dwarf_scopes.h"

#include <dwarf.h>

#include "base/scoped.h"

enum {
	DEEPEST = 1024
};

void dwarf_scopes_free(struct dwarf_scopes *scopes)
{
	if (!scopes)
		return;
	free(scopes->all.items);
	free(scopes->functions.items);
	free(scopes->calls.items);
	map_deinit(&scopes->instances);
	free(scopes);
}

static struct dwarf_entry entry_at(const struct dwarf_scopes *scopes, const uint8_t *die)
{
	return (struct dwarf_entry){ scopes->root.unit,
				     { .addr = (void *)die, .cu = scopes->root.die.cu } };
}

struct dwarf_entry dwarf_scopes_entry(const struct dwarf_scopes *scopes, uint32_t index)
{
	return entry_at(scopes, scopes->all.items[index].die);
}

static bool is_scope(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
	       tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_module;
}

static bool may_hold_scopes(int tag)
{
	return is_scope(tag) || tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
	       tag == DW_TAG_catch_block;
}

static bool add_scope(struct dwarf_scopes *scopes, struct dwarf_entry *entry, int tag,
		      uint32_t parent)
{
	uint32_t index = (uint32_t)scopes->all.count;
	struct dwarf_scope scope = {
		.die = entry->die.addr, .parent = parent, .after = index + 1, .tag = (uint16_t)tag
	};

	if (!array_add(&scopes->all, scope))
		return false;
	/* Most only declare, and asking for an attribute's presence decodes nothing. */
	return tag != DW_TAG_subprogram ||
	       !(dwarf_hasattr(&entry->die, DW_AT_low_pc) ||
		 dwarf_hasattr(&entry->die, DW_AT_ranges)) ||
	       dwarf_ranges_add_entry(&scopes->functions, entry, index);
}

/*
 * Goes straight through the unit. Asking libdw for the sibling of a DIE with children would read
 * them again at every level.
 */
static bool walk(struct dwarf_scopes *scopes, const uint8_t *at, const uint8_t *end)
{
	uint32_t around[DEEPEST] = { NO_SCOPE };

	for (size_t depth = 0; at < end;) {
		if (!*at++) {
			if (!depth--)
				break;
			continue;
		}
		struct dwarf_entry entry = entry_at(scopes, at - 1);
		int tag = dwarf_tag(&entry.die);
		uint32_t own = is_scope(tag) ? (uint32_t)scopes->all.count : around[depth];
		Dwarf_Die next = { 0 };

		if (is_scope(tag) && !add_scope(scopes, &entry, tag, around[depth]))
			return false;
		if (may_hold_scopes(tag) && depth + 1 < DEEPEST && !dwarf_child(&entry.die, &next))
			around[++depth] = own;
		else if (dwarf_siblingof(&entry.die, &next) < 0)
			break;
		if ((uintptr_t)next.addr < (uintptr_t)at)
			break;
		at = next.addr;
	}
	return true;
}

struct dwarf_scopes *dwarf_scopes_of(struct dwarf_unit *unit)
{
	if (unit->scopes)
		return unit->scopes;
	struct dwarf_scopes *scopes = unit->scopes = calloc(1, sizeof(*scopes));
	struct cursor bytes = dwarf_unit_fetch(unit);
	Dwarf_Die first;

	if (!scopes || !dwarf_unit_root(unit, &scopes->root) ||
	    dwarf_child(&scopes->root.die, &first))
		return scopes;
	if (!walk(scopes, first.addr, bytes.at + bytes.left)) {
		dwarf_scopes_free(take(unit->scopes));
		return NULL;
	}
	for (size_t i = scopes->all.count; i--;) {
		struct dwarf_scope *scope = &scopes->all.items[i];

		if (scope->parent != NO_SCOPE)
			scopes->all.items[scope->parent].after =
				MAX(scopes->all.items[scope->parent].after, scope->after);
	}
	dwarf_ranges_sort(&scopes->functions);
	return scopes;
}

static bool read_ranges(struct dwarf_scopes *scopes, uint32_t index)
{
	struct dwarf_scope *call = &scopes->all.items[index];
	struct dwarf_entry entry = dwarf_scopes_entry(scopes, index);

	call->has_ranges = true;
	call->first_range = (uint32_t)scopes->calls.count;
	bool ok = dwarf_ranges_add_entry(&scopes->calls, &entry, index);

	call->range_count = (uint32_t)scopes->calls.count - call->first_range;
	return ok;
}

static bool covers(const struct dwarf_scopes *scopes, const struct dwarf_scope *call,
		   uint64_t elf_address)
{
	for (size_t i = call->first_range; i < call->first_range + call->range_count; i++)
		if (elf_address >= scopes->calls.items[i].start &&
		    elf_address < scopes->calls.items[i].end)
			return true;
	return false;
}

bool dwarf_scopes_find(struct dwarf_scopes *scopes, uint64_t elf_address, uint32_t *index)
{
	const struct dwarf_range *function = dwarf_ranges_find(&scopes->functions, elf_address);

	*index = function ? (uint32_t)function->owner : NO_SCOPE;
	for (uint32_t i = *index + 1; function && i < scopes->all.items[*index].after;) {
		const struct dwarf_scope *scope = &scopes->all.items[i];

		if (scope->tag == DW_TAG_inlined_subroutine && !scope->has_ranges &&
		    !read_ranges(scopes, i))
			return false;
		if (covers(scopes, scope, elf_address))
			*index = i++;
		else
			i = scope->after;
	}
	return true;
}

uint32_t dwarf_scopes_parent(const struct dwarf_scopes *scopes, const struct dwarf_entry *entry)
{
	const uint8_t *die = entry->die.addr;
	size_t below = count_up_to(scopes->all.items, scopes->all.count, die, die);

	return below && scopes->all.items[below - 1].die == die
		       ? scopes->all.items[below - 1].parent
		       : NO_SCOPE;
}

uint64_t dwarf_scopes_find_instance(struct dwarf_scopes *scopes, const struct dwarf_entry *origin)
{
	for (size_t i = 0; !scopes->has_instances && i < scopes->functions.count; i++) {
		const struct dwarf_range *range = &scopes->functions.items[i];
		struct dwarf_entry entry = dwarf_scopes_entry(scopes, (uint32_t)range->owner);

		if (dwarf_entry_follow(&entry, DW_AT_abstract_origin, &entry) &&
		    !map_put_number(&scopes->instances, (uintptr_t)entry.die.addr, range->start))
			break;
	}
	scopes->has_instances = true;
	return map_get(&scopes->instances, (uintptr_t)origin->die.addr).number;
}
