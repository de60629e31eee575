/* Polling: release, in order, the hints that the reader's own clock says are due. */
#include "shm/client/poll.h"

#include "shm/client/claim.h"

/* How many stale hints one poll drops on its way to an event, and while it has nothing to do. */
enum { MOST_STALE_WHEN_DUE = 4096, MOST_STALE_WHEN_IDLE = 32 };
enum { LONGEST_RUN = 64 };

/* Clears stale hints away and warms the next slot, so that the claim is quick when it is due. */
HOT_INLINE struct upcoming look_ahead(due_client *client, int64_t now, bool checked)
{
    struct reader *reader = &client->reader;
    struct upcoming next = {NO_HINT, LANE_NORMAL};
    for (int which = 0, stale = 0; which < LANES; which++) {
        struct lane *lane = &reader->lanes[which];
        const struct hint *first;
        while ((first = lane_first(client, lane)) && checked &&
               !hint_stands(client, first, which)) {
            lane_drop(&client->holder.segment, lane, first);
            if (++stale == MOST_STALE_WHEN_IDLE)
                return (struct upcoming){{LONG_AGO, 0, 0}, which};
        }
        if (first && first->at < next.hint.at && next.hint.at > now) {
            next = (struct upcoming){*first, which};
            prefetch_hinted(&client->holder.segment, first);
        }
        if (lane->held_back.at <= now)
            break;
    }
    if (id_index(next.hint.id) < client->holder.segment.geometry.timers)
        reader->next_slot = &client->holder.segment.slots[id_index(next.hint.id)];
    reader->look_at = earlier(next.hint.at, reader->inbox_due);
    return next;
}

HOT_INLINE struct upcoming upcoming(due_client *client, int64_t now, bool checked)
{
    struct reader *reader = &client->reader;
    if (doorbell_has_rung(reader))
        reader_answer_doorbell(client);
    if (reader->inbox_due != NEVER)
        reader_sort_inbox(client, NEVER);
    reader->look_at = LONG_AGO;
    return look_ahead(client, now, checked);
}

struct upcoming reader_upcoming(due_client *client, int64_t now)
{
    return upcoming(client, now, true);
}

struct upcoming reader_glance(due_client *client, int64_t now)
{
    return upcoming(client, now, false);
}

/*
 * A burst from the ordered ring, up to the first hint that is not plain. Little overlaps with a
 * locked instruction, so all the swaps come first and the copying after.
 */
static OUT_OF_LINE int take_run(due_client *client, int64_t now, due_event *out, int max)
{
    struct lane *lane = &client->reader.lanes[LANE_NORMAL];
    const struct hint *hints = &lane->taken[lane->next];
    struct hint bound = {now, UINT64_MAX, 0};
    uint64_t controls[LONGEST_RUN];
    if (hint_before(&lane->held_back, &bound))
        bound = lane->held_back;
    if (lane->near.count && hint_before(lane->near.hints, &bound))
        bound = lane->near.hints[0];
    int count = 0, left = (int)(lane->count - lane->next);
    for (max = (int)earlier(earlier(max, LONGEST_RUN), left); count < max; count++) {
        if (!hint_before(&hints[count], &bound) ||
            claim_swap(client, &hints[count], LANE_NORMAL, &controls[count]) != SWAP_WON)
            break;
        if (count + SLOTS_PREFETCHED < left)
            prefetch_hinted(&client->holder.segment, &hints[count + SLOTS_PREFETCHED]);
    }
    for (int i = 0; i < count; i++)
        claim_copy(client, &hints[i], controls[i], now, &out[i]);
    lane->next += count;
    return count;
}

