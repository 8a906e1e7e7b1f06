/* Typed growable arrays. A zeroed one is empty; free(array.items) releases it. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#define ARRAY(type)                     \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

bool array_grow(void *items, size_t *capacity, size_t width);

/* False when out of memory. Pointers to items do not survive it. */
#define array_add(array, ...)                                                          \
	(((array)->count < (array)->capacity ||                                        \
	  array_grow(&(array)->items, &(array)->capacity, sizeof(*(array)->items))) && \
	 ((array)->items[(array)->count] = (__VA_ARGS__), ++(array)->count))

#define array_each(item, array)                                                                 \
	for (__auto_type item = (array)->items; item && item < (array)->items + (array)->count; \
	     item++)

#define array_sort(array, compare)                                                                \
	((array)->count ? qsort((array)->items, (array)->count, sizeof(*(array)->items), compare) \
			: (void)0)

/* How many of `count` items, sorted by `field`, have a `field` of at most `key`. */
#define count_up_to(items, count, field, key)                       \
	({                                                          \
		size_t low_ = 0, high_ = (count);                   \
		while (low_ < high_) {                              \
			size_t middle_ = low_ + (high_ - low_) / 2; \
			if ((items)[middle_].field <= (key))        \
				low_ = middle_ + 1;                 \
			else                                        \
				high_ = middle_;                    \
		}                                                   \
		low_;                                               \
	})
