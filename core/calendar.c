/*
 * Finds a calendar's next firing, one span of constant UTC offset at a time.
 *
 * When clocks change, an interval schedule ("every hour") follows the local clock as it is: twice
 * through an overlap, and not through a gap. Any other fires once for each of its local times: in
 * an overlap's first pass, and at a gap's end.
 */
#include "core/calendar.h"

#include "core/civil.h"
#include "core/packed.h"

static const int64_t last_second = (INT64_MAX - 1) / SECOND;

static int holiday_at(const struct calendar *calendar, size_t index)
{
    return (int)packed_get(calendar->holidays + index * CALENDAR_HOLIDAY_SIZE,
                           CALENDAR_HOLIDAY_SIZE);
}

static size_t holidays_before(const struct calendar *calendar, int day)
{
    size_t low = 0, high = calendar->holiday_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (holiday_at(calendar, middle) < day)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t match_on_working_day(const struct calendar *calendar, int64_t local_s)
{
    for (;;) {
        local_s = cron_match_from(&calendar->cron, local_s);
        if (local_s == INT64_MAX || calendar->holiday_count == 0)
            return local_s;
        int day = civil_day_of(local_s);
        size_t index = holidays_before(calendar, day);
        if (index == calendar->holiday_count || holiday_at(calendar, index) != day)
            return local_s;
        local_s = (int64_t)(day + 1) * CIVIL_DAY_S;
    }
}

/* The earliest local time whose firing can still come at `from_s` or later. */
static int64_t search_start(const struct cron *cron, struct zone_span span, int64_t from_s)
{
    int64_t local_s = from_s + span.offset_s;
    int64_t old_clock_stopped_s = span.start_s + span.offset_before_s;
    bool just_changed = from_s == span.start_s || local_s < old_clock_stopped_s;
    return just_changed && !cron->interval ? old_clock_stopped_s : local_s;
}

int64_t calendar_next(const void *blob, size_t size, int64_t after_ns)
{
    struct calendar calendar;
    if (!calendar_decode(blob, size, &calendar))
        return INT64_MAX;
    int64_t from_s = after_ns < 0 ? 0 : after_ns / SECOND + 1;
    while (from_s <= last_second) {
        struct zone_span span = zone_span_at(&calendar.zone, from_s);
        int64_t local_s =
            match_on_working_day(&calendar, search_start(&calendar.cron, span, from_s));
        if (local_s == INT64_MAX)
            break;
        int64_t fire_s = local_s - span.offset_s > from_s ? local_s - span.offset_s : from_s;
        if (fire_s < span.end_s)
            return fire_s <= last_second ? fire_s * SECOND : INT64_MAX;
        /* Skip the spans before a far match, unless clocks could go back to before the search. */
        bool may_skip = span.end_s - from_s > ZONE_REACH_S && fire_s - span.end_s > ZONE_REACH_S;
        from_s = may_skip ? fire_s - ZONE_REACH_S : span.end_s;
    }
    return INT64_MAX;
}

void calendar_forget_before(struct calendar *calendar, int64_t from_ns)
{
    int64_t horizon_s = from_ns / SECOND - ZONE_REACH_S;
    size_t eras = zone_eras_ended(&calendar->zone, horizon_s);
    calendar->zone.eras += eras * ZONE_ERA_SIZE;
    calendar->zone.era_count -= eras;
    size_t holidays = holidays_before(calendar, civil_day_of(horizon_s));
    calendar->holidays += holidays * CALENDAR_HOLIDAY_SIZE;
    calendar->holiday_count -= holidays;
}
