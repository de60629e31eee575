/* From a hint that is due to an event: check the slot, copy it, and win the swap. */
#pragma once

#include <string.h>

#include "shm/client/client.h"

/* A timer with none of these is delivered by claim itself. */
enum { SHAPE_NEEDS_THOUGHT = SHAPE_PIECES | SHAPE_WALL_CLOCK | SHAPE_CANCEL_ON_EXIT };

bool claim_any(due_client *client, struct hint hint, int lane, int64_t now, due_event *event);
void note_badly_late(due_client *client, const due_event *event, uint64_t hint_id, int64_t now,
                     int64_t late_ns);

/* False if the hint no longer stands for its timer, which is then left to the daemon. */
bool hint_stands(due_client *client, const struct hint *hint, int lane);

HOT_INLINE void count_delivery(due_client *client, const due_event *event, const struct hint *hint,
                               int64_t now, int64_t due)
{
#ifndef DUE_WITHOUT_COUNTERS
    uint64_t late_ns = (uint64_t)now - (uint64_t)due;
    COUNT(client->reader.counters->lateness[histogram_bucket(late_ns)], 1);
    if (UNLIKELY(late_ns >= BADLY_LATE_NS))
        note_badly_late(client, event, hint->id, now, (int64_t)late_ns);
    client->reader.last_delivery = now;
#else
    (void)client, (void)event, (void)hint, (void)now, (void)due;
#endif
}

/* Fills in what every event has. Field by field: an initialiser compiles to a slow `rep stos`. */
HOT_INLINE void event_begin(const struct reader *reader, due_event *event, uint64_t id,
                            uint64_t control, uint64_t order)
{
    event->timer = id;
    event->payload = reader->event_bytes + reader->event_bytes_used;
    event->flags =
        (control & DETAIL_URGENT ? DUE_EVENT_URGENT : 0) |
        (control & DETAIL_RESTORED ? DUE_EVENT_RESTORED : 0) |
        (order <= reader->orders_at_attach[order_place(order)] ? DUE_EVENT_INHERITED : 0);
    event->missed = event->group = event->occurrence = event->reserved[0] = event->reserved[1] = 0;
    event->deliveries = 1;
    event->clock = DUE_MONOTONIC;
    event->reason = control & DETAIL_TURN_MASK;
}

enum swap_result { SWAP_WON, SWAP_STALE, SWAP_NEEDS_THOUGHT };

/* The first half of a plain claim. If it wins, the slot is ours and `*control` is what it was. */
HOT_INLINE enum swap_result claim_swap(due_client *client, const struct hint *hint, int lane,
                                       uint64_t *control)
{
    const struct holder *holder = &client->holder;
    uint32_t index = id_index(hint->id);
    if (UNLIKELY(index >= holder->segment.geometry.timers))
        return SWAP_STALE;
    struct slot *slot = &holder->segment.slots[index];
    uint64_t seen = *control = LOAD_ACQUIRE(slot->control); /* pairs with the arm's release */
    if (UNLIKELY(!id_is_pending(hint_id(hint), seen)))
        return SWAP_STALE;
    /* The swap compares the deadline that we checked, so a rearm cannot make the event early. */
    int64_t at = LOAD(slot->at);
    if (UNLIKELY(LOAD(slot->shape) & SHAPE_NEEDS_THOUGHT || at > hint->at ||
                 (lane == LANE_URGENT && !(seen & DETAIL_URGENT)) ||
                 !slot_swap(slot, seen, at, control_ended(seen, holder->place), at)))
        return SWAP_NEEDS_THOUGHT;
    return SWAP_WON;
}

/* The second half: copies the event out of the slot, and lets the slot go. */
HOT_INLINE void claim_copy(due_client *client, const struct hint *hint, uint64_t control,
                           int64_t now, due_event *event)
{
    struct reader *reader = &client->reader;
    uint32_t index = id_index(hint->id);
    struct slot *slot = &client->holder.segment.slots[index];
    uint64_t shape = LOAD(slot->shape), order = LOAD(slot->order);
    int64_t at = LOAD(slot->at);
    event_begin(reader, event, hint_id(hint), control, order);
    event->at = at;
    event->tag = LOAD(slot->tag);
    event->key = LOAD(slot->key);
    event->payload_size = shape_inline_size(shape);
    if (shape_inline_size(shape)) {
        uint64_t words[2] = {LOAD(slot->payload[0]), LOAD(slot->payload[1])};
        memcpy(reader->event_bytes + reader->event_bytes_used, words, sizeof words);
        reader->event_bytes_used += sizeof words;
    }
    table_release(&client->holder, index, control, shape, order);
    count_delivery(client, event, hint, now, at);
}

/* `hint.at` is no later than `now`, and the reader has room for any payload. */
HOT_INLINE bool claim(due_client *client, struct hint hint, int lane, int64_t now, due_event *event)
{
    uint64_t control;
    enum swap_result result = claim_swap(client, &hint, lane, &control);
    if (UNLIKELY(result != SWAP_WON))
        return result == SWAP_NEEDS_THOUGHT && claim_any(client, hint, lane, now, event);
    claim_copy(client, &hint, control, now, event);
    return true;
}
