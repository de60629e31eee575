#include "io/record/mirror.h"

#include <stdlib.h>

#include "core/occurrence.h"
#include "shm/client/announce.h"
#include "shm/client/calendar.h"
#include "shm/client/claim.h"
#include "shm/client/poll.h"

static const struct segment *segment_of(const struct mirror *mirror)
{
    return &mirror->stranger->holder.segment;
}

int mirror_open(struct mirror *mirror, struct geometry geometry, const struct record *start)
{
    /* Larger, because a simulated client's quota may be less than the recorded one's was. */
    due_sim_options options = {
        .start = start->time,
        .utc = later(earlier(record_utc(start), NEVER / 2), 0),
        .timers = (uint32_t)earlier(geometry.timers + geometry.timers / 4, MAX_TIMERS),
        .clients = (uint32_t)earlier(geometry.clients + 1, MAX_CLIENTS),
    };
    *mirror = (struct mirror){
        .geometry = geometry,
        .clients = calloc(geometry.clients, sizeof(due_client *)),
        .readers = calloc(geometry.channels + 1, sizeof(due_client *)),
        .channels = calloc(geometry.channels + 1, sizeof *mirror->channels),
    };
    if (!mirror->clients || !mirror->readers || !mirror->channels)
        return fail_errno("allocating the simulation");
    int status = due_sim_open(&options, &mirror->sim);
    return status < 0 ? status : due_sim_attach(mirror->sim, NULL, &mirror->stranger);
}

void mirror_close(struct mirror *mirror)
{
    for (uint32_t place = 0; mirror->clients && place < mirror->geometry.clients; place++)
        due_close(mirror->clients[place]);
    due_close(mirror->stranger);
    due_sim_close(mirror->sim);
    free(mirror->clients);
    free(mirror->readers);
    free(mirror->channels);
    *mirror = (struct mirror){0};
}

void mirror_advance(struct mirror *mirror, int64_t time)
{
    while (due_sim_advance(mirror->sim, time) > 0)
        ; /* events wait until the recording says that they were taken */
}

bool mirror_set_clocks(struct mirror *mirror, const struct record *clocks)
{
    int64_t *offsets = segment_of(mirror)->pulse->offsets;
    if (clocks->utc_offset == offsets[DUE_UTC] && clocks->tai_offset == offsets[DUE_TAI])
        return false;
    offsets[DUE_UTC] = clocks->utc_offset;
    offsets[DUE_TAI] = clocks->tai_offset;
    due_sim_step_clock(mirror->sim, 0); /* refiles the timers on these clocks */
    return true;
}

/* Recorded names matter only to the report, and a number is always a valid one. */
static int declare(struct mirror *mirror, uint32_t channel, char name[DUE_NAME_MAX + 1])
{
    snprintf(name, DUE_NAME_MAX + 1, "%u", channel);
    if (due_declare_channel(mirror->stranger, name, &mirror->channels[channel]) >= 0)
        return 0;
    return fail(DUE_ENOCHANNEL, "the recording uses more channels than a simulation has");
}

void mirror_detach(struct mirror *mirror, uint32_t place)
{
    due_client *client = mirror->clients[place];
    for (uint32_t channel = 1; client && channel <= mirror->geometry.channels; channel++)
        if (mirror->readers[channel] == client)
            mirror->readers[channel] = NULL;
    due_close(client);
    mirror->clients[place] = NULL;
}

int mirror_attach(struct mirror *mirror, const struct record *record)
{
    char name[DUE_NAME_MAX + 1];
    due_client **client = &mirror->clients[record->client];
    if (record->cause == ATTACH_EARLIER && *client)
        return 0;
    /* A gap may have swallowed the departure of whoever had the place or the channel. */
    for (uint32_t place = 0; place < mirror->geometry.clients; place++)
        if (place == record->client ||
            (record->channel && mirror->clients[place] == mirror->readers[record->channel]))
            mirror_detach(mirror, place);
    int status = record->channel ? declare(mirror, record->channel, name) : 0;
    if (status == 0)
        status = due_sim_attach(mirror->sim, record->channel ? name : NULL, client);
    if (record->channel)
        mirror->readers[record->channel] = *client;
    return status;
}

