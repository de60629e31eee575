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

HOT_INLINE uint32_t event_flags(const struct reader *reader, uint64_t control, uint64_t order)
{
    return (control & DETAIL_URGENT ? DUE_EVENT_URGENT : 0) |
           (control & DETAIL_RESTORED ? DUE_EVENT_RESTORED : 0) |
           (order <= reader->orders_at_attach[order_place(order)] ? DUE_EVENT_INHERITED : 0);
}

/* `hint.at` is no later than `now`, and the reader has room for any payload. */
HOT_INLINE bool claim(due_client *client, struct hint hint, int lane, int64_t now, due_event *event)
{
    struct holder *holder = &client->holder;
    struct reader *reader = &client->reader;
    uint64_t id = hint_id(&hint);
    uint32_t index = id_index(id);
    if (UNLIKELY(index >= holder->segment.geometry.timers))
        return false;
    struct slot *slot = &holder->segment.slots[index];
    uint64_t control = LOAD_ACQUIRE(slot->control); /* pairs with the arm's release */
    if (!id_is_pending(id, control))
        return false;
    /* The swap compares the deadline that we checked, so a rearm cannot make the event early. */
    int64_t at = LOAD(slot->at);
    uint64_t shape = LOAD(slot->shape);
    if (UNLIKELY(shape & SHAPE_NEEDS_THOUGHT || at > hint.at ||
                 (lane == LANE_URGENT && !(control & DETAIL_URGENT)) ||
                 !slot_swap(slot, control, at,
                            control_become(control, SLOT_RESERVED, holder->place), at)))
        return claim_any(client, hint, lane, now, event);

    uint64_t order = LOAD(slot->order);
    char *payload = reader->event_bytes + reader->event_bytes_used;
    *event = (due_event){.timer = id,
                         .at = at,
                         .tag = LOAD(slot->tag),
                         .payload = payload,
                         .payload_size = shape_inline_size(shape),
                         .flags = event_flags(reader, control, order),
                         .key = LOAD(slot->key),
                         .deliveries = 1,
                         .reason = control & DETAIL_TURN_MASK};
    if (shape_inline_size(shape)) {
        uint64_t words[2] = {LOAD(slot->payload[0]), LOAD(slot->payload[1])};
        memcpy(payload, words, sizeof words);
        reader->event_bytes_used += sizeof words;
    }
    table_release(holder, index, control, shape, order);
    count_delivery(client, event, &hint, now, at);
    return true;
}
