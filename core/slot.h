/*
 * A slot is one cache line, and the only truth about its timer. `control` and `at` change together
 * in one swap, and whoever wins that swap decides the timer's outcome.
 *
 *   FREE --any client--> RESERVED --holder--> ARMED <--reader, rearm, daemon--> HELD
 *    ^                    |  ^  |               |                                 |
 *    +-------holder-------+  |  +-> KEYING ---->+                                 |
 *                            +------------------+--cancel, claim, acknowledge ----+
 *
 * A RESERVED slot names its holder, who alone may write the other words. So ending a timer is one
 * swap, tidying up is private, and the daemon can finish what a dead holder left. A holder also
 * turns RESERVED slots into PIECEs, which carry what does not fit into a timer's own slot.
 */
#pragma once

#include "core/shared.h"

struct slot {
    uint64_t control; /* generation | state | detail */
    union {
        struct {
            int64_t at; /* on the timer's own clock */
            uint64_t tag;
            uint64_t order; /* the arming client's count of arms | its place */
            uint64_t key;
            uint64_t shape;      /* first piece | channel | inline size | SHAPE_* */
            uint64_t payload[2]; /* with SHAPE_BYTES: the payload's and the calendar's size */
        };
        struct {
            uint64_t words[6];
            uint64_t next;
        } piece;
    };
} CACHE_ALIGNED;

_Static_assert(sizeof(struct slot) == 64, "a slot is one cache line");

enum slot_state { SLOT_FREE, SLOT_RESERVED, SLOT_KEYING, SLOT_PIECE, SLOT_ARMED, SLOT_HELD };

enum {
    INDEX_BITS = 25,
    INDEX_MASK = (1 << INDEX_BITS) - 1,
    NO_SLOT = INDEX_MASK,
    GENERATION_BITS = 36,
    GENERATION_SHIFT = INDEX_BITS + 3,
    PLACE_BITS = 11,
    PLACE_MASK = (1 << PLACE_BITS) - 1,
    ORDER_STEP = 1 << PLACE_BITS,
    PIECE_BYTES = 48,
};

/* A slot that reaches it is never used again, so that no id can come round. */
#define LAST_GENERATION ((UINT64_C(1) << GENERATION_BITS) - 1)

/* The detail is the holder's place if RESERVED or KEYING, the timer's index if a PIECE, or: */
enum {
    DETAIL_TURN_MASK = (1 << 15) - 1, /* see core/occurrence.h; or a DUE_REASON_* */
    DETAIL_DELIVERY = 1 << 15,
    DETAIL_DELIVERY_MASK = 255 * DETAIL_DELIVERY,
    DETAIL_RESTORED = 1 << 23,
    DETAIL_URGENT = 1 << 24,     /* also while KEYING */
    DETAIL_REPLACING = 1 << 22,  /* only while KEYING */
    DETAIL_UNCREDITED = 1 << 21, /* only while RESERVED: see table_credit */
};

/* What never changes after the arm. The first five have the values of their DUE_* flags. */
enum {
    SHAPE_FIRE_ON_EXIT = 1 << 1,
    SHAPE_CANCEL_ON_EXIT = 1 << 2,
    SHAPE_ACK = 1 << 3,
    SHAPE_DURABLE = 1 << 4,
    SHAPE_EACH_PERIOD = 1 << 5,
    SHAPE_CLOCK_SHIFT = 6,
    SHAPE_WALL_CLOCK = 3 << SHAPE_CLOCK_SHIFT,
    SHAPE_KEYED = 1 << 8,
    SHAPE_SERIES = 1 << 9, /* the pieces follow in this order */
    SHAPE_LIMITS = 1 << 10,
    SHAPE_BYTES = 1 << 11,
    SHAPE_RESTORED = 1 << 12, /* its id is from an earlier segment */
    SHAPE_PIECES = SHAPE_SERIES | SHAPE_LIMITS | SHAPE_BYTES,
    SHAPE_FLAGS = 0xffff, /* a plain timer has none */
    SHAPE_CALLER_FLAGS = 0x3e,
};

static inline uint64_t make_control(uint64_t generation, enum slot_state state, uint32_t detail)
{
    return generation << GENERATION_SHIFT | (uint64_t)state << INDEX_BITS | detail;
}

static inline uint64_t control_generation(uint64_t control)
{
    return control >> GENERATION_SHIFT;
}

static inline enum slot_state control_state(uint64_t control)
{
    return (enum slot_state)(control >> INDEX_BITS & 7);
}

static inline uint32_t control_detail(uint64_t control)
{
    return control & INDEX_MASK;
}

static inline uint64_t control_become(uint64_t control, enum slot_state state, uint32_t detail)
{
    return make_control(control_generation(control), state, detail);
}

/* What the swap that ends a timer leaves. */
static inline uint64_t control_ended(uint64_t control, uint32_t place)
{
    return control_become(control, SLOT_RESERVED, place | DETAIL_UNCREDITED);
}

static inline bool control_pending(uint64_t control)
{
    return (control_state(control) | 1) == SLOT_HELD;
}

static inline bool control_usable(uint64_t control)
{
    return control_state(control) == SLOT_FREE && control_generation(control) < LAST_GENERATION;
}

static inline uint32_t control_deliveries(uint64_t control)
{
    return (control & DETAIL_DELIVERY_MASK) / DETAIL_DELIVERY;
}

static inline uint64_t make_id(uint64_t control, uint32_t index)
{
    return control_generation(control) << INDEX_BITS | index;
}

static inline uint32_t id_index(uint64_t id)
{
    return id & INDEX_MASK;
}

static inline bool id_is_pending(uint64_t id, uint64_t control)
{
    return id >> INDEX_BITS == control_generation(control) && control_pending(control);
}

static inline uint32_t order_place(uint64_t order)
{
    return order & PLACE_MASK;
}

static inline uint64_t make_shape(uint32_t flags, uint32_t inline_size, uint32_t channel)
{
    return (uint64_t)NO_SLOT << 39 | (uint64_t)channel << 21 | inline_size << 16 | flags;
}

static inline uint32_t shape_inline_size(uint64_t shape)
{
    uint32_t size = shape >> 16 & 31;
    return size < 16 ? size : 16;
}

static inline uint32_t shape_channel(uint64_t shape)
{
    return shape >> 21 & 0x3ffff;
}

static inline uint32_t shape_clock(uint64_t shape)
{
    return shape >> SHAPE_CLOCK_SHIFT & 3;
}

static inline uint32_t shape_piece(uint64_t shape)
{
    return shape >> 39;
}

static inline uint64_t shape_with_piece(uint64_t shape, uint32_t piece)
{
    return (shape & ((UINT64_C(1) << 39) - 1)) | (uint64_t)piece << 39;
}

static inline uint32_t pieces_for(uint32_t bytes)
{
    return (bytes + PIECE_BYTES - 1) / PIECE_BYTES;
}

/* A timer's own slot and its pieces. */
static inline uint32_t slots_for(uint64_t shape, uint32_t payload_size, uint32_t calendar_size)
{
    uint32_t count = 1 + !!(shape & SHAPE_SERIES) + !!(shape & SHAPE_LIMITS);
    return count + (shape & SHAPE_BYTES ? pieces_for(calendar_size) + pieces_for(payload_size) : 0);
}

/* Fails unless both the control word and the deadline are still what the caller saw. */
HOT_INLINE bool slot_swap(struct slot *slot, uint64_t control, int64_t at, uint64_t new_control,
                          int64_t new_at)
{
    return swap_pair(&slot->control, control, (uint64_t)at, new_control, (uint64_t)new_at);
}
