/*
 * A set of slots that anyone may add to: a byte for each slot, and a byte for each line of 64.
 * Adding is two plain stores, so it cannot overflow, wait, or leave anything broken behind. A mark
 * is only a hint to look at the slot.
 */
#pragma once

#include <stddef.h>

#include "core/shared.h"

enum { LINE_SLOTS = 64 };

struct marks {
    uint8_t *slots; /* marks_lines() * LINE_SLOTS bytes, cache aligned */
    uint8_t *lines; /* marks_lines() bytes, cache aligned */
};

/* A multiple of 64. */
static inline uint32_t marks_lines(uint32_t slots)
{
    return (slots + 4095) / 4096 * 64;
}

HOT_INLINE void marks_set(const struct marks *marks, uint32_t index)
{
    /* Both pair with the exchange in marks_take: whoever takes the mark sees the slot's change. */
    STORE_RELEASE(marks->slots[index], 1);
    STORE_RELEASE(marks->lines[index / LINE_SLOTS], 1);
}

/* Each turns 64 bytes into 64 bits. marks_take also clears them. */
uint64_t marks_peek(const uint8_t *bytes);
uint64_t marks_take(uint8_t *bytes);

/* Takes, in slices, the marks that were set when it began; a busy writer cannot prolong it. */
struct sweep {
    struct marks marks;
    uint64_t *lines; /* the taker's own marks_lines() bits */
    uint32_t slots, word, end_word;
};

void sweep_begin(struct sweep *sweep);

/* Returns how many indices it wrote, in rising order; 0 at the end. `max` is LINE_SLOTS or more. */
uint32_t sweep_next(struct sweep *sweep, uint32_t *out, uint32_t max);

static inline bool sweep_done(const struct sweep *sweep)
{
    return sweep->word == sweep->end_word;
}
