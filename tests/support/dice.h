/* Seeded random numbers: the same seed gives the same run. */
#pragma once

#include "core/mix.h"

struct dice {
    uint64_t state;
};

static inline uint64_t roll_bits(struct dice *dice)
{
    return mix(dice->state += UINT64_C(0x9e3779b97f4a7c15));
}

static inline uint64_t roll(struct dice *dice, uint64_t sides)
{
    return roll_bits(dice) % sides;
}

/* As likely to have any number of bits up to `bits` as any other. */
static inline int64_t roll_magnitude(struct dice *dice, int bits)
{
    return (int64_t)roll(dice, UINT64_C(1) << roll(dice, (uint64_t)bits + 1));
}
