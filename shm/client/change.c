/* Changing a pending timer, from any process. Each change is one swap, retried while it loses. */
#include "shm/client/change.h"

#include "core/calendar.h"
#include "core/occurrence.h"
#include "shm/client/announce.h"
#include "shm/client/record.h"
#include "shm/client/spec.h"

enum { PREFETCH_AHEAD = 16 };

int not_pending(void)
{
    return fail(DUE_ENOTPENDING,
                "the timer is not pending: it was delivered, cancelled or never armed");
}

static OUT_OF_LINE int cancel_unless_void(due_client *client, due_timer id)
{
    struct timer timer;
    int status = client_check(client, CAN_ARM);
    if (status < 0)
        return status;
    RECORDED_CALL(client);
    while (timer_find(&client->holder.segment, id, &timer)) {
        record_moment(client, &timer);
        if (table_cancel(&client->holder, timer.index, timer.control, timer.shape)) {
            record_change(client, RECORD_CANCEL, &timer);
            return 0;
        }
    }
    return not_pending();
}

/* One trip for the line, not one to read and one to own it. The next arm will need its mark. */
static inline void prefetch_timer(const struct segment *segment, due_timer id)
{
    uint32_t index = id_index(id);
    if (index < segment->geometry.timers) {
        prefetch_to_write(&segment->slots[index]);
        prefetch_to_write(&segment->later.slots[index]);
    }
}

/* Tells nobody: the daemon and the reader drop its hints when they come to them. */
HOT_INLINE int cancel(due_client *client, due_timer id)
{
    const struct segment *segment = &client->holder.segment;
    uint32_t index = id_index(id);
    if (UNLIKELY(index >= segment->geometry.timers))
        return not_pending();
    struct slot *slot = &segment->slots[index];
    prefetch_timer(segment, id);
    uint64_t control = LOAD_ACQUIRE(slot->control); /* pairs with the arm's release */
    if (UNLIKELY(!id_is_pending(id, control)))
        return not_pending();
    uint64_t shape = LOAD(slot->shape);
    if (UNLIKELY(shape & SHAPE_FLAGS || !table_cancel(&client->holder, index, control, shape)))
        return cancel_unless_void(client, id);
    return 0;
}

int due_cancel(due_client *client, due_timer timer)
{
    return LIKELY(client_can(client, CAN_ARM_PLAINLY)) ? cancel(client, timer)
                                                       : cancel_unless_void(client, timer);
}

HOT_INLINE int cancel_each(due_client *client, const due_timer *timers, int count, int *results,
                           bool plainly)
{
    int cancelled = 0;
    for (int i = 0; i < count && i < PREFETCH_AHEAD; i++)
        prefetch_timer(&client->holder.segment, timers[i]);
    for (int i = 0; i < count; i++) {
        if (i < count - PREFETCH_AHEAD)
            prefetch_timer(&client->holder.segment, timers[i + PREFETCH_AHEAD]);
        int status = plainly ? cancel(client, timers[i]) : cancel_unless_void(client, timers[i]);
        cancelled += status == 0;
        if (results)
            results[i] = status;
    }
    return cancelled;
}

int due_cancel_batch(due_client *client, const due_timer *timers, int count, int *results)
{
    int status = client_check(client, CAN_ARM);
    if (status < 0)
        return status;
    if (count < 0 || (count && !timers))
        return fail(DUE_EINVAL, "the batch is NULL, or its count is negative");
    return LIKELY(*client_abilities(client) & CAN_ARM_PLAINLY)
               ? cancel_each(client, timers, count, results, true)
               : cancel_each(client, timers, count, results, false);
}

static int check_rearm(const due_client *client, const struct timer *timer, int64_t at)
{
    uint32_t clock = shape_clock(timer->shape);
    if (timer->shape & SHAPE_FIRE_ON_EXIT &&
        (timer->control & (DETAIL_DELIVERY_MASK | DETAIL_TURN_MASK) ||
         !armer_is_attached(&client->holder.segment, timer->order) ||
         timer->at <= client_now(client, clock)))
        return fail(DUE_ETRIPPED, "the dead-man timer has tripped, and a rearm cannot undo that");
    if (timer->series.until && at > timer->series.until && at != DUE_NEVER)
        return fail(DUE_EINVAL, "the new deadline is after the timer's `until`");
    return check_deadline(client, clock, at);
}

/* The deadline is (`at`, or now if 0) + `after`, as in a spec. */
static OUT_OF_LINE int rearm_any(due_client *client, due_timer id, int64_t at, int64_t after)
{
    struct timer timer;
    RECORDED_CALL(client);
    int status = client_check(client, CAN_ARM);
    while (status == 0) {
        if (!timer_find(&client->holder.segment, id, &timer))
            return not_pending();
        record_moment(client, &timer);
        int64_t to = nanos_add(at ? at : client_now(client, shape_clock(timer.shape)), after);
        uint64_t armed = control_become(timer.control, SLOT_ARMED, control_detail(timer.control));
        if ((status = check_rearm(client, &timer, to)) == 0 &&
            timer_change(client, &timer, armed, to))
            break;
    }
    if (status == 0)
        record_change(client, RECORD_REARM, &timer);
    return status;
}

