/* After a client has armed or moved a timer: telling whoever has to deliver it. */
#pragma once

#include "shm/client/client.h"

/* Makes sure that the daemon looks at the soon marks before `due`. */
void summon_daemon(due_client *client, int64_t due);

/* Call before the change. If we die before its announcement, the daemon looks at this slot. */
HOT_INLINE void intend(due_client *client, uint32_t index)
{
    /* Pairs with the journal's look_at_unmarked: the last change's mark is set by now. */
    STORE_RELEASE(client->place->client.touching, index);
}

/* `hint.at` is the new monotonic deadline, and `control` the slot's new control word. */
HOT_INLINE void announce(due_client *client, struct hint hint, uint64_t control, uint64_t shape)
{
    const struct segment *segment = &client->holder.segment;
    uint32_t index = id_index(hint.id);
    if (UNLIKELY(shape & SHAPE_DURABLE))
        marks_set(&segment->changed, index);
    if (hint.at > LOAD(segment->pulse->soon_until)) {
        marks_set(&segment->later, index);
        /* Read again: a daemon back from a long absence may have collected just before our mark. */
        if (LIKELY(hint.at > LOAD(segment->pulse->soon_until)))
            return;
    }
    bool near = hint.at <= LOAD(segment->pulse->near_until);
    bool own = shape_channel(shape) == client->channel;
    if (near && own) {
        if (UNLIKELY(hint.at < LOAD(segment->pulse->heartbeat) - BADLY_LATE_NS / 2))
            hint.id |= (uint64_t)LATE_ARMED << HINT_CAUSE_SHIFT;
        /* The daemon has to know of the timers that it may need to move. */
        if (LIKELY(reader_accept(client, &client->reader, hint, control & DETAIL_URGENT)) &&
            !(shape & (SHAPE_FIRE_ON_EXIT | SHAPE_WALL_CLOCK)))
            return;
    }
    marks_set(&segment->soon, index);
    /* Read again: a tick may have passed since, and collected just before our mark. */
    if ((!own || client->host) && hint.at <= LOAD(segment->pulse->near_until))
        summon_daemon(client, hint.at);
}

/* Swaps a pending timer's control word and deadline, updates the copy, and announces them. */
bool timer_change(due_client *client, struct timer *timer, uint64_t control, int64_t at);
