/* Counts the timers of each channel by walking the slots, so that no arm has to count them. */
#include "io/monitor/census.h"

#include "shm/segment/timer.h"

enum { PREFETCH_SLOTS = 32 };
enum { SHAPE_NEEDS_READING = SHAPE_PIECES | SHAPE_WALL_CLOCK | SHAPE_CANCEL_ON_EXIT };

static void count_timer(struct census *census, uint32_t slots, int64_t overdue_ns)
{
    census->pending++;
    census->memory_bytes += slots * (int64_t)sizeof(struct slot);
    census->overdue += overdue_ns > 0;
    census->oldest_overdue_ns = later(census->oldest_overdue_ns, overdue_ns);
}

static void count_any(const struct segment *segment, uint32_t index, uint64_t shape, int64_t now,
                      struct census *census)
{
    struct timer timer;
    if (!timer_read(segment, index, &timer) || timer_is_void(segment, &timer) ||
        shape_channel(timer.shape) != shape_channel(shape))
        return;
    count_timer(census, timer_slots(&timer), nanos_sub(now, timer_due(segment, &timer)));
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

/* Ages count from the walk's start, so that a slow walk makes nothing look overdue. */
static int64_t walk(const struct segment *segment, struct snapshot *snapshot)
{
    const int64_t now = snapshot->taken_at;
    int64_t used = 0;
    for (uint32_t index = 0; index < segment->geometry.timers; index++) {
        struct slot *slot = &segment->slots[index];
        __builtin_prefetch(slot + PREFETCH_SLOTS, 0, 0); /* past the caches that others need */
        uint64_t control = LOAD_ACQUIRE(slot->control);  /* pairs with the arm's release */
        used += !control_usable(control);
        if (!control_pending(control))
            continue;
        uint64_t shape = LOAD(slot->shape);
        int64_t at = LOAD(slot->at);
        FENCE_ACQUIRE(); /* pairs with the swap that precedes any new holder's writes */
        if (LOAD(slot->control) != control && !(shape & SHAPE_NEEDS_READING))
            continue; /* it has just ended */
        if (shape_channel(shape) - 1 >= snapshot->channel_count)
            continue;
        struct census *census = &snapshot->channels[shape_channel(shape) - 1].activity.census;
        if (shape & SHAPE_NEEDS_READING)
            count_any(segment, index, shape, now, census);
        else
            count_timer(census, 1, nanos_sub(now, at));
    }
    return used;
}

void take_census(const struct segment *segment, struct snapshot *snapshot)
{
    snapshot->total.census = (struct census){0};
    for (uint32_t i = 0; i < snapshot->channel_count; i++)
        snapshot->channels[i].activity.census = (struct census){0};
    snapshot->slots_used = walk(segment, snapshot);
    snapshot->walked_at = snapshot->taken_at;
    for (uint32_t i = 0; i < snapshot->channel_count; i++)
        add_census(&snapshot->total.census, &snapshot->channels[i].activity.census);
}
