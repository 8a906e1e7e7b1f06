/* CRC-32, a byte at a time. */
#include "base/checksum.h"

uint32_t checksum(uint32_t so_far, const void *bytes, size_t size)
{
	uint32_t table[256], crc = ~so_far;

	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t remainder = byte;

		for (int bit = 0; bit < 8; bit++)
			remainder = (remainder >> 1) ^ (remainder & 1 ? 0xedb88320 : 0);
		table[byte] = remainder;
	}
	for (size_t i = 0; i < size; i++)
		crc = (crc >> 8) ^ table[(crc ^ ((const uint8_t *)bytes)[i]) & 0xff];
	return ~crc;
}
