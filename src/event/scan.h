/* Finds where the parts of a list of events end. */
#pragma once

#include "base/error.h"

enum item_kind {
	ITEM_PLAIN,
	ITEM_BREAKPOINT,
	ITEM_UPROBE,
	ITEM_KPROBE
};

char *scan_spaces(char *text);
/* Cuts white space from both ends. */
char *scan_trim(char *text);
/* The first `wanted` outside single quotes, or else the terminator. */
char *scan_unquoted(char *text, char wanted);
/* What the item's prefix, such as mem:, says that it is. */
enum item_kind scan_kind(const char *item);
/* Moves to the comma, brace or terminator that ends the item. */
struct tacho_error *scan_item(char **at);
