/*
 * A due event never waits for one that has not reached its reader, so order is certain only between
 * timers that the daemon learnt of in time. The simulated reader's queue says what that order is.
 */
#include "io/record/twin.h"

static bool has_certain_place(const struct replay *replay, const struct twin *twin,
                              const struct timer *timer)
{
    /* An exit or a lease moves a timer at a moment that only the daemon knows. */
    return twin_is_checked(replay, twin) && twin->in_time &&
           !(timer->shape & (SHAPE_FIRE_ON_EXIT | SHAPE_CANCEL_ON_EXIT)) &&
           !control_deliveries(timer->control) &&
           (!shape_clock(timer->shape) || twin->clock_steps == replay->state.clock_steps);
}

static bool on_same_clock(const struct timer *a, const struct timer *b)
{
    return shape_clock(a->shape) == shape_clock(b->shape);
}

static void overtake(struct replay *replay, due_timer id, const struct timer *delivered)
{
    struct replay_state *state = &replay->state;
    struct twin *twin = &state->twins[state->twin_of[id_index(id)]];
    struct timer timer;
    if (twin->mirrored == id && mirror_find(&state->mirror, id, &timer) &&
        has_certain_place(replay, twin, &timer) && on_same_clock(&timer, delivered) &&
        (timer.at != delivered->at || order_place(timer.order) == order_place(delivered->order)) &&
        (timer.control & DETAIL_URGENT) >= (delivered->control & DETAIL_URGENT))
        twin->overtaken = true;
}

/* Between two clients' timers on one deadline no order is promised, so such a timer stops us. */
static bool comes_first(const struct replay *replay, due_timer id, int64_t due,
                        const struct timer *delivered, int64_t delivered_due)
{
    struct timer timer;
    if (due != delivered_due)
        return due < delivered_due;
    return mirror_find(&replay->state.mirror, id, &timer) &&
           order_place(timer.order) == order_place(delivered->order) &&
           timer.order < delivered->order &&
           replay->state.twins[replay->state.twin_of[id_index(id)]].in_arm_order &&
           replay->state.twins[replay->state.twin_of[delivered->index]].in_arm_order;
}

void replay_check_order(struct replay *replay, due_client *reader, const struct twin *twin,
                        const struct timer *timer)
{
    if (!has_certain_place(replay, twin, timer))
        return;
    struct channel_progress *progress = &replay->state.progress[twin->channel];
    int lane = timer->control & DETAIL_URGENT ? LANE_URGENT : LANE_NORMAL;
    int64_t own_due = timer_due(&reader->holder.segment, timer), due;
    due_timer id;
    replay->order_checked++;
    while ((id = mirror_first(reader, lane, &due)) &&
           comes_first(replay, id, due, timer, own_due)) {
        overtake(replay, id, timer);
        mirror_pass_first(reader, lane);
    }
    if (shape_clock(timer->shape))
        return;
    /* An urgent event is known to be with the reader once an earlier poll has had a later one. */
    if (replay->state.record->now != progress->poll_time)
        *progress = (struct channel_progress){replay->state.record->now, progress->delivered_until,
                                              progress->delivered_until};
    while (lane == LANE_NORMAL && (id = mirror_first(reader, LANE_URGENT, &due)) &&
           due < progress->staged_until) {
        overtake(replay, id, timer);
        mirror_pass_first(reader, LANE_URGENT);
    }
    progress->delivered_until = later(progress->delivered_until, own_due);
}
