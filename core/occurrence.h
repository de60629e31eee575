/*
 * A repeating timer's occurrence number has to change in the same swap as its deadline, but is too
 * long for the control word. That keeps a turn: the low bits, and a side. The high bits lie in a
 * cell, with one value for each side. A claim first writes the side that is not in use, and its
 * swap then changes sides, so the number is right wherever the claim is cut short.
 *
 *   cell: the side that has `high` | width | high | jump, `width` bits that the other side adds
 */
#pragma once

#include "core/slot.h"

enum { TURN_LOW_BITS = 14, TURN_SIDE = 1 << TURN_LOW_BITS, CELL_VALUE_BITS = 57 };

_Static_assert(2 * TURN_SIDE - 1 == DETAIL_TURN_MASK, "a turn is the low bits and the side");

static inline uint32_t bit_width(uint64_t value)
{
    return value ? 64 - (uint32_t)__builtin_clzll(value) : 0;
}

/* The same on both sides, so any turn with the right low bits goes with it. */
static inline uint64_t occurrence_cell(uint64_t occurrence)
{
    return occurrence >> TURN_LOW_BITS;
}

static inline uint64_t occurrence_of(uint64_t cell, uint64_t control)
{
    uint32_t width = cell >> CELL_VALUE_BITS & 63;
    uint64_t value = cell & ((UINT64_C(1) << CELL_VALUE_BITS) - 1), high = value >> width;
    if (cell >> 63 != !!(control & TURN_SIDE))
        high += value - (high << width);
    return high << TURN_LOW_BITS | control % TURN_SIDE;
}

/* `high` and the jump share the cell. So this is about 2^85 over the number. */
static inline uint64_t occurrence_most_missed(uint64_t occurrence)
{
    uint32_t width = CELL_VALUE_BITS - bit_width(occurrence >> TURN_LOW_BITS | 255);
    return ((UINT64_C(1) << width) - 2) << TURN_LOW_BITS;
}

struct occurrence_move {
    uint32_t turn; /* for the new control word */
    bool needs_cell;
    uint64_t cell; /* to be written before that word */
};

/* Past `from`, and at most occurrence_most_missed more. `control` is the word that holds `from`. */
static inline struct occurrence_move occurrence_move(uint64_t from, uint64_t missed,
                                                     uint64_t control)
{
    uint64_t to = from + missed + 1, high = from >> TURN_LOW_BITS;
    uint64_t jump = (from % TURN_SIDE + missed + 1) >> TURN_LOW_BITS;
    uint32_t side = control & TURN_SIDE, width = bit_width(jump);
    return (struct occurrence_move){
        (uint32_t)(to % TURN_SIDE) | (jump ? side ^ TURN_SIDE : side), jump != 0,
        (uint64_t) !!side << 63 | (uint64_t)width << CELL_VALUE_BITS | high << width | jump};
}
