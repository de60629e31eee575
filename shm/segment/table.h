/*
 * Taking slots from the table and giving them back. Any holder may take any FREE slot, with one
 * swap, and keeps a few that it has just freed for its next arms. Slots are found in address order,
 * so timers that are armed together lie together however the table was used before.
 */
#pragma once

#include "shm/segment/layout.h"

enum { HOLDER_CACHE = 256 };

/* Private to one client, or to the daemon. */
struct holder {
    struct segment segment;
    uint32_t place;
    uint32_t cached, cache_limit;
    uint32_t returns_seen; /* of what other holders have credited to this place */
    int64_t allowance;     /* slots left of the quota */
    uint64_t born;
    struct traffic *traffic; /* this place's, by channel */
    uint64_t candidates;     /* in `line` */
    uint32_t line;
    uint32_t cache[HOLDER_CACHE];
    /* Unless NULL, key_settle calls it with 0 before each swap, and with each timer it replaces. */
    void (*witness)(struct holder *holder, uint64_t replaced, uint32_t channel);
};

/* The daemon, whose place is geometry.clients, has no quota and keeps no slots. */
void holder_init(struct holder *holder, const struct segment *segment, uint32_t place);
void holder_empty_cache(struct holder *holder);

/* Returns a slot that is now RESERVED by the holder, or DUE_EFULL. */
int table_search(struct holder *holder);

HOT_INLINE int table_take(struct holder *holder)
{
    if (UNLIKELY(!holder->cached || holder->allowance <= 0))
        return table_search(holder);
    holder->allowance--;
    return (int)holder->cache[--holder->cached];
}

/* Takes one particular slot, if it is FREE. */
bool table_take_at(struct holder *holder, uint32_t index);

/* `control` is the slot's, for its generation. */
HOT_INLINE void table_free(const struct segment *segment, uint32_t index, uint64_t control)
{
    /* Pairs with the swap in table_take_at: the next holder's writes follow ours. */
    STORE_RELEASE(segment->slots[index].control, control_become(control, SLOT_FREE, 0));
    marks_set(&segment->free, index);
}

/*
 * Removes the key and frees the pieces of a slot that we hold, and may raise its generation. Safe
 * to repeat. Counts the pieces.
 */
uint32_t table_strip(const struct segment *segment, uint32_t index);

/*
 * Gives an ended timer's slots back to the quota of the other client that armed it. If we die
 * first, the daemon finds DETAIL_UNCREDITED and does it. So the pieces must not be freed yet.
 */
HOT_INLINE void table_credit(struct holder *holder, uint32_t index, uint64_t control,
                             uint64_t shape, uint64_t order)
{
    const struct segment *segment = &holder->segment;
    struct slot *slot = &segment->slots[index];
    uint32_t place = order_place(order), clients = segment->geometry.clients, count = 1;
    if (place >= clients || !armer_is_attached(segment, order))
        return;
    if (UNLIKELY(shape & SHAPE_PIECES))
        count = slots_for(shape, LOAD(slot->payload[0]), LOAD(slot->payload[1]));
    COUNT(segment->returned[holder->place * clients + place], count);
    /* For the daemon's repair_held_slot, should we die: the credit is made by now. */
    STORE_RELEASE(slot->control, control_become(control, SLOT_RESERVED, holder->place));
}

/* Lets go of a slot that the holder has swapped to RESERVED, or has written but not armed. */
HOT_INLINE void table_release(struct holder *holder, uint32_t index, uint64_t control,
                              uint64_t shape, uint64_t order)
{
    const struct segment *segment = &holder->segment;
    bool own = order_place(order) == holder->place;
    if (UNLIKELY(!own))
        table_credit(holder, index, control, shape, order);
    uint32_t pieces = 0;
    if (UNLIKELY(shape & SHAPE_FLAGS)) {
        pieces = table_strip(segment, index);
        control = LOAD(segment->slots[index].control);
    }
    holder->allowance += own && order >= holder->born ? 1 + pieces : 0;
    if (holder->cached < holder->cache_limit && index < segment->common &&
        LIKELY(control_generation(control) < LAST_GENERATION))
        holder->cache[holder->cached++] = index;
    else
        table_free(segment, index, control);
}

/* Call before the swap that ends a timer: the journal looks here, should the mark be missing. */
HOT_INLINE void table_intend_end(struct holder *holder, uint32_t index, uint64_t shape)
{
    if (UNLIKELY(shape & SHAPE_DURABLE)) /* pairs with look_at_unmarked, as in intend */
        STORE_RELEASE(holder->segment.places[holder->place].client.ending, index);
}

/* Cancels a pending timer, unless its control word has changed. `shape` was read after that. */
HOT_INLINE bool table_cancel(struct holder *holder, uint32_t index, uint64_t control,
                             uint64_t shape)
{
    struct slot *slot = &holder->segment.slots[index];
    table_intend_end(holder, index, shape);
    if (!SWAP(slot->control, control, control_ended(control, holder->place)))
        return false;
    table_release(holder, index, control, shape, LOAD(slot->order));
    if (LIKELY(shape_channel(shape) <= holder->segment.geometry.channels))
        COUNT(holder->traffic[shape_channel(shape)].cancels, 1);
    return true;
}
