/* The records that tell a reader where the kernel and its modules lie. */
#pragma once

#include "recording/description.h"
#include "symbol/kernel.h"

/* Appends them to `records`, and the kernel's build id to the description. */
struct tacho_error *kernel_maps_add(struct kernel_symbols *kernel, struct description *description,
				    struct buffer *records);
