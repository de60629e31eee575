/* Little-endian integers of 1 to 8 bytes, at any alignment. */
#pragma once

#include <stdint.h>

static inline uint64_t packed_get(const unsigned char *bytes, int width)
{
    uint64_t value = 0;
#pragma GCC unroll 8
    for (int i = 0; i < width; i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}

static inline int64_t packed_get_signed(const unsigned char *bytes, int width)
{
    int spare_bits = 64 - 8 * width;
    return (int64_t)(packed_get(bytes, width) << spare_bits) >> spare_bits;
}

static inline void packed_put(unsigned char *bytes, int width, uint64_t value)
{
    for (int i = 0; i < width; i++)
        bytes[i] = (unsigned char)(value >> (8 * i));
}
