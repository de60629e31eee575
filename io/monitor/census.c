/* Counts the timers of each channel by walking the slots, so that no arm has to count them. */
#include "io/monitor/census.h"

#include "shm/segment/timer.h"

enum { PREFETCH_SLOTS = 32 };
enum { SHAPE_NEEDS_READING = SHAPE_PIECES | SHAPE_WALL_CLOCK | SHAPE_CANCEL_ON_EXIT };

struct tally {
    const struct segment *segment;
    int64_t now;
    uint32_t slots_by_place[MAX_CLIENTS]; /* what counts against each attached client's quota */
};

static void count_timer(struct tally *tally, struct census *census, uint32_t slots, uint64_t order,
                        int64_t due)
{
    int64_t overdue_ns = nanos_sub(tally->now, due);
    if (order_place(order) < tally->segment->geometry.clients &&
        armer_is_attached(tally->segment, order))
        tally->slots_by_place[order_place(order)] += slots;
    census->pending++;
    census->memory_bytes += slots * (int64_t)sizeof(struct slot);
    census->overdue += overdue_ns > 0;
    census->oldest_overdue_ns = later(census->oldest_overdue_ns, overdue_ns);
}

static void count_any(struct tally *tally, struct census *census, uint32_t index, uint64_t shape)
{
    const struct segment *segment = tally->segment;
    const int64_t now = tally->now;
    struct timer timer;
    if (!timer_read(segment, index, &timer) || timer_is_void(segment, &timer) ||
        shape_channel(timer.shape) != shape_channel(shape))
        return;
    count_timer(tally, census, timer_slots(&timer), timer.order, timer_due(segment, &timer));
    if (control_state(timer.control) != SLOT_HELD)
        return;
    uint32_t clock = shape_clock(timer.shape);
    int64_t own_now = clock ? nanos_add(now, LOAD(segment->pulse->offsets[clock])) : now;
    census->held++;
    census->oldest_held_ns =
        later(census->oldest_held_ns, nanos_sub(own_now, timer.limits.held_since));
}

static void add_census(struct census *total, const struct census *part)
{
    total->pending += part->pending;
    total->held += part->held;
    total->overdue += part->overdue;
    total->memory_bytes += part->memory_bytes;
    total->oldest_overdue_ns = later(total->oldest_overdue_ns, part->oldest_overdue_ns);
    total->oldest_held_ns = later(total->oldest_held_ns, part->oldest_held_ns);
}

static int64_t walk(struct tally *tally, struct snapshot *snapshot)
{
    const struct segment *segment = tally->segment;
    int64_t used = 0;
    for (uint32_t index = 0; index < segment->geometry.timers; index++) {
        struct slot *slot = &segment->slots[index];
        __builtin_prefetch(slot + PREFETCH_SLOTS, 0, 0); /* past the caches that others need */
        uint64_t control = LOAD_ACQUIRE(slot->control);  /* pairs with the arm's release */
        used += !control_usable(control);
        if (!control_pending(control))
            continue;
        uint64_t shape = LOAD(slot->shape);
        uint64_t order = LOAD(slot->order);
        int64_t at = LOAD(slot->at);
        FENCE_ACQUIRE(); /* pairs with the swap that precedes any new holder's writes */
        if (LOAD(slot->control) != control && !(shape & SHAPE_NEEDS_READING))
            continue; /* it has just ended */
        if (shape_channel(shape) - 1 >= snapshot->channel_count)
            continue;
        struct census *census = &snapshot->channels[shape_channel(shape) - 1].activity.census;
        if (shape & SHAPE_NEEDS_READING)
            count_any(tally, census, index, shape);
        else
            count_timer(tally, census, 1, order, at);
    }
    return used;
}

void take_census(const struct segment *segment, struct snapshot *snapshot)
{
    snapshot->total.census = (struct census){0};
    for (uint32_t i = 0; i < snapshot->channel_count; i++)
        snapshot->channels[i].activity.census = (struct census){0};
    /* Ages count from the walk's start, so that a slow walk makes nothing look overdue. */
    struct tally tally = {segment, snapshot->taken_at};
    snapshot->slots_used = walk(&tally, snapshot);
    snapshot->quota_used = 0;
    for (uint32_t place = 0; place < segment->geometry.clients; place++)
        snapshot->quota_used = later(snapshot->quota_used, tally.slots_by_place[place]);
    snapshot->walked_at = snapshot->taken_at;
    for (uint32_t i = 0; i < snapshot->channel_count; i++)
        add_census(&snapshot->total.census, &snapshot->channels[i].activity.census);
}
