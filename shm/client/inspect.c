/* Looking at pending timers. Nothing shared is written. */
#include <string.h>

#include "shm/client/calendar.h"
#include "shm/client/change.h"

/* False if the timer has changed meanwhile. */
static bool describe(const due_client *client, const struct timer *timer, char *payload,
                     due_info *out)
{
    *out = (due_info){
        .timer = make_id(timer->control, timer->index),
        .spec = {.at = timer->at,
                 .every = timer->series.every,
                 .tag = timer->tag,
                 .payload = payload,
                 .payload_size = timer->payload_size,
                 .to = shape_channel(timer->shape),
                 .flags = (timer->shape & SHAPE_CALLER_FLAGS) |
                          (timer->control & DETAIL_URGENT ? DUE_URGENT : 0),
                 .clock = shape_clock(timer->shape),
                 .key = timer->key,
                 .group = timer->series.group,
                 .count = timer->series.count,
                 .until = timer->series.until,
                 .late_limit = timer->limits.late_limit,
                 .lease = timer->limits.lease},
        .occurrence = timer->series.occurrence,
        .deliveries = control_deliveries(timer->control),
        .slots = timer_slots(timer),
        .held = control_state(timer->control) == SLOT_HELD,
        .has_calendar = timer->calendar_size != 0,
    };
    out->held_since = out->held ? timer->limits.held_since : 0;
    return timer_read_bytes(&client->holder.segment, timer, NULL, payload);
}

int due_lookup(due_client *client, due_timer timer, due_info *out)
{
    struct timer found;
    int status = client_check(client, CAN_LOOK);
    if (status < 0 || !out)
        return status < 0 ? status : fail(DUE_EINVAL, "`out` is NULL");
    while (timer_find(&client->holder.segment, timer, &found))
        if (describe(client, &found, client->info_bytes, out))
            return 0;
    return not_pending();
}

bool calendar_of_timer(const due_client *client, due_timer timer, struct due_calendar *out)
{
    struct timer found;
    unsigned char pieces[CALENDAR_MAX_SIZE + PIECE_BYTES];
    while (timer_find(&client->holder.segment, timer, &found))
        if (timer_read_bytes(&client->holder.segment, &found, pieces, NULL)) {
            out->size = found.calendar_size;
            memcpy(out->bytes, pieces, out->size);
            return true;
        }
    return false;
}

/* A channel of 0 means all. */
static int list(due_client *client, due_channel channel, uint64_t *cursor, due_info *out, int max)
{
    const struct segment *segment = &client->holder.segment;
    struct timer timer;
    size_t used = 0;
    int count = 0;
    if (!cursor || !out || max < 1)
        return fail(DUE_EINVAL, "the cursor or `out` is NULL, or `max` is less than 1");
    while (*cursor < segment->geometry.timers && count < max && payload_fits(used, INFO_BYTES)) {
        if (timer_read(segment, (uint32_t)*cursor, &timer) &&
            (!channel || shape_channel(timer.shape) == channel) &&
            !timer_is_void(segment, &timer)) {
            if (!describe(client, &timer, client->info_bytes + used, &out[count]))
                continue;
            used += payload_room(timer.payload_size);
            count++;
        }
        ++*cursor;
    }
    return count;
}

int due_list(due_client *client, due_channel channel, uint64_t *cursor, due_info *out, int max)
{
    int status = client_check(client, CAN_LOOK);
    if (status < 0 || (status = client_resolve_channel(client, &channel)) < 0)
        return status;
    return list(client, channel, cursor, out, max);
}

int due_list_all(due_client *client, uint64_t *cursor, due_info *out, int max)
{
    int status = client_check(client, CAN_LOOK);
    return status < 0 ? status : list(client, 0, cursor, out, max);
}
