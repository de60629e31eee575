/* From marks and the wheel, through the slot, into the wheel or a reader's backlog. */
#include "shm/engine/parts.h"

enum { BATCH = 512, PREFETCH_AHEAD = 16, SLICE = 8192 };

/* A crowded wheel is emptied early, so that its timers are sorted by the time they are staged. */
#define SORTING_NS_EACH 64
#define MOST_SORTING_NS (128 * MILLISECOND)

static void flag(uint64_t *flags, uint32_t index)
{
    flags[index / 64] |= UINT64_C(1) << index % 64;
}

/* A dead-man timer whose client is gone falls due now, unless it already has. */
static bool trip(struct engine *engine, const struct timer *timer)
{
    const struct segment *segment = &engine->holder.segment;
    uint32_t place = order_place(timer->order);
    int64_t now = nanos_add(engine->now, LOAD(segment->pulse->offsets[shape_clock(timer->shape)]));
    if (timer->at <= now || timer->control & (DETAIL_DELIVERY_MASK | DETAIL_TURN_MASK))
        return false;
    bool closed = place < segment->geometry.clients && LOAD(segment->places[place].client.closed);
    slot_swap(&segment->slots[timer->index], timer->control, timer->at,
              timer->control | (closed ? DUE_REASON_CLOSED : DUE_REASON_DIED), now);
    if (timer->shape & SHAPE_DURABLE)
        marks_set(&segment->changed, timer->index);
    return true;
}

/* Reads a timer whose deadline is not simply its `at`. NEVER if there is nothing to file. */
static OUT_OF_LINE int64_t special_due(struct engine *engine, uint32_t index, uint64_t *control)
{
    const struct segment *segment = &engine->holder.segment;
    struct timer timer;
    do {
        if (!timer_read(segment, index, &timer) ||
            !id_is_pending(make_id(*control, 0), timer.control))
            return NEVER;
    } while (timer.shape & SHAPE_FIRE_ON_EXIT && !armer_is_attached(segment, timer.order) &&
             trip(engine, &timer));
    if (timer.shape & SHAPE_FIRE_ON_EXIT)
        flag(engine->exit_timers, index);
    if (timer.shape & SHAPE_WALL_CLOCK)
        flag(engine->wall_timers, index);
    *control = timer.control;
    return timer_due(segment, &timer);
}

/* Stale hints have used the pool up. The largest backlog starts again, from the slots. */
static OUT_OF_LINE void make_room(struct engine *engine)
{
    struct engine_seat *largest = NULL;
    uint32_t most = 0;
    for (uint32_t i = 0; i < engine->taken_count; i++) {
        struct engine_seat *seat = &engine->seats[engine->taken[i]];
        uint32_t blocks =
            seat->lanes[LANE_URGENT].backlog.blocks + seat->lanes[LANE_NORMAL].backlog.blocks;
        if (blocks >= most) {
            most = blocks;
            largest = seat;
        }
    }
    seat_drop_backlog(engine, largest);
    COUNT(engine->holder.segment.status->rebuilds, 1);
}

static enum late_cause late_cause(const struct engine *engine, int64_t due, enum late_cause cause)
{
    /* Had it been armed in time, the last collection would have found it. */
    if (cause == LATE_ARMED && due >= engine->last_collected - BADLY_LATE_NS / 2)
        return LATE_STAGED;
    return cause;
}

/* See collect_soon. An order that its client has not reached is damage, and would wait for ever. */
static bool put_off(struct engine *engine, uint32_t index, uint64_t order)
{
    const struct segment *segment = &engine->holder.segment;
    if (order > LOAD(segment->places[order_place(order)].client.order) + ORDER_STEP)
        return false;
    marks_set(&segment->soon, index);
    engine->collect_again = true;
    return true;
}

