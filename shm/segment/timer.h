/*
 * A whole timer: its slot, and the chain of pieces that carries what does not fit there. Readers
 * copy without a lock, and then check that the slot's control word has not changed.
 */
#pragma once

#include "shm/segment/table.h"

/* A piece's first word, which changes after the arm. Only a swap can write it: we do not hold it.
 */
struct cell {
    struct slot *piece;
    uint64_t control, value;
};

struct timer {
    uint32_t index;
    uint32_t payload_size, calendar_size;
    uint32_t bytes_piece; /* where the calendar starts, and then the payload */
    uint64_t control;
    int64_t at;
    uint64_t tag, order, key, shape;
    uint64_t inline_payload[2];
    struct series { /* SHAPE_SERIES */
        uint64_t occurrence;
        int64_t every, until;
        uint64_t count, group, group_epoch;
    } series;
    struct limits { /* SHAPE_LIMITS */
        int64_t held_since, late_limit, lease, unused[3];
    } limits;
    struct cell occurrence_cell, held_cell;
};

/* False unless the slot holds a pending timer. It may still be void. */
bool timer_read(const struct segment *segment, uint32_t index, struct timer *timer);

/* The same, but also a timer that is KEYING with DUE_REPLACE, which is bound to be armed. */
bool timer_read_arriving(const struct segment *segment, uint32_t index, struct timer *timer);

/*
 * Either may be NULL. They need room for their size, rounded up to PIECE_BYTES and at least that.
 * False if the timer has changed since timer_read.
 */
bool timer_read_bytes(const struct segment *segment, const struct timer *timer, void *calendar,
                      void *payload);

/* Cancelled through its group or its client's exit, though nobody has freed its slot yet. */
bool timer_is_void(const struct segment *segment, const struct timer *timer);

/* Reads the timer with this id, if it is pending and not void. */
bool timer_find(const struct segment *segment, uint64_t id, struct timer *timer);

/*
 * Writes all but the control word into timer->index, which the holder has RESERVED, and adds the
 * flags and inline size that follow from the other fields to timer->shape. After a failure the
 * caller still has to table_release the slot.
 */
int timer_write(struct holder *holder, struct timer *timer, const void *calendar,
                const void *payload);

static inline uint32_t timer_slots(const struct timer *timer)
{
    return slots_for(timer->shape, timer->payload_size, timer->calendar_size);
}

static inline bool timer_repeats(const struct timer *timer)
{
    return timer->series.every || timer->calendar_size;
}

/* False if the cell has changed since it was read. */
static inline bool cell_write(const struct cell *cell, uint64_t value)
{
    return !cell->piece ||
           swap_pair(&cell->piece->control, cell->control, cell->value, cell->control, value);
}

/* When it is next delivered, on its own clock: its deadline or, if held, the end of its lease. */
static inline int64_t timer_own_due(const struct timer *timer)
{
    if (control_state(timer->control) != SLOT_HELD)
        return timer->at;
    return timer->limits.lease ? nanos_add(timer->limits.held_since, timer->limits.lease) : NEVER;
}

/* The same on the monotonic clock. */
static inline int64_t timer_due(const struct segment *segment, const struct timer *timer)
{
    int64_t at = timer_own_due(timer);
    if (!(timer->shape & SHAPE_WALL_CLOCK) || at == NEVER)
        return at;
    return nanos_sub(at, LOAD(segment->pulse->offsets[shape_clock(timer->shape)]));
}

/* For packing several payloads into one buffer, each aligned for any type. */
static inline size_t payload_room(uint32_t size)
{
    return ((size_t)size + 15) & ~(size_t)15;
}

static inline bool payload_fits(size_t used, size_t capacity)
{
    return used + DUE_PAYLOAD_MAX + PIECE_BYTES <= capacity;
}
