/* Channels, and clients coming and going. */
#include <string.h>

#include "shm/engine/parts.h"
#include "shm/segment/error.h"

static void set_state(struct engine *engine, uint32_t place, enum seat_state state)
{
    engine->seats[place].state = state;
    /* Pairs with the journal's look_at_unmarked, and keeps the seat whole for the next daemon. */
    STORE_RELEASE(engine->holder.segment.seats[place].state, state);
}

static void take_seat(struct engine *engine, uint32_t place, uint32_t channel)
{
    const struct segment *segment = &engine->holder.segment;
    struct engine_seat *seat = &engine->seats[place];
    seat->channel = channel;
    seat->scan_until = 0;
    seat->new_reader = false;
    engine->complete_orders[place] = LOAD(segment->places[place].client.order) + ORDER_STEP;
    seat->doorbell = LOAD(segment->places[place].daemon.doorbell);
    for (int lane = 0; lane < LANES; lane++) {
        seat->lanes[lane].rings = ring_pair_of(segment, place, lane);
        seat->lanes[lane].last_ordered = ring_resume(&seat->lanes[lane].rings.ordered);
        ring_resume(&seat->lanes[lane].rings.late);
        /* Unlike anything real, so the first staging publishes the truth and wakes the reader. */
        seat->lanes[lane].held_back = (struct hint){LONG_AGO, 0, 0};
    }
    if (channel)
        engine->reader_of[channel] = place + 1;
    engine->taken[engine->taken_count++] = place;
    set_state(engine, place, SEAT_TAKEN);
}

void seats_resume(struct engine *engine)
{
    const struct segment *segment = &engine->holder.segment;
    for (uint32_t place = 0; place < segment->geometry.clients; place++) {
        uint32_t state = LOAD(segment->seats[place].state);
        uint32_t channel = LOAD(segment->seats[place].channel);
        if (state == SEAT_VACANT) {
            STORE(segment->born[place], UINT64_MAX); /* the last daemon may have died admitting */
            continue;
        }
        bool reads = state == SEAT_TAKEN && channel <= segment_channel_count(segment) &&
                     !engine->reader_of[channel];
        take_seat(engine, place, reads ? channel : 0);
        if (state == SEAT_LEAVING)
            engine_depart(engine, place);
    }
}

int engine_declare_channel(struct engine *engine, const char *name, uint32_t *channel)
{
    const struct segment *segment = &engine->holder.segment;
    int status = check_name("channel", name);
    if (status < 0 || (*channel = segment_find_channel(segment, name)))
        return status;
    uint32_t count = segment_channel_count(segment);
    if (count == segment->geometry.channels)
        return failf(DUE_EFULL, "all %u channels are in use: see --channels of duering grow",
                     count);
    *channel = count + 1;
    segment->channels[*channel] = (struct channel){.declared_at = engine->now};
    memcpy(segment->channels[*channel].name, name, strlen(name));
    STORE_RELEASE(segment->status->channel_count, *channel); /* pairs with segment_channel_count */
    return 1;
}

/* Above every order so far, and one that was in flight, so later clients' timers sort later. */
static uint64_t next_birth(struct engine *engine, uint32_t place)
{
    const struct segment *segment = &engine->holder.segment;
    for (uint32_t each = 0; each <= segment->geometry.clients; each++) {
        uint64_t order = LOAD(segment->places[each].client.order);
        if (order > engine->last_order && order < INT64_MAX)
            engine->last_order = order;
    }
    engine->last_order = (engine->last_order | PLACE_MASK) + 1 + 2 * (uint64_t)ORDER_STEP;
    return engine->last_order | place;
}

static void clear_place(struct engine *engine, uint32_t place)
{
    const struct segment *segment = &engine->holder.segment;
    struct place *shared = &segment->places[place];
    uint64_t born = next_birth(engine, place);
    STORE(shared->client.order, born);
    STORE(shared->client.touching, NO_SLOT);
    STORE(shared->client.closed, 0);
    STORE(shared->client.uses_exit_flags, 0);
    STORE(shared->daemon.waiting, 0);
    STORE(shared->asleep_until, LONG_AGO);
    for (int lane = 0; lane < LANES; lane++) {
        struct ring_pair rings = ring_pair_of(segment, place, lane);
        ring_reset(&rings.ordered);
        ring_reset(&rings.late);
        STORE(shared->daemon.held_back[lane].at, NEVER);
    }
    STORE(segment->born[place], born);
}