HOT_INLINE int claim_due(due_client *client, int64_t now, due_event *out, int max, bool plainly)
{
    struct reader *reader = &client->reader;
    int count = 0, stale = 0;
    if (doorbell_has_rung(reader))
        reader_answer_doorbell(client);
    reader->look_at = LONG_AGO;
    for (int which = 0; which < LANES; which++) {
        struct lane *lane = &reader->lanes[which];
        for (;;) {
            if (UNLIKELY(reader->inbox_due <= now)) /* a claim may have added to it */
                reader_sort_inbox(client, now);
            const struct hint *first = lane_first(client, lane);
            if (!first || first->at > now)
                break;
            bool in_burst = plainly && count && which == LANE_NORMAL && first != lane->near.hints;
            int claimed = in_burst ? take_run(client, now, &out[count], max - count) : 0;
            if (!claimed) {
                struct hint hint = *first;
                lane_drop(&client->holder.segment, lane, first);
                claimed = plainly ? claim(client, hint, which, now, &out[count])
                                  : claim_any(client, hint, which, now, &out[count]);
            }
            count += claimed;
            if (claimed ? count == max || !payload_fits(reader->event_bytes_used, EVENT_BYTES)
                        : ++stale == MOST_STALE_WHEN_DUE)
                return count;
        }
        if (lane->held_back.at <= now)
            break; /* more of this priority are due, and come first */
    }
    if (!count)
        look_ahead(client, now, true);
    return count;
}

static int take_due(due_client *client, int64_t now, due_event *out, int max)
{
    return claim_due(client, now, out, max, true);
}

static int take_recorded(due_client *client, due_event *out, int max)
{
    int64_t now = read_clock(CLOCK_MONOTONIC);
    bool idle = now < client->reader.look_at && !doorbell_has_rung(&client->reader);
    return idle ? 0 : claim_due(client, now, out, max, false);
}

/* No daemon runs beside a simulation, and no event may be left for a later poll. */
static int take_simulated(due_client *client, due_event *out, int max)
{
    struct reader *reader = &client->reader;
    struct client_host *host = client->host;
    int count = 0;
    client->polled_since_sim_stop = true;
    host->catch_up(client, CATCH_UP_IF_WANTED);
    do
        count += take_due(client, host->now, out + count, max - count);
    while (count < max && payload_fits(reader->event_bytes_used, EVENT_BYTES) &&
           (reader->look_at <= host->now ||
            (reader_is_starved(reader, host->now) && host->catch_up(client, CATCH_UP_NOW))));
    return count;
}

static OUT_OF_LINE int take_otherwise(due_client *client, due_event *out, int max)
{
    int status = client_check(client, CAN_READ);
    if (status < 0)
        return status;
    if (!out || max < 1)
        return fail(DUE_EINVAL, "`out` is NULL, or `max` is less than 1");
    return client->host ? take_simulated(client, out, max) : take_recorded(client, out, max);
}

static OUT_OF_LINE int take_live(due_client *client, due_event *out, int max)
{
    int64_t now = read_clock(CLOCK_MONOTONIC);
    if (now < client->reader.look_at && !doorbell_has_rung(&client->reader)) {
        prefetch_to_write(client->reader.next_slot); /* again: the daemon may have read it since */
        return 0;
    }
    return take_due(client, now, out, max);
}

HOT_INLINE int take(due_client *client, due_event *out, int max)
{
    if (UNLIKELY(!client_can(client, CAN_POLL_LIVE) || !out || max < 1))
        return take_otherwise(client, out, max);
    if (client->reader.look_at == NEVER && !doorbell_has_rung(&client->reader))
        return 0; /* without so much as reading the clock */
    return take_live(client, out, max);
}

int due_poll(due_client *client, due_event *out, int max)
{
    if (LIKELY(client))
        client->reader.event_bytes_used = 0;
    return take(client, out, max);
}

int due_dispatch(due_client *client, due_handler *handler, void *context, int max)
{
    due_event event;
    int count = 0;
    if (UNLIKELY(!client || !handler || max < 1))
        return fail(DUE_EINVAL, "the client or the handler is NULL, or `max` is less than 1");
    client->reader.event_bytes_used = 0;
    while (count < max && payload_fits(client->reader.event_bytes_used, EVENT_BYTES)) {
        int status = take(client, &event, 1);
        if (status <= 0)
            return count ? count : status;
        handler(client, &event, context);
        count++;
    }
    return count;
}
