/* CRC-32 as in zlib, for code that may link nothing but libc. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Start with 0, and pass the result back in to continue. */
uint32_t checksum(uint32_t so_far, const void *bytes, size_t size);
