/* Spreads the bits of a number, for hash tables and for starting generations. */
#pragma once

#include <stdint.h>

static inline uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 29) * UINT64_C(0xd6e8feb86659fd93);
    return value ^ value >> 32;
}

/* Maps 32 mixed bits onto [0, range) without a division. */
static inline uint32_t mix_into(uint32_t bits, uint32_t range)
{
    return (uint32_t)((uint64_t)bits * range >> 32);
}
