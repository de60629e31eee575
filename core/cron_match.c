/* Finds a cron expression's next match, a month of dates at a time. */
#include "core/civil.h"
#include "core/cron.h"

enum { NONE = -1 };

/* The lowest set bit from `from` up to but excluding `end`. */
static int first_bit(uint64_t mask, int from, int end)
{
    uint64_t rest = (mask & ((UINT64_C(1) << end) - 1)) >> from;
    return rest ? from + __builtin_ctzll(rest) : NONE;
}

/* The first matching second of an hour, from `from_s` on. */
static int match_in_hour(const struct cron *cron, int from_s)
{
    int minute = from_s / 60;
    int second = first_bit(cron->seconds, from_s % 60, 60);
    if (second == NONE || !(cron->minutes >> minute & 1)) {
        minute = first_bit(cron->minutes, minute + 1, 60);
        second = first_bit(cron->seconds, 0, 60);
    }
    return minute == NONE || second == NONE ? NONE : minute * 60 + second;
}

static int match_in_day(const struct cron *cron, int from_s)
{
    int hour = from_s / 3600;
    int in_hour_s = cron->hours >> hour & 1 ? match_in_hour(cron, from_s % 3600) : NONE;
    if (in_hour_s == NONE) {
        hour = first_bit(cron->hours, hour + 1, 24);
        in_hour_s = match_in_hour(cron, 0);
    }
    return hour == NONE || in_hour_s == NONE ? NONE : hour * 3600 + in_hour_s;
}

/* Bit n is set if the nth of a month that starts on `first_day` matches. */
static uint64_t matching_dates(const struct cron *cron, int first_day)
{
    const uint64_t six_weeks = 0x810204081; /* every seventh bit */
    uint64_t by_weekday = (cron->weekdays & 0x7f) * six_weeks >> civil_weekday(first_day) << 1;
    return cron->either_day ? cron->days | by_weekday : cron->days & by_weekday;
}

static bool find_matching_day(const struct cron *cron, int *day)
{
    struct civil_date date = civil_from_day(*day);
    int first_day = *day - date.day + 1;
    while (date.year <= CRON_LAST_YEAR) {
        int length = civil_month_length(date.year, date.month);
        if (cron->months >> date.month & 1) {
            int found = first_bit(matching_dates(cron, first_day), date.day, length + 1);
            if (found != NONE) {
                *day = first_day + found - 1;
                return true;
            }
        }
        first_day += length;
        date = (struct civil_date){date.year + (date.month == 12), date.month % 12 + 1, 1};
    }
    return false;
}

int64_t cron_match_from(const struct cron *cron, int64_t local_s)
{
    int today = civil_day_of(local_s);
    int time_s = match_in_day(cron, (int)(local_s - (int64_t)today * CIVIL_DAY_S));
    int day = today + (time_s == NONE);
    if (!find_matching_day(cron, &day))
        return INT64_MAX;
    if (day != today)
        time_s = match_in_day(cron, 0);
    return time_s == NONE ? INT64_MAX : (int64_t)day * CIVIL_DAY_S + time_s;
}