HOT_INLINE int rearm(due_client *client, due_timer id, int64_t at, int64_t after)
{
    uint32_t index = id_index(id);
    if (UNLIKELY(!client_can(client, CAN_ARM_PLAINLY) ||
                 index >= client->holder.segment.geometry.timers))
        return rearm_any(client, id, at, after);
    const struct segment *segment = &client->holder.segment;
    struct slot *slot = &segment->slots[index];
    prefetch_to_write(slot);
    int64_t to = nanos_add(at ? at : client_now(client, DUE_MONOTONIC), after);
    uint64_t control = LOAD_ACQUIRE(slot->control); /* pairs with the arm's release */
    uint64_t shape = LOAD(slot->shape), order = LOAD(slot->order);
    int64_t from = LOAD(slot->at);
    intend(client, index);
    if (UNLIKELY(!id_is_pending(id, control) || shape & (SHAPE_FLAGS & ~SHAPE_KEYED) ||
                 is_far_from_monotonic(client, to) || !slot_swap(slot, control, from, control, to)))
        return rearm_any(client, id, at, after);
    /* A far timer is in the wheel, which reads the slot again when its old deadline comes up. */
    if (to < from || from <= LOAD(segment->pulse->soon_until))
        announce(client, (struct hint){to, order, id}, control, shape);
    return 0;
}

int due_rearm(due_client *client, due_timer timer, int64_t at)
{
    return rearm(client, timer, at, 0);
}

int due_rearm_after(due_client *client, due_timer timer, int64_t after)
{
    return rearm(client, timer, 0, after);
}

int due_set_urgent(due_client *client, due_timer timer, int urgent)
{
    struct timer found;
    RECORDED_CALL(client);
    int status = client_check(client, CAN_ARM);
    while (status == 0) {
        if (!timer_find(&client->holder.segment, timer, &found))
            return not_pending();
        uint64_t control =
            (found.control & ~(uint64_t)DETAIL_URGENT) | (urgent ? DETAIL_URGENT : 0);
        if (control == found.control)
            return 0;
        record_moment(client, &found);
        if (timer_change(client, &found, control, found.at))
            break;
    }
    if (status == 0)
        record_change(client, RECORD_PRIORITY, &found);
    return status;
}

struct recurrence_step timer_step(const struct timer *timer, const void *calendar, int64_t now)
{
    if (!timer_repeats(timer))
        return (struct recurrence_step){0, NEVER};
    struct recurrence rule = {timer->series.every,  calendar,
                              timer->calendar_size, timer->series.count,
                              timer->series.until,  !(timer->shape & SHAPE_EACH_PERIOD)};
    return recurrence_step(&rule, timer->at, timer->series.occurrence, now);
}

bool timer_pass(due_client *client, struct timer *timer, struct recurrence_step step, int64_t now)
{
    struct holder *holder = &client->holder;
    if (step.next == NEVER) {
        table_intend_end(holder, timer->index, timer->shape);
        /* Not table_cancel: a rearm changes the deadline alone, and has to make this swap fail. */
        if (!slot_swap(&holder->segment.slots[timer->index], timer->control, timer->at,
                       control_ended(timer->control, holder->place), timer->at))
            return false;
        table_release(holder, timer->index, timer->control, timer->shape, timer->order);
        return true;
    }
    struct occurrence_move move =
        occurrence_move(timer->series.occurrence, step.missed, timer->control);
    /* After a rearm, the cell that we read may be that of another acknowledger, about to swap. */
    if (UNLIKELY(move.needs_cell) && (LOAD(holder->segment.slots[timer->index].at) != timer->at ||
                                      !cell_write(&timer->occurrence_cell, move.cell)))
        return false;
    /* Until it has caught up, a restored timer may repeat what was delivered before the reboot. */
    uint32_t kept = timer->control & (DETAIL_URGENT | (step.next <= now ? DETAIL_RESTORED : 0));
    return timer_change(client, timer, control_become(timer->control, SLOT_ARMED, kept | move.turn),
                        step.next);
}

int due_ack(due_client *client, due_timer timer)
{
    _Alignas(8) char calendar[CALENDAR_MAX_SIZE + PIECE_BYTES];
    struct timer found;
    RECORDED_CALL(client);
    int status = client_check(client, CAN_ARM);
    while (status == 0) {
        if (!timer_find(&client->holder.segment, timer, &found))
            return not_pending();
        if (!control_deliveries(found.control))
            return fail(DUE_ENOTPENDING, "the timer has no event that awaits an acknowledgement");
        record_moment(client, &found);
        /* It passes just the periods that the event told of. */
        int64_t delivered = found.limits.held_since;
        if (timer_read_bytes(&client->holder.segment, &found, calendar, NULL) &&
            timer_pass(client, &found, timer_step(&found, calendar, delivered), delivered))
            break;
    }
    if (status == 0)
        record_change(client, RECORD_ACK, &found);
    return status;
}
