/* The engine's memory, and the order of work in one pass. */
#include <string.h>
#include <sys/mman.h>

#include "shm/engine/parts.h"
#include "shm/segment/carver.h"
#include "shm/segment/error.h"

/* Beyond anything that turn_wheel takes out early, so a timer past it is still in the wheel. */
#define SOON_SPAN_NS (150 * MILLISECOND)

enum { PREFAULTED_BLOCKS = 256 };

static void lay_out(struct engine *engine, struct carver *carver)
{
    struct geometry geometry = engine->holder.segment.geometry;
    size_t lines = marks_lines(geometry.timers);
    engine->seats = carve(carver, geometry.clients, sizeof *engine->seats);
    engine->taken = carve(carver, geometry.clients, sizeof *engine->taken);
    engine->reader_of = carve(carver, geometry.channels + 1, sizeof *engine->reader_of);
    engine->complete_orders = carve(carver, PLACE_MASK + 1, sizeof *engine->complete_orders);
    engine->exit_timers = carve(carver, lines, sizeof(uint64_t));
    engine->wall_timers = carve(carver, lines, sizeof(uint64_t));
    engine->soon.lines = carve(carver, lines / 64, sizeof(uint64_t));
    engine->later.lines = carve(carver, lines / 64, sizeof(uint64_t));
    /* Room for every timer, and as many stale hints again. */
    engine->pool.capacity = 2 * geometry.timers / BLOCK_HINTS + 2 * LANES * geometry.clients + 64;
    engine->pool.blocks = carve(carver, engine->pool.capacity, sizeof(struct block));
    for (uint32_t place = 0; place < geometry.clients; place++)
        for (int lane = 0; lane < LANES; lane++) {
            struct hint *runs = carve(carver, engine->pool.capacity, sizeof *runs);
            if (runs)
                backlog_init(&engine->seats[place].lanes[lane].backlog, &engine->pool, runs);
        }
}

int engine_open(struct engine *engine, const struct segment *segment,
                const struct engine_settings *settings)
{
    *engine = (struct engine){
        .settings = *settings,
        .soon = {.marks = segment->soon, .slots = segment->geometry.timers},
        .later = {.marks = segment->later, .slots = segment->geometry.timers},
    };
    holder_init(&engine->holder, segment, segment->geometry.clients);
    struct carver carver = {0};
    lay_out(engine, &carver);
    engine->memory_size = carver.used;
    engine->memory = map_private(engine->memory_size);
    if (!engine->memory)
        return fail_errno("reserving %zu MiB for the engine", engine->memory_size >> 20);
    lay_out(engine, &(struct carver){engine->memory, 0});
    memset(engine->complete_orders, 0xff, (PLACE_MASK + 1) * sizeof *engine->complete_orders);
    if (settings->tick_ns) /* on a real clock, the first burst must not wait for page faults */
        memset(engine->pool.blocks, 0,
               earlier(engine->pool.capacity, PREFAULTED_BLOCKS) * sizeof(struct block));
    return 0;
}

void engine_close(struct engine *engine)
{
    if (engine->memory)
        munmap(engine->memory, engine->memory_size);
    engine->memory = NULL;
}

static void refile_everything(struct engine *engine)
{
    const struct segment *segment = &engine->holder.segment;
    wheel_reset(&engine->wheel, segment->wheel, segment->geometry.timers, engine->now);
    engine->scan.refile_until = engine->scan.repair_until = scan_lap(engine);
    for (uint32_t i = 0; i < engine->taken_count; i++)
        seat_drop_backlog(engine, &engine->seats[engine->taken[i]]);
}

void engine_start(struct engine *engine, int64_t now)
{
    const struct segment *segment = &engine->holder.segment;
    engine->now = engine->next_tick = engine->last_collected = now;
    engine->soon_until = engine->scan.next_sweep = LONG_AGO;
    STORE(segment->status->lead_ns, engine->settings.lead_ns);
    STORE(segment->status->quota,
          (uint32_t)((uint64_t)segment->geometry.timers * engine->settings.quota_percent / 100));
    seats_resume(engine);
    refile_everything(engine);
}

static void collect_all_later(struct engine *engine)
{
    sweep_begin(&engine->later);
    while (collect_later(engine))
        ;
}

