/* From a reader's backlogs into its rings, one lead ahead of the deadline. */
#include "shm/engine/parts.h"

enum { BURST = 512, FAST_READER_HINTS_A_TICK = 1024 };

static void publish(struct engine *engine, uint32_t place, int lane, struct hint held_back)
{
    struct engine_seat *seat = &engine->seats[place];
    struct place *shared = &engine->holder.segment.places[place];
    seat->lanes[lane].held_back = held_back;
    /* All three pair with the reader's acquires, and cover what went into the rings. */
    STORE_RELEASE(shared->daemon.held_back[lane].order, held_back.order);
    STORE_RELEASE(shared->daemon.held_back[lane].at, held_back.at);
    STORE_RELEASE(shared->daemon.doorbell, ++seat->doorbell);
}

static struct hint first_before(const struct backlog *backlog, const struct hint *bound)
{
    struct hint first = backlog_first(backlog);
    return hint_before(&first, bound) ? first : NO_HINT;
}

static bool same_turn(const struct hint *a, const struct hint *b)
{
    return a->at == b->at && a->order == b->order;
}

/* Fills the rings at most once. Returns the earliest time that the reader has news about. */
static int64_t stage_lane(struct engine *engine, uint32_t place, int which, struct hint bound)
{
    struct engine_seat *seat = &engine->seats[place];
    struct engine_lane *lane = &seat->lanes[which];
    struct hint first = first_before(&lane->backlog, &bound), hints[BURST];
    int64_t news = earlier(first.at, lane->held_back.at);
    uint32_t staged = 0;
    while (first.at != NEVER && staged < lane->rings.ordered.size) {
        bool late = hint_before(&first, &lane->last_ordered);
        const struct ring *ring = late ? &lane->rings.late : &lane->rings.ordered;
        uint32_t count = (uint32_t)earlier(ring_room(ring), BURST);
        if (!count)
            break;
        bool clipped = late && hint_before(&lane->last_ordered, &bound);
        count = backlog_take(&lane->backlog, clipped ? lane->last_ordered : bound, hints, count);
        ring_put(ring, hints, count); /* falls short only after a stray write */
        if (!late)
            lane->last_ordered = hints[count - 1];
        staged += count;
        first = first_before(&lane->backlog, &bound);
        publish(engine, place, which, first);
    }
    if (!same_turn(&first, &lane->held_back))
        publish(engine, place, which, first);
    else if (!staged)
        return NEVER;
    seat->staged_this_tick += staged;
    COUNT(engine->holder.segment.status->staged, staged);
    return news;
}

static void wake_reader(struct engine *engine, uint32_t place, int64_t news)
{
    int64_t *asleep_until = &engine->holder.segment.places[place].asleep_until;
    /* Pairs with the fence in reader_fall_asleep: it sees our doorbell, or we see it sleep. */
    FENCE();
    if (news >= LOAD(*asleep_until))
        return;
    STORE(*asleep_until, LONG_AGO);
    FENCE(); /* if we undid the notice of a newer sleep, the bell ends that one */
    if (engine->settings.ring_bell)
        engine->settings.ring_bell(engine->settings.context, place);
}

static int64_t next_call(const struct engine *engine, const struct engine_seat *seat,
                         const struct engine_lane *lane)
{
    int64_t lead = engine->settings.lead_ns, tick = engine->settings.tick_ns;
    int64_t held_at = lane->held_back.at;
    if (held_at == NEVER) {
        /* A lead of less than two ticks would be used up by waiting for the next one. */
        int64_t first = backlog_first(&lane->backlog).at;
        return lead < 2 * tick && first != NEVER ? nanos_sub(first, lead) : NEVER;
    }
    /* Stay by a full ring while its reader is emptying it, or is about to. */
    bool emptying = seat->staged_this_tick + seat->staged_last_tick >= FAST_READER_HINTS_A_TICK;
    bool about_to = held_at > engine->now - tick && held_at < nanos_add(engine->now, 2 * tick);
    return tick && (emptying || about_to) ? engine->now : NEVER;
}

static void count_waiting(const struct engine *engine, uint32_t place)
{
    const struct engine_lane *lanes = engine->seats[place].lanes;
    uint64_t *shared = &engine->holder.segment.places[place].daemon.waiting, waiting = 0;
    for (int lane = 0; lane < LANES; lane++)
        waiting += lanes[lane].held_back.at == NEVER ? 0 : lanes[lane].backlog.count;
    if (LOAD(*shared) != waiting) /* the reader is spinning on this line */
        STORE(*shared, waiting);
}

int64_t stage_seat(struct engine *engine, uint32_t place)
{
    struct engine_seat *seat = &engine->seats[place];
    if (!seat->channel || scan_is_before(engine, seat->scan_until))
        return NEVER;
    int64_t horizon = nanos_add(engine->now, engine->settings.lead_ns + 1);
    struct hint bound = {earlier(horizon, engine->wheel.time), 0, 0};
    int64_t news = NEVER, next = NEVER;
    for (int lane = 0; lane < LANES; lane++) {
        if (!seat->lanes[lane].backlog.count && seat->lanes[lane].held_back.at == NEVER)
            continue;
        news = earlier(news, stage_lane(engine, place, lane, bound));
        next = earlier(next, next_call(engine, seat, &seat->lanes[lane]));
    }
    count_waiting(engine, place);
    if (news != NEVER)
        wake_reader(engine, place, news);
    return next;
}