due_client *mirror_client(const struct mirror *mirror, uint32_t place)
{
    bool known = place < mirror->geometry.clients && mirror->clients[place];
    return known ? mirror->clients[place] : mirror->stranger;
}

bool mirror_find(const struct mirror *mirror, due_timer id, struct timer *timer)
{
    return id && timer_find(segment_of(mirror), id, timer);
}

/* No call of the interface puts a timer into the middle of its life. */
static void restore_state(struct mirror *mirror, due_timer id, const struct record *record)
{
    struct timer timer;
    if (!mirror_find(mirror, id, &timer))
        return;
    cell_write(&timer.occurrence_cell, occurrence_cell(record->occurrence));
    cell_write(&timer.held_cell, (uint64_t)record->held_since);
    timer.limits.held_since = record->held_since;
    uint32_t detail = control_detail(timer.control) | record->deliveries * DETAIL_DELIVERY |
                      (record->occurrence & DETAIL_TURN_MASK);
    enum slot_state state = record->flags & RECORD_HELD ? SLOT_HELD : SLOT_ARMED;
    timer_change(mirror->stranger, &timer, control_become(timer.control, state, detail),
                 record->at);
}

int mirror_arm(struct mirror *mirror, const struct record *record, due_timer *out)
{
    char name[DUE_NAME_MAX + 1];
    struct due_calendar calendar;
    int status = mirror->channels[record->channel] ? 0 : declare(mirror, record->channel, name);
    if (status < 0)
        return status;
    calendar.size = record->byte_count;
    memcpy(calendar.bytes, record->bytes, record->byte_count);
    int64_t at = record->until ? earlier(record->at, record->until) : record->at;
    bool on_calendar = record->byte_count != 0, restores = record->kind == RECORD_PENDING;
    if (on_calendar) /* it fires after `at`; a pending one may have been moved off its grid */
        at = restores ? earlier(at, record_utc(record)) - 1 : nanos_sub(at, 1);
    due_spec spec = {
        .at = at ? at : 1, /* 0 would mean now */
        .after = at ? 0 : -1,
        .every = record->every,
        .tag = record->tag,
        .to = mirror->channels[record->channel],
        .flags = record->flags & (DUE_URGENT | SHAPE_CALLER_FLAGS),
        .clock = record->clock,
        .key = record->key,
        .group = record->group,
        .count = record->count,
        .until = record->until,
        .late_limit = record->late_limit,
        .lease = record->lease,
        .calendar = on_calendar ? &calendar : NULL,
    };
    status = due_arm(mirror_client(mirror, record->client), &spec, out);
    if (status == 0 && restores)
        restore_state(mirror, *out, record);
    return status;
}

bool mirror_claim(struct mirror *mirror, due_client *reader, const struct timer *timer,
                  int64_t own_now, due_event *event)
{
    /* For this one call the clock reads what the recorded reader's did. */
    struct client_host *host = reader->host;
    int64_t now = host->now, offset = segment_of(mirror)->pulse->offsets[shape_clock(timer->shape)];
    struct hint hint = {NEVER, timer->order, make_id(timer->control, timer->index)};
    host->now = nanos_sub(own_now, offset);
    reader->reader.event_bytes_used = 0;
    bool claimed = nanos_add(host->now, offset) >= timer_own_due(timer) &&
                   claim_any(reader, hint, LANE_NORMAL, host->now, event);
    host->now = now;
    reader_upcoming(reader, now); /* which clears stale hints away */
    return claimed;
}

due_timer mirror_first(due_client *reader, int lane, int64_t *due)
{
    struct lane *own = &reader->reader.lanes[lane];
    if (reader_is_starved(&reader->reader, reader->host->now))
        reader->host->catch_up(reader, CATCH_UP_NOW);
    reader_upcoming(reader, reader->host->now);
    for (const struct hint *first; (first = lane_first(reader, own));) {
        *due = first->at;
        if (hint_stands(reader, first, lane))
            return hint_id(first);
        lane_drop(&reader->holder.segment, own, first);
    }
    return 0;
}

void mirror_pass_first(due_client *reader, int lane)
{
    struct lane *own = &reader->reader.lanes[lane];
    lane_drop(&reader->holder.segment, own, lane_first(reader, own));
}
