/*
 * The names that a recording carries: a list of entries, in checksummed blocks, in the trailer or
 * the journal. docs/file-format.md is the specification.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/limit_list.h"
#include "base/map.h"
#include "process/identity.h"
#include "recording/jit_table.h"

/* A stretch of one function, by file offset; in the kernel, by runtime address. */
struct extent {
	uint64_t start, size;
	uint64_t lead;	      /* bytes of the function before the stretch */
	uint64_t elf_address; /* of the function */
	const char *name;     /* mangled; "" if it has none */
	bool is_stub;	      /* a PLT entry that leads to `name` */
};

int extent_compare_starts(const void *a, const void *b);
/* NULL if none holds the offset. */
const struct extent *extent_find(const struct extent *ascending, size_t count, uint64_t offset);

#define JIT_PATH "[jit]"

/* The object that stands for all the code that a process generated. */
static inline struct identity names_jit_identity(uint32_t pid)
{
	return (struct identity){ .path = JIT_PATH, .inode = pid };
}

/* These append one entry each. Objects are numbered from 0 in the order of their entries. */
void names_add_object(struct buffer *entries, const struct identity *identity, uint64_t since);
void names_add_extent(struct buffer *entries, uint32_t object, const struct extent *extent);
void names_add_jit_function(struct buffer *entries, uint32_t object,
			    const struct jit_function *function);
void names_add_owner(struct buffer *entries, uint32_t attrs_checksum);
void names_add_sideband_loss(struct buffer *entries, uint64_t records);
void names_add_limit(struct buffer *entries, const struct limit *limit);
/* A later entry replaces an earlier one. `end_time` is 0 while it is not known. */
void names_add_run(struct buffer *entries, const char *engine, uint64_t start_time,
		   uint64_t end_time);
void names_add_public_words(struct buffer *entries, const uint64_t *indices, size_t count);
void names_add_label(struct buffer *entries, uint64_t number, const char *text);
void names_add_feature(struct buffer *entries, unsigned feature, const struct buffer *section);

struct named_object {
	struct identity identity;
	/* When it was first mapped: a file can be rewritten and keep its identity. */
	uint64_t since;
	uint64_t hash;		      /* of the identity */
	ARRAY(struct extent) extents; /* ascending */
	struct jit_table generated;
};

/* A feature section that is known from the start, for a recording that may never be finished. */
struct early_feature {
	uint64_t number;
	struct cursor section;
};

/* A zeroed one is empty. */
struct names {
	struct buffer entries; /* what the strings point into */
	ARRAY(struct named_object) objects;
	ARRAY(struct early_feature) features;
	struct map labels;	    /* texts, by number */
	struct cursor public_words; /* the entry's body */
	uint32_t owner;
	uint64_t sideband_lost;
	struct limit_list limits;
	const char *engine; /* NULL if unknown */
	uint64_t start_time, end_time;
};

/* Fills in `names` from its entries. */
struct tacho_error *names_parse(struct names *names);
void names_deinit(struct names *names);
/* The object that a record of this time mapped; NULL if no sample hit it. */
const struct named_object *names_find_object(const struct names *names,
					     const struct identity *identity, uint64_t time);
const struct extent *named_object_find(const struct named_object *object, uint64_t offset);
