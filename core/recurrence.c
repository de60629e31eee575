#include "core/recurrence.h"

#include "core/calendar.h"
#include "core/nanos.h"
#include "core/occurrence.h"

/*
 * A calendar's missed firings are counted one by one, so the count stops somewhere. The rest go
 * uncounted or, where the number ends the series, into the next event.
 */
enum { MOST_MISSED_FIRINGS = 100000 };

static struct recurrence_step step_period(int64_t every, int64_t at, int64_t fold_until,
                                          uint64_t most_missed)
{
    int64_t behind = nanos_sub(fold_until, at);
    uint64_t missed = behind < every ? 0 : (uint64_t)(behind / every);
    if (missed > most_missed)
        missed = most_missed;
    return (struct recurrence_step){missed, nanos_add(at + (int64_t)missed * every, every)};
}

static struct recurrence_step step_calendar(const struct recurrence *rule, int64_t at,
                                            int64_t fold_until, uint64_t most_missed)
{
    struct recurrence_step step = {0, calendar_next(rule->calendar, rule->calendar_size, at)};
    while (step.next <= fold_until && step.missed < most_missed &&
           step.missed < MOST_MISSED_FIRINGS) {
        bool skips_rest = ++step.missed == MOST_MISSED_FIRINGS && !rule->count;
        step.next =
            calendar_next(rule->calendar, rule->calendar_size, skips_rest ? fold_until : step.next);
    }
    return step;
}

struct recurrence_step recurrence_step(const struct recurrence *rule, int64_t at,
                                       uint64_t occurrence, int64_t now)
{
    int64_t until = rule->until ? rule->until : NEVER;
    int64_t fold_until = rule->fold ? earlier(earlier(now, until), NEVER - 1) : LONG_AGO;
    uint64_t left = UINT64_MAX;
    if (rule->count)
        left = rule->count > occurrence ? rule->count - occurrence - 1 : 0;
    uint64_t most = occurrence_most_missed(occurrence);
    most = left < most ? left : most;
    struct recurrence_step step = rule->every > 0 ? step_period(rule->every, at, fold_until, most)
                                                  : step_calendar(rule, at, fold_until, most);
    if (step.missed == left || step.next > until)
        step.next = NEVER;
    return step;
}
