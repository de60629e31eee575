/*
 * The one recovery mechanism: a walk over the slots, in slices between staging. It serves a new
 * daemon, a new reader, a dead client and cancelled groups alike.
 */
#include "shm/engine/parts.h"
#include "shm/segment/groups.h"
#include "shm/segment/keys.h"

enum { SLICE = SLICE_OF(16384), PREFETCH_AHEAD = 32 };

struct purpose {
    bool refile, repair, groups;
};

uint64_t scan_lap(struct engine *engine)
{
    return engine->scan.until = engine->scan.done + engine->holder.segment.geometry.timers;
}

void scan_for_cancelled_groups(struct engine *engine)
{
    struct scan *scan = &engine->scan;
    const struct segment *segment = &engine->holder.segment;
    if (scan->groups_until || engine->now < scan->next_sweep)
        return;
    uint64_t epoch = LOAD_ACQUIRE(*segment->group_epoch); /* pairs with the additions in renew */
    if (epoch == scan->swept_epoch)
        return;
    scan->swept_epoch = epoch;
    groups_begin_sweep(segment);
    scan->groups_until = scan_lap(engine);
}

static void repair_free(const struct segment *segment, uint32_t index, uint64_t control)
{
    if (control_usable(control) &&
        !(LOAD(segment->free.slots[index]) && LOAD(segment->free.lines[index / LINE_SLOTS])))
        marks_set(&segment->free, index);
}

/* We hold no slot between slices, so one in the daemon's name was left by an earlier daemon. */
static bool holder_is_gone(const struct engine *engine, uint32_t place)
{
    return place >= engine->holder.segment.geometry.clients ||
           engine->seats[place].state != SEAT_TAKEN;
}

static bool end_if_void(struct engine *engine, uint32_t index)
{
    struct timer timer;
    while (timer_read(&engine->holder.segment, index, &timer) &&
           timer_is_void(&engine->holder.segment, &timer))
        if (table_cancel(&engine->holder, index, timer.control, timer.shape))
            return true;
    return false;
}

static void repair_held_slot(struct engine *engine, uint32_t index, uint64_t control)
{
    const struct segment *segment = &engine->holder.segment;
    struct slot *slot = &segment->slots[index];
    uint64_t other;
    if (!holder_is_gone(engine, control & PLACE_MASK))
        return;
    /* It may have cancelled the key's old timer already, so its new one has to be armed. */
    if (control_state(control) == SLOT_KEYING && control & DETAIL_REPLACING &&
        key_settle(&engine->holder, index, control, false, &other) == 0) {
        if (LOAD(slot->shape) & SHAPE_DURABLE)
            marks_set(&segment->changed, index);
        marks_set(&segment->soon, index);
        if (!end_if_void(engine, index))
            file_slot(engine, index, LATE_ARMED);
        return;
    }
    if (control & DETAIL_UNCREDITED)
        table_credit(&engine->holder, index, control, LOAD(slot->shape), LOAD(slot->order));
    /* Were it left KEYING and we died, the next daemon would arm what we had half taken apart. */
    STORE(slot->control, control_become(control, SLOT_RESERVED, engine->holder.place));
    table_strip(segment, index);
    table_free(segment, index, LOAD(slot->control));
}

/* Of one generation only: the slot's next timer may be held by another channel's reader. */
static void take_back_held(struct slot *slot, uint64_t generation)
{
    for (uint64_t control; control_state(control = LOAD(slot->control)) == SLOT_HELD &&
                           control_generation(control) == generation;)
        SWAP(slot->control, control, control_become(control, SLOT_ARMED, control_detail(control)));
}

HOT_INLINE void scan_pending(struct engine *engine, uint32_t index, uint64_t control,
                             struct purpose purpose)
{
    struct slot *slot = &engine->holder.segment.slots[index];
    uint64_t shape = LOAD(slot->shape);
    if (UNLIKELY(shape & (SHAPE_CANCEL_ON_EXIT | (purpose.groups ? SHAPE_SERIES : 0))) &&
        end_if_void(engine, index))
        return;
    const struct engine_seat *seat = reader_seat(engine, shape);
    bool wanted = seat && scan_is_before(engine, seat->scan_until);
    if (wanted && seat->new_reader)
        take_back_held(slot, control_generation(control));
    if (purpose.refile || wanted ||
        UNLIKELY(shape & SHAPE_FIRE_ON_EXIT &&
                 !armer_is_attached(&engine->holder.segment, LOAD(slot->order))))
        file_slot(engine, index, wanted && seat->new_reader ? LATE_NOT_POLLING : LATE_ARMED);
}

static void scan_slots(struct engine *engine, uint32_t first, uint32_t end, struct purpose purpose)
{
    const struct segment *segment = &engine->holder.segment;
    for (uint32_t index = first; index < end; index++) {
        __builtin_prefetch(&segment->slots[index] + PREFETCH_AHEAD);
        uint64_t control = LOAD_ACQUIRE(segment->slots[index].control); /* as in file_slot */
        enum slot_state state = control_state(control);
        if (control_pending(control))
            scan_pending(engine, index, control, purpose);
        else if (purpose.repair && state == SLOT_FREE)
            repair_free(segment, index, control);
        else if (purpose.repair && state != SLOT_PIECE)
            repair_held_slot(engine, index, control);
    }
}

static void finish_laps(struct engine *engine)
{
    struct scan *scan = &engine->scan;
    for (uint32_t place = 0; place < engine->holder.segment.geometry.clients; place++) {
        struct engine_seat *seat = &engine->seats[place];
        if (scan_is_before(engine, seat->scan_until))
            continue;
        seat->new_reader = false;
        if (seat->state == SEAT_LEAVING)
            seat_vacate(engine, place);
    }
    if (scan->groups_until && !scan_is_before(engine, scan->groups_until)) {
        groups_end_sweep(&engine->holder.segment);
        scan->groups_until = 0;
        scan->next_sweep = nanos_add(engine->now, engine->settings.sweep_pause_ns);
    }
}

bool scan_some(struct engine *engine)
{
    struct scan *scan = &engine->scan;
    if (!scan_is_before(engine, scan->until))
        return false;
    uint32_t timers = engine->holder.segment.geometry.timers, first = scan->done % timers;
    uint32_t count = (uint32_t)earlier(SLICE, timers - first);
    uint64_t until = scan->until;
    scan_slots(engine, first, first + count,
               (struct purpose){scan_is_before(engine, scan->refile_until),
                                scan_is_before(engine, scan->repair_until),
                                scan_is_before(engine, scan->groups_until)});
    if (scan->until != until)
        return true; /* a lap began within the slice, and has to see all of it */
    scan->done += count;
    finish_laps(engine);
    return true;
}
