#include "shm/client/claim.h"

#include "core/calendar.h"
#include "shm/client/announce.h"
#include "shm/client/change.h"
#include "shm/client/record.h"

#define LONGEST_RETRY_NS (10 * MILLISECOND)

/*
 * A hint for a timer that has moved goes back to the daemon and is never just dropped: whoever
 * moved the timer may have been stopped before it could say so.
 */
static bool read_hinted(due_client *client, const struct hint *hint, int lane, struct timer *timer)
{
    const struct segment *segment = &client->holder.segment;
    uint32_t index = id_index(hint->id);
    if (index >= segment->geometry.timers || !timer_read(segment, index, timer) ||
        !id_is_pending(hint_id(hint), timer->control))
        return false;
    if (timer_is_void(segment, timer)) {
        /* If the sweep has missed it, it comes back to life with the group, but without a hint. */
        table_cancel(&client->holder, index, timer->control, timer->shape);
        return false;
    }
    int64_t due = timer_due(segment, timer);
    if (due <= hint->at && (lane == LANE_NORMAL || timer->control & DETAIL_URGENT))
        return true;
    if (due != NEVER)
        marks_set(&segment->soon, timer->index);
    return false;
}

bool hint_stands(due_client *client, const struct hint *hint, int lane)
{
    const struct segment *segment = &client->holder.segment;
    if (id_index(hint->id) >= segment->geometry.timers)
        return false;
    struct slot *slot = &segment->slots[id_index(hint->id)];
    if (!id_is_pending(hint_id(hint), LOAD(slot->control)))
        return false;
    if (lane == LANE_NORMAL && !(LOAD(slot->shape) & SHAPE_NEEDS_THOUGHT) &&
        LOAD(slot->at) <= hint->at)
        return true;
    struct timer timer;
    return read_hinted(client, hint, lane, &timer);
}

/* The wall clock has stepped back, and the daemon has not refiled the timer yet. */
static bool try_later(due_client *client, struct hint hint, int lane, int64_t now, int64_t wait_ns)
{
    hint.at = now + earlier(wait_ns, LONGEST_RETRY_NS);
    heap_push(&client->reader.lanes[lane].near, hint);
    return false;
}

static void describe(const struct reader *reader, const struct timer *timer,
                     struct recurrence_step step, int64_t now, due_event *event)
{
    int64_t limit = timer->limits.late_limit;
    event_begin(reader, event, make_id(timer->control, timer->index), timer->control, timer->order);
    event->at = timer->at;
    event->tag = timer->tag;
    event->key = timer->key;
    event->group = timer->series.group;
    event->payload_size = timer->payload_size;
    event->clock = (uint16_t)shape_clock(timer->shape);
    event->deliveries = (uint32_t)earlier(control_deliveries(timer->control) + 1,
                                          control_deliveries(DETAIL_DELIVERY_MASK));
    event->flags |= (timer->shape & SHAPE_ACK ? DUE_EVENT_HELD : 0) |
                    (limit && nanos_sub(now, timer->at) > limit ? DUE_EVENT_EXPIRED : 0);
    if (timer_repeats(timer)) {
        event->missed = step.missed;
        event->occurrence = timer->series.occurrence;
        event->flags |= step.next == NEVER ? DUE_EVENT_LAST : 0;
        event->reason = DUE_REASON_DEADLINE;
    }
}

static bool hold(due_client *client, struct timer *timer, uint32_t deliveries, int64_t now)
{
    uint32_t detail = control_detail(timer->control) & ~DETAIL_DELIVERY_MASK;
    cell_write(&timer->held_cell, (uint64_t)now); /* first: it means nothing until the swap */
    timer->limits.held_since = now;
    return timer_change(
        client, timer,
        control_become(timer->control, SLOT_HELD, detail | deliveries * DETAIL_DELIVERY),
        timer->at);
}

bool claim_any(due_client *client, struct hint hint, int lane, int64_t now, due_event *event)
{
    _Alignas(8) char calendar[CALENDAR_MAX_SIZE + PIECE_BYTES];
    struct reader *reader = &client->reader;
    struct timer timer;
    RECORDED_CALL(client);
    while (read_hinted(client, &hint, lane, &timer)) {
        uint32_t clock = shape_clock(timer.shape);
        int64_t own_now = clock ? client_now(client, clock) : now, own_due = timer_own_due(&timer);
        /* Wall-clock hints come a little ahead, by about the time that this reading takes. */
        while (own_now < own_due && own_due - CLOCK_TOLERANCE_NS < own_now && !client->host)
            own_now = client_now(client, clock);
        if (own_now < own_due)
            return try_later(client, hint, lane, now, nanos_sub(own_due, own_now));
        if (!timer_read_bytes(&client->holder.segment, &timer, calendar,
                              reader->event_bytes + reader->event_bytes_used))
            continue;
        struct recurrence_step step = timer_step(&timer, calendar, own_now);
        describe(reader, &timer, step, own_now, event);
        record_moment(client, &timer);
        if (timer.shape & SHAPE_ACK ? hold(client, &timer, event->deliveries, own_now)
                                    : timer_pass(client, &timer, step, own_now)) {
            reader->event_bytes_used += payload_room(timer.payload_size);
            count_delivery(client, event, &hint, now, nanos_sub(now, nanos_sub(own_now, own_due)));
            record_delivery(client, &timer, event, own_now);
            return true;
        }
    }
    return false;
}

/* At most one entry for a poll, and one a millisecond while the cause stays the same. */
void note_badly_late(due_client *client, const due_event *event, uint64_t hint_id, int64_t now,
                     int64_t late_ns)
{
    struct channel_counters *counters = client->reader.counters;
    uint64_t cause = hint_id >> HINT_CAUSE_SHIFT, count = LOAD(counters->late_count);
    if (cause == LATE_BACKLOG && now - client->reader.last_delivery > late_ns / 2)
        cause = LATE_NOT_POLLING;
    struct late_event *entry = &counters->late[(count - 1) % LATE_EVENTS_KEPT];
    int64_t since_entry = nanos_sub(now, LOAD(entry->delivered_at));
    if (count && since_entry < BADLY_LATE_NS && (!since_entry || LOAD(entry->cause) == cause))
        return;
    entry = &counters->late[count % LATE_EVENTS_KEPT];
    FENCE_RELEASE(); /* pairs with read_log's: if it sees a word of this entry, it sees `count` */
    STORE(entry->timer, event->timer);
    STORE(entry->tag, event->tag);
    STORE(entry->delivered_at, now);
    STORE(entry->late_ns, late_ns);
    STORE(entry->cause, cause);
    STORE_RELEASE(counters->late_count, count + 1); /* pairs with the monitor's read_log */
}
