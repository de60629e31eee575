#include "shm/client/spec.h"

#include "shm/client/calendar.h"
#include "shm/segment/groups.h"

#define SHORTEST_PERIOD_NS MICROSECOND

enum { KNOWN_FLAGS = DUE_URGENT | SHAPE_CALLER_FLAGS | DUE_REPLACE };

_Static_assert((int)DUE_FIRE_ON_EXIT == SHAPE_FIRE_ON_EXIT && (int)DUE_ACK == SHAPE_ACK &&
                   (int)DUE_CANCEL_ON_EXIT == SHAPE_CANCEL_ON_EXIT &&
                   (int)DUE_DURABLE == SHAPE_DURABLE && (int)DUE_EACH_PERIOD == SHAPE_EACH_PERIOD,
               "flags go into the shape as they are");

int check_deadline(const due_client *client, uint32_t clock, int64_t at)
{
    if (clock == DUE_MONOTONIC && at != DUE_NEVER && is_far_from_monotonic(client, at))
        return fail(DUE_EINVAL, "the deadline is more than 20 years off on the monotonic clock: "
                                "for a UTC time, set the clock to DUE_UTC");
    if (clock != DUE_MONOTONIC && at < EARLIEST_WALL_TIME_NS &&
        nanos_sub(client_now(client, clock), at) > TWENTY_YEARS_NS)
        return fail(DUE_EINVAL, "the deadline is before 1975 on a wall clock: is it monotonic?");
    return 0;
}

static const char *fault_in_repeat(const due_spec *spec)
{
    if (spec->every && spec->calendar)
        return "a timer has either a period or a calendar, not both";
    if (spec->every && spec->every < SHORTEST_PERIOD_NS)
        return "the period is shorter than 1 us: times are in nanoseconds";
    if (spec->calendar && spec->clock == DUE_TAI)
        return "a calendar runs on DUE_UTC";
    if (spec->every || spec->calendar)
        return spec->flags & DUE_FIRE_ON_EXIT ? "a DUE_FIRE_ON_EXIT timer cannot repeat" : NULL;
    if (spec->count || spec->until || spec->flags & DUE_EACH_PERIOD)
        return "count, until and DUE_EACH_PERIOD need a period or a calendar";
    return NULL;
}

static const char *fault_in(const due_spec *spec)
{
    if (spec->reserved[0] || spec->reserved[1])
        return "the spec's reserved fields are not zero";
    if (spec->clock > DUE_TAI)
        return "the clock is not DUE_MONOTONIC, DUE_UTC or DUE_TAI";
    if (spec->payload_size && !spec->payload)
        return "the payload is NULL, but its size is not 0";
    if (spec->flags & DUE_FIRE_ON_EXIT && spec->flags & DUE_CANCEL_ON_EXIT)
        return "DUE_FIRE_ON_EXIT and DUE_CANCEL_ON_EXIT contradict each other";
    if (spec->flags & DUE_REPLACE && !spec->key)
        return "DUE_REPLACE needs a key";
    if (spec->late_limit < 0 || spec->lease < 0)
        return "the late limit or the lease is negative";
    if (spec->lease && !(spec->flags & DUE_ACK))
        return "a lease needs DUE_ACK";
    return fault_in_repeat(spec);
}

static int check_spec(const due_client *client, const due_spec *spec)
{
    if (!spec)
        return fail(DUE_EINVAL, "the spec is NULL");
    if (spec->flags & ~KNOWN_FLAGS)
        return failf(DUE_EINVAL, "the spec has unknown flags %#x", spec->flags & ~KNOWN_FLAGS);
    if (spec->payload_size > DUE_PAYLOAD_MAX)
        return failf(DUE_EINVAL, "the payload has %u bytes, and the limit is %d",
                     spec->payload_size, DUE_PAYLOAD_MAX);
    const char *fault = fault_in(spec);
    if (fault)
        return fail(DUE_EINVAL, fault);
    if (spec->flags & DUE_DURABLE && !LOAD(client->holder.segment.pulse->durable))
        return fail(DUE_ENOSTATE,
                    "a durable timer needs a daemon that was started with --state-dir");
    return 0;
}

static int set_first_deadline(const due_client *client, const due_spec *spec, uint32_t clock,
                              struct timer *timer, void *calendar)
{
    int64_t after = spec->at || spec->after ? spec->after : spec->every;
    int64_t from = spec->at ? spec->at : client_now(client, clock);
    timer->at = from == DUE_NEVER || after == DUE_NEVER ? DUE_NEVER : nanos_add(from, after);
    if (timer->at == DUE_NEVER && from != DUE_NEVER && after != DUE_NEVER)
        return fail(DUE_EINVAL, "the deadline is beyond the range of 64-bit nanoseconds");
    int status = check_deadline(client, clock, timer->at);
    if (status < 0 || (spec->until && (status = check_deadline(client, clock, spec->until)) < 0))
        return status;
    if (spec->calendar) {
        /* With a margin, so that a rearm may move it back a little. */
        timer->calendar_size = (uint32_t)calendar_copy_from(
            spec->calendar, nanos_sub(earlier(timer->at, client_now(client, clock)), DAY),
            calendar);
        timer->at = calendar_next(calendar, timer->calendar_size, timer->at);
        if (timer->at == DUE_NEVER)
            return fail(DUE_EINVAL, "the calendar never fires after that time");
    }
    if (spec->until && spec->until < timer->at)
        return fail(DUE_EINVAL, "`until` is before the first occurrence");
    return 0;
}

HOT_INLINE int fill_timer(const due_client *client, const due_spec *spec, due_channel channel,
                          struct timer *timer, void *calendar)
{
    uint32_t clock = spec->calendar ? DUE_UTC : spec->clock;
    timer->payload_size = spec->payload_size;
    timer->calendar_size = 0;
    timer->tag = spec->tag;
    timer->key = spec->key;
    timer->shape =
        make_shape((spec->flags & SHAPE_CALLER_FLAGS) | clock << SHAPE_CLOCK_SHIFT, 0, channel);
    timer->series = (struct series){0, spec->every, spec->until, spec->count, spec->group, 0};
    timer->limits = (struct limits){.late_limit = spec->late_limit, .lease = spec->lease};
    int status = set_first_deadline(client, spec, clock, timer, calendar);
    if (status < 0 || !spec->group)
        return status;
    struct group_status group = group_status(&client->holder.segment, spec->group);
    timer->series.group_epoch = group.epoch;
    return group.closed ? fail(DUE_ECLOSED, "the group is closed until it is reopened") : 0;
}

int timer_from_spec(due_client *client, const due_spec *spec, struct timer *timer, void *calendar)
{
    int status = check_spec(client, spec);
    if (status < 0)
        return status;
    due_channel channel = spec->to;
    if ((status = client_resolve_channel(client, &channel)) < 0)
        return status;
    return fill_timer(client, spec, channel, timer, calendar);
}

int rehearse_arm(const due_client *client, const due_spec *spec)
{
    struct timer timer;
    struct due_calendar calendar;
    int status = check_spec(client, spec);
    return status < 0 ? status : fill_timer(client, spec, 0, &timer, calendar.bytes);
}
