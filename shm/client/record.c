#include "shm/client/record.h"

#include <string.h>

/* The daemon stages up to a tick beyond the `near_until` that it has published. */
#define STAGING_MARGIN_NS (2 * MILLISECOND)

static void put(due_client *client, struct record *record)
{
    record->client = (uint16_t)client->holder.place;
    record_writer_put(&client->recording.writer, record);
}

static void witness_key(struct holder *holder, uint64_t replaced, uint32_t channel)
{
    due_client *client = (due_client *)((char *)holder - offsetof(due_client, holder));
    struct record record;
    if (!replaced) {
        record_moment(client, NULL);
        return;
    }
    record_init(&record, RECORD_CANCEL, CANCEL_BY_REPLACE);
    record.timer = replaced;
    record.channel = (uint16_t)channel;
    record.flags = RECORD_LAST;
    put(client, &record);
}

int record_join(due_client *client)
{
    struct record_writer *writer = &client->recording.writer;
    struct holder *holder = &client->holder;
    struct record_rings *rings = NULL;
    int status = record_rings_map(&client->instance, &holder->segment, holder->place, &rings);
    if (status <= 0)
        return status;
    record_writer_init(writer, rings, &holder->segment, holder->place);
    holder->witness = witness_key;
    *client_abilities(client) &= ~(uint32_t)(CAN_ARM_PLAINLY | CAN_POLL_LIVE);
    *client_abilities(client) |= CAN_RECORD;
    return segment_touch(writer->bytes, RECORD_RING_BYTES);
}

static void record_close(due_client *client)
{
    struct record record;
    RECORDED_CALL(client);
    record_moment(client, NULL);
    record_init(&record, RECORD_CLOSE, 0);
    put(client, &record);
}

void record_leave(due_client *client)
{
    if (client_can(client, CAN_RECORD))
        record_close(client);
    if (client->recording.writer.rings)
        munmap(client->recording.writer.rings, record_rings_size(client->holder.segment.geometry));
}

void record_call_ends(due_client *const *client)
{
    if (UNLIKELY(*client))
        record_writer_end(&(*client)->recording.writer);
}

/* Only a timer that the daemon learns of in time has a certain place in its channel's order. */
static uint16_t in_time_flag(const due_client *client, const struct timer *timer)
{
    const struct segment *segment = &client->holder.segment;
    FENCE(); /* pairs with the one in the engine's tick: it sees our mark, or we see its pulse */
    int64_t staged_until = nanos_add(LOAD(segment->pulse->near_until), STAGING_MARGIN_NS);
    return timer_due(segment, timer) > staged_until ? RECORD_IN_TIME : 0;
}

void record_arm(due_client *client, const struct timer *timer, const void *calendar)
{
    struct record record;
    if (LIKELY(!client->recording.writer.ring))
        return;
    record_init(&record, RECORD_ARM, 0);
    record_describe(&record, timer, true);
    record.flags |= in_time_flag(client, timer);
    memcpy(record.bytes, calendar, record.byte_count);
    put(client, &record);
}

void record_change(due_client *client, enum record_kind kind, const struct timer *after)
{
    const struct client_recording *recording = &client->recording;
    struct record record;
    if (LIKELY(!recording->writer.ring))
        return;
    /* An acknowledgement that ends its timer leaves the copy as it was. */
    bool ends =
        kind == RECORD_CANCEL || (kind == RECORD_ACK && after->control == recording->control);
    record_init(&record, kind, kind == RECORD_CANCEL ? recording->cancel_cause : 0);
    record_describe(&record, after, false);
    record.from = recording->at;
    record.flags |= (recording->control & DETAIL_URGENT ? RECORD_WAS_URGENT : 0) |
                    (ends ? RECORD_LAST : in_time_flag(client, after));
    put(client, &record);
}

void record_delivery(due_client *client, const struct timer *after, const due_event *event,
                     int64_t now)
{
    const struct client_recording *recording = &client->recording;
    struct record record;
    if (LIKELY(!recording->writer.ring))
        return;
    bool ends = !(event->flags & DUE_EVENT_HELD) &&
                (!timer_repeats(after) || event->flags & DUE_EVENT_LAST);
    record_init(&record, RECORD_DELIVERY, event->reason);
    record_describe(&record, after, false);
    record.at = event->at;
    record.now = now;
    record.due = recording->due == event->at ? 0 : recording->due;
    record.occurrence = event->occurrence;
    record.missed = event->missed;
    record.deliveries = (uint8_t)event->deliveries;
    record.flags |= (event->flags & DUE_EVENT_EXPIRED ? RECORD_EXPIRED : 0) |
                    (ends ? RECORD_LAST : in_time_flag(client, after));
    put(client, &record);
}

void record_group(due_client *client, uint64_t group, uint32_t cause)
{
    struct record record;
    if (LIKELY(!client->recording.writer.ring))
        return;
    record_init(&record, RECORD_GROUP, cause);
    record.group = group;
    put(client, &record);
}