/*
 * A rearm to a later time leaves a far timer's announcement to whoever moved it before. Should that
 * client be stopped just short of it, the timer would wait for it to resume.
 */
static void file_touched(struct engine *engine, uint32_t place)
{
    const struct segment *segment = &engine->holder.segment;
    uint32_t index = LOAD(segment->places[place].client.touching);
    if (index < segment->geometry.timers &&
        LOAD(segment->slots[index].at) >= engine->wheel.open_from)
        file_slot(engine, index, LATE_ARMED);
}

static void tick(struct engine *engine)
{
    const struct segment *segment = &engine->holder.segment;
    const struct engine_settings *settings = &engine->settings;
    int64_t near_until = nanos_add(engine->now, later(settings->lead_ns, 3 * settings->tick_ns));
    bool overtaken = near_until > engine->soon_until;
    engine->soon_until = nanos_add(near_until, SOON_SPAN_NS);
    engine->next_tick = nanos_add(engine->now, settings->tick_ns);
    STORE(segment->pulse->heartbeat, engine->now);
    STORE(segment->pulse->near_until, near_until);
    STORE(segment->pulse->soon_until, engine->soon_until);
    STORE(segment->summons->wake_by, nanos_add(engine->now, settings->look_within_ns));
    FENCE(); /* pairs with the one in summon_daemon */

    /* After a long absence, `later` holds timers that are due. Nothing may be staged before them,
     * nor before those that a client marked by the old pulse while we were collecting. */
    if (overtaken)
        collect_all_later(engine);
    if (overtaken)
        collect_all_later(engine);
    else if (sweep_done(&engine->later))
        sweep_begin(&engine->later);

    for (uint32_t i = 0; i < engine->taken_count; i++) {
        struct engine_seat *seat = &engine->seats[engine->taken[i]];
        seat->staged_last_tick = seat->staged_this_tick;
        seat->staged_this_tick = 0;
        if (settings->tick_ns) /* a simulation's clients are never stopped */
            file_touched(engine, engine->taken[i]);
    }
    scan_for_cancelled_groups(engine);
}

int64_t engine_pass(struct engine *engine, int64_t now)
{
    const struct segment *segment = &engine->holder.segment;
    bool ticks = now >= engine->next_tick;
    engine->now = now;
    if (ticks)
        tick(engine);
    if (ticks || engine->collect_again || LOAD(segment->summons->wanted))
        collect_soon(engine);
    if (UNLIKELY(engine->someone_left))
        file_flagged(engine, engine->exit_timers); /* far sooner than the scan would find them */
    engine->someone_left = false;
    bool more = engine->collect_again;
    more |= collect_later(engine);
    more |= scan_some(engine);
    more |= turn_wheel(engine);
    if (UNLIKELY(engine->wheel.damaged)) {
        COUNT(segment->status->rebuilds, 1);
        refile_everything(engine);
    }
    int64_t next = more || scan_is_before(engine, engine->scan.until) ? now : NEVER;
    for (uint32_t i = 0; i < engine->taken_count; i++)
        next = earlier(next, stage_seat(engine, engine->taken[i]));
    return engine->settings.tick_ns ? earlier(next, engine->next_tick) : next;
}

void engine_set_clocks(struct engine *engine, int64_t utc_offset, int64_t tai_offset)
{
    struct pulse *pulse = engine->holder.segment.pulse;
    STORE(pulse->offsets[DUE_UTC], utc_offset);
    STORE(pulse->offsets[DUE_TAI], tai_offset);
    FENCE(); /* has no partner: it puts the offsets out before any mark is read */
    /* All at once, or timers that the step made overdue would be staged out of order. */
    collect_all_later(engine);
    file_flagged(engine, engine->wall_timers);
}

int64_t engine_next_unstaged(const struct engine *engine)
{
    int64_t next = wheel_next(&engine->wheel);
    for (uint32_t i = 0; i < engine->taken_count; i++)
        for (int lane = 0; lane < LANES; lane++) {
            const struct engine_lane *own = &engine->seats[engine->taken[i]].lanes[lane];
            if (own->held_back.at == NEVER)
                next = earlier(next, backlog_first(&own->backlog).at);
        }
    return next;
}

bool engine_is_recovering(const struct engine *engine)
{
    return scan_is_before(engine, engine->scan.refile_until);
}
