/* The functions that one process generated. They may overlap, since addresses are used again. */
#pragma once

#include "base/array.h"
#include "base/map.h"

/* Of those at an address that have begun, the latest holds; of equals, that of the highest rank. */
struct jit_function {
	uint64_t start, size; /* by runtime address */
	uint64_t time;	      /* 0 if it is not known */
	uint64_t rank;
	const char *name; /* "" where code has moved away */
};

/* Stands for several functions that had an address, where it is not known which ran when. */
#define JIT_REUSED_NAME "[reused address]"

struct jit_link {
	struct jit_function function;
	size_t next; /* an index plus 1 */
};

/* A zeroed one is empty. */
struct jit_table {
	ARRAY(struct jit_link) links;
	struct map chains; /* by size class and start */
	uint64_t classes;  /* a bit for each that is in use */
};

void jit_table_deinit(struct jit_table *table);
/* Copies the name, and passes over an impossible range. False when out of memory. */
bool jit_table_add(struct jit_table *table, struct jit_function function);

/* Zero all but the first two to start. */
struct jit_search {
	const struct jit_table *table;
	uint64_t address;
	/* Where functions were added in order of rank, it may be raised at any time. */
	uint64_t least_rank;
	unsigned step;
	size_t next;
};

/* Gives each function that was ever at the address, then NULL. Valid until the table changes. */
const struct jit_function *jit_search_next(struct jit_search *search);

struct jit_answer {
	const struct jit_function *function; /* NULL if there is none */
	uint64_t from, until;		     /* the times for which that holds */
};

struct jit_answer jit_table_find(const struct jit_table *table, uint64_t address, uint64_t time);
