/* The functions of a profile. Those with one name in one file are one, as overloads are. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"

/* The names of functions that stand for something else. */
#define UNKNOWN_NAME "[unknown]"
#define TRUNCATED_NAME "[truncated]"
#define UNSAMPLED_NAME "[unsampled]"
#define BLOCKED_NAME "[blocked]"
#define RUNNABLE_NAME "[runnable]"

enum function_kind {
	FUNCTION_USER,
	FUNCTION_KERNEL,
	FUNCTION_TRUNCATED, /* stands for the missing callers */
	FUNCTION_WAIT,	    /* ends the stack of a wait, and says which kind it was */
	FUNCTION_JIT,
	FUNCTION_UNSAMPLED, /* stands for CPU time that no sample covers */
};

/* Whether it stands for something other than code. */
static inline bool function_kind_is_mark(enum function_kind kind)
{
	return kind == FUNCTION_TRUNCATED || kind == FUNCTION_WAIT || kind == FUNCTION_UNSAMPLED;
}

enum naming {
	NAMED_BY_SYMBOL,
	NAMED_BY_ADDRESS, /* as "[file+0x1a20]" */
	NAMED_BY_FILE,	  /* as "[file]": all of it that is in no known function */
};

struct function {
	uint32_t index; /* in its table */
	enum function_kind kind;
	enum naming naming;
	const char *file; /* without directories */
	/* If it is several that were folded into one, all their names, up to an empty one. */
	const char *twins;
	char name[]; /* demangled, and not yet made safe to print */
};

/* A zeroed one is empty. */
struct function_table {
	ARRAY(struct function *) all;
	struct map by_hash;
};

void function_table_deinit(struct function_table *table);
/* Copies both strings. NULL when out of memory. */
const struct function *function_table_add(struct function_table *table, enum function_kind kind,
					  const char *file, const char *name, enum naming naming);
/* Likewise for a mangled name, or the stub that leads to it. */
const struct function *function_table_add_symbol(struct function_table *table,
						 enum function_kind kind, const char *file,
						 const char *symbol, bool is_stub);

/* Goes through the function's name, and then those of its twins. */
#define function_each_name(each, function) \
	for (const char *each = (function)->name; each; each = function_next_name(function, each))

static inline const char *function_next_name(const struct function *function, const char *name)
{
	name = name == function->name ? function->twins : name + strlen(name) + 1;
	return name && *name ? name : NULL;
}

/* These two append a name for code without a symbol: see enum naming. */
void name_by_address(struct buffer *out, const char *file, uint64_t elf_address);
void name_by_file(struct buffer *out, const char *file);