static int check_reader(const struct engine *engine, const char *name, bool guest)
{
    const struct segment *segment = &engine->holder.segment;
    uint32_t channel = segment_find_channel(segment, name);
    if (engine->reader_of[channel])
        return failf(DUE_EBUSY, "channel %s already has a reader: process %d", name,
                     LOAD(segment->seats[engine->reader_of[channel] - 1].pid));
    if (channel && guest && LOAD(segment->channels[channel].read_by_application))
        return failf(DUE_EEXIST, "channel %s has been read by an application", name);
    return 0;
}

int engine_admit(struct engine *engine, const char *name, bool guest, int32_t pid)
{
    const struct segment *segment = &engine->holder.segment;
    uint32_t place = 0, channel = 0;
    int status = name ? check_reader(engine, name, guest) : 0;
    if (status < 0)
        return status;
    while (place < segment->geometry.clients && engine->seats[place].state != SEAT_VACANT)
        place++;
    if (place == segment->geometry.clients)
        return failf(DUE_EFULL, "all %u client places are in use: see --clients of duering grow",
                     place);
    if (name && (status = engine_declare_channel(engine, name, &channel)) < 0)
        return status;
    if (channel && !guest)
        STORE(segment->channels[channel].read_by_application, 1);
    clear_place(engine, place);
    STORE(segment->seats[place].channel, channel);
    STORE(segment->seats[place].pid, pid);
    take_seat(engine, place, channel);
    /* What an earlier reader had in its rings and its own queue is gone with it. */
    if (channel && status == 0) {
        engine->seats[place].scan_until = scan_lap(engine);
        engine->seats[place].new_reader = true;
    }
    return (int)place;
}

bool engine_is_ready(const struct engine *engine, uint32_t place)
{
    return !scan_is_before(engine, engine->seats[place].scan_until) &&
           engine->wheel.time > engine->now;
}

static void clear_backlogs(struct engine_seat *seat)
{
    for (int lane = 0; lane < LANES; lane++)
        backlog_clear(&seat->lanes[lane].backlog);
}

void seat_drop_backlog(struct engine *engine, struct engine_seat *seat)
{
    clear_backlogs(seat);
    seat->scan_until = scan_lap(engine);
}

void seat_vacate(struct engine *engine, uint32_t place)
{
    set_state(engine, place, SEAT_VACANT);
}

static void leave_seat(struct engine *engine, uint32_t place)
{
    struct engine_seat *seat = &engine->seats[place];
    uint32_t i = 0;
    while (engine->taken[i] != place)
        i++;
    engine->taken[i] = engine->taken[--engine->taken_count];
    engine->reader_of[seat->channel] = 0;
    engine->complete_orders[place] = UINT64_MAX;
    clear_backlogs(seat);
    STORE(engine->holder.segment.born[place], UINT64_MAX);
    set_state(engine, place, SEAT_LEAVING);
}

void engine_depart(struct engine *engine, uint32_t place)
{
    const struct segment *segment = &engine->holder.segment;
    struct place *shared = &segment->places[place];
    bool closed = LOAD_ACQUIRE(shared->client.closed); /* pairs with client_leave */
    uint32_t touching = LOAD(shared->client.touching);
    leave_seat(engine, place);
    if (closed && !LOAD(shared->client.uses_exit_flags)) {
        seat_vacate(engine, place);
        return;
    }
    if (!closed && touching < segment->geometry.timers) {
        marks_set(&segment->soon, touching);
        marks_set(&segment->changed, touching);
    }
    if (!closed && touching == TOUCHING_GROUP)
        FETCH_ADD(*segment->group_epoch, 1); /* it may have died before saying so */
    if (!closed)
        engine->scan.swept_epoch = 0; /* it may have armed into a group, behind that one's sweep */
    COUNT(segment->status->deaths, !closed);
    engine->collect_again = true;
    engine->someone_left |= LOAD(shared->client.uses_exit_flags) != 0;
    engine->seats[place].scan_until = engine->scan.repair_until = scan_lap(engine);
}

bool engine_has_leavers(const struct engine *engine)
{
    for (uint32_t place = 0; place < engine->holder.segment.geometry.clients; place++)
        if (engine->seats[place].state == SEAT_LEAVING)
            return true;
    return false;
}