HOT_INLINE void file(struct engine *engine, uint32_t index, enum late_cause cause)
{
    struct slot *slot = &engine->holder.segment.slots[index];
    uint64_t control = LOAD_ACQUIRE(slot->control); /* pairs with the arm's release */
    if (!control_pending(control))
        return;
    /* These may belong to a later timer in the slot. The hint is stale then, and that is all. */
    int64_t due = LOAD(slot->at);
    uint64_t shape = LOAD(slot->shape), order = LOAD(slot->order);
    if (UNLIKELY(shape & (SHAPE_FIRE_ON_EXIT | SHAPE_WALL_CLOCK) ||
                 control_state(control) == SLOT_HELD))
        due = special_due(engine, index, &control);
    if (due >= engine->wheel.open_from) {
        if (due != NEVER)
            wheel_file(&engine->wheel, index, due);
        return;
    }
    if (UNLIKELY(order > engine->complete_orders[order_place(order)]) &&
        put_off(engine, index, order))
        return;
    wheel_remove(&engine->wheel, index);
    struct engine_seat *seat = reader_seat(engine, shape);
    if (!seat)
        return; /* the next reader's scan will find it */
    struct hint hint = {due, order, make_id(control, index)};
    if (UNLIKELY(due < engine->now - BADLY_LATE_NS / 2))
        hint.id |= (uint64_t)late_cause(engine, due, cause) << HINT_CAUSE_SHIFT;
    struct engine_lane *lane = &seat->lanes[control & DETAIL_URGENT ? LANE_URGENT : LANE_NORMAL];
    while (UNLIKELY(!backlog_push(&lane->backlog, hint)))
        make_room(engine);
}

void file_slot(struct engine *engine, uint32_t index, enum late_cause cause_if_late)
{
    file(engine, index, cause_if_late);
}

static inline void prefetch(const struct engine *engine, uint32_t index)
{
    __builtin_prefetch(&engine->holder.segment.slots[index]);
    __builtin_prefetch(&engine->wheel.positions[index], 1);
}

static void file_batch(struct engine *engine, const uint32_t *indices, uint32_t count,
                       enum late_cause cause)
{
    for (uint32_t i = 0; i < count && i < PREFETCH_AHEAD; i++)
        prefetch(engine, indices[i]);
    for (uint32_t i = 0; i < count; i++) {
        if (i + PREFETCH_AHEAD < count)
            prefetch(engine, indices[i + PREFETCH_AHEAD]);
        file(engine, indices[i], cause);
    }
}

/* Filing sets a flag again if the slot still deserves it. */
void file_flagged(struct engine *engine, uint64_t *flags)
{
    for (uint32_t word = 0; word < marks_lines(engine->holder.segment.geometry.timers); word++) {
        uint64_t bits = flags[word];
        if (bits)
            flags[word] = 0;
        for (; bits; bits &= bits - 1)
            file_slot(engine, word * 64 + __builtin_ctzll(bits), LATE_ARMED);
    }
}

/*
 * Marks are taken in address order, so a sweep can find a client's later arm and miss its earlier
 * one, and so can a scan, or an entry that the slot's last timer left in the wheel. An arm
 * therefore waits for the next sweep unless all before it were complete at the start of the last.
 */
void collect_soon(struct engine *engine)
{
    const struct segment *segment = &engine->holder.segment;
    uint32_t indices[BATCH];
    if (LOAD(segment->summons->wanted))
        EXCHANGE(segment->summons->wanted, 0); /* pairs with the one in summon_daemon */
    for (uint32_t i = 0; i < engine->taken_count; i++) {
        uint32_t place = engine->taken[i];
        /* Pairs with the release at the end of an arm. */
        engine->complete_orders[place] =
            LOAD_ACQUIRE(segment->places[place].client.order) + ORDER_STEP;
    }
    engine->collect_again = false;
    sweep_begin(&engine->soon);
    for (uint32_t count; (count = sweep_next(&engine->soon, indices, BATCH));)
        file_batch(engine, indices, count, LATE_ARMED);
    engine->last_collected = engine->now;
}

bool collect_later(struct engine *engine)
{
    uint32_t indices[BATCH];
    for (uint32_t done = 0; done < SLICE && !sweep_done(&engine->later); done += BATCH)
        file_batch(engine, indices, sweep_next(&engine->later, indices, BATCH), LATE_ARMED);
    return !sweep_done(&engine->later);
}

bool turn_wheel(struct engine *engine)
{
    const struct engine_settings *settings = &engine->settings;
    struct wheel *wheel = &engine->wheel;
    int64_t sorting_ns = earlier((int64_t)wheel->near_count * SORTING_NS_EACH, MOST_SORTING_NS);
    int64_t until = nanos_add(engine->now, settings->lead_ns + 2 * settings->tick_ns + sorting_ns);
    uint32_t indices[BATCH];
    for (uint32_t done = 0; done < SLICE; done += BATCH) {
        uint32_t count = 0, taken = 1;
        while (taken && count + WHEEL_CHUNK_SLOTS <= BATCH)
            count += taken = wheel_take(wheel, until, indices + count);
        if (!count || wheel->damaged)
            return false;
        file_batch(engine, indices, count, LATE_STAGED);
    }
    return true;
}
