/* Looks up a zone's offset at a given time. */
#include "core/zone.h"

#include "core/civil.h"
#include "core/packed.h"

enum { END_WIDTH = 5, OFFSET_WIDTH = ZONE_ERA_SIZE - END_WIDTH };

struct zone_era zone_era_get(const struct zone *zone, size_t index)
{
    const unsigned char *era = zone->eras + index * ZONE_ERA_SIZE;
    return (struct zone_era){packed_get_signed(era, END_WIDTH),
                             (int32_t)packed_get_signed(era + END_WIDTH, OFFSET_WIDTH)};
}

void zone_era_put(unsigned char *eras, size_t index, struct zone_era era)
{
    packed_put(eras + index * ZONE_ERA_SIZE, END_WIDTH, (uint64_t)era.end_s);
    packed_put(eras + index * ZONE_ERA_SIZE + END_WIDTH, OFFSET_WIDTH, (uint64_t)era.offset_s);
}

size_t zone_eras_ended(const struct zone *zone, int64_t utc_s)
{
    size_t low = 0, high = zone->era_count;
    if (high == 0 || zone_era_get(zone, high - 1).end_s <= utc_s)
        return high;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (zone_era_get(zone, middle).end_s <= utc_s)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int change_day(unsigned code, int year)
{
    unsigned form = code & ZONE_DAY_FORM_MASK;
    if (form == ZONE_DAY_OF_MONTH) {
        int month = (int)(code >> 6 & 15), week = (int)(code >> 3 & 7), weekday = (int)(code & 7);
        int first = civil_to_day((struct civil_date){year, month, 1});
        int skipped = (weekday + 7 - civil_weekday(first)) % 7 + 7 * (week - 1);
        return first + (skipped < civil_month_length(year, month) ? skipped : skipped - 7);
    }
    int number = (int)(code & 511);
    if (form == ZONE_DAY_NO_LEAP)
        number += (number >= 60 && civil_is_leap(year)) - 1;
    return civil_to_day((struct civil_date){year, 1, 1}) + number;
}

static int64_t change_time(struct zone_change change, int32_t offset_s, int year)
{
    return (int64_t)change_day(change.day, year) * CIVIL_DAY_S + change.time_s - offset_s;
}

struct bracket {
    int64_t last_s; /* at or before the time in question */
    int64_t next_s; /* after it */
};

/* Each loop runs at most a few times: a change strays less than two years from its own. */
static struct bracket bracket_change(struct zone_change change, int32_t offset_s, int year,
                                     int64_t utc_s)
{
    int64_t this_year_s = change_time(change, offset_s, year);
    struct bracket found = {this_year_s, this_year_s};
    while (found.next_s <= utc_s)
        found = (struct bracket){found.next_s, change_time(change, offset_s, ++year)};
    while (found.last_s > utc_s)
        found = (struct bracket){change_time(change, offset_s, --year), found.last_s};
    return found;
}

static struct zone_span rule_span_at(const struct zone *zone, int64_t utc_s)
{
    int32_t standard_s = zone->standard_offset_s, daylight_s = zone->daylight_offset_s;
    if (zone->to_daylight.day == ZONE_DAY_NONE)
        return (struct zone_span){INT64_MIN / 2, INT64_MAX / 2, standard_s, standard_s};
    int year = civil_from_day(civil_day_of(utc_s)).year;
    struct bracket on = bracket_change(zone->to_daylight, standard_s, year, utc_s);
    struct bracket off = bracket_change(zone->to_standard, daylight_s, year, utc_s);
    int64_t end_s = on.next_s < off.next_s ? on.next_s : off.next_s;
    if (off.last_s > on.last_s)
        return (struct zone_span){off.last_s, end_s, standard_s, daylight_s};
    /* Daylight saving all year round is written as ending just when it starts again. */
    int32_t before_s = off.last_s == on.last_s ? daylight_s : standard_s;
    return (struct zone_span){on.last_s, end_s, daylight_s, before_s};
}

struct zone_span zone_span_at(const struct zone *zone, int64_t utc_s)
{
    size_t ended = zone_eras_ended(zone, utc_s);
    struct zone_span span;
    if (ended == zone->era_count) {
        span = rule_span_at(zone, utc_s);
    } else {
        struct zone_era era = zone_era_get(zone, ended);
        span = (struct zone_span){INT64_MIN / 2, era.end_s, era.offset_s, era.offset_s};
    }
    if (ended > 0) {
        struct zone_era previous = zone_era_get(zone, ended - 1);
        if (previous.end_s >= span.start_s) {
            span.start_s = previous.end_s;
            span.offset_before_s = previous.offset_s;
        }
    }
    return span;
}

int zone_to_utc(const struct zone *zone, int64_t local_s, int64_t utc_s[2])
{
    int count = 0;
    for (int64_t from_s = local_s - ZONE_OFFSET_MAX_S;
         from_s <= local_s + ZONE_OFFSET_MAX_S && count < 2;) {
        struct zone_span span = zone_span_at(zone, from_s);
        int64_t candidate_s = local_s - span.offset_s;
        if (candidate_s >= from_s && candidate_s < span.end_s)
            utc_s[count++] = candidate_s;
        from_s = span.end_s;
    }
    return count;
}
