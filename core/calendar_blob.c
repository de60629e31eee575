/* A calendar's bytes. Journals keep them, so a change of layout needs a new version. */
#include "core/calendar.h"
#include "core/packed.h"

#include <string.h>

enum { VERSION = 1, EITHER_DAY = 1, INTERVAL = 2 };

static inline uint64_t take(const unsigned char **at, int width)
{
    *at += width;
    return packed_get(*at - width, width);
}

static inline int32_t take_seconds(const unsigned char **at)
{
    *at += 3;
    return (int32_t)packed_get_signed(*at - 3, 3);
}

static void give(unsigned char **at, int width, int64_t value)
{
    packed_put(*at, width, (uint64_t)value);
    *at += width;
}

static size_t size_of(const struct calendar *calendar)
{
    return CALENDAR_HEAD_SIZE + calendar->zone.era_count * ZONE_ERA_SIZE +
           calendar->holiday_count * CALENDAR_HOLIDAY_SIZE;
}

bool calendar_decode(const void *blob, size_t size, struct calendar *out)
{
    const unsigned char *at = blob;
    if (size < CALENDAR_HEAD_SIZE || take(&at, 1) != VERSION)
        return false;
    uint64_t flags = take(&at, 1);
    out->cron.either_day = flags & EITHER_DAY;
    out->cron.interval = flags & INTERVAL;
    out->cron.seconds = take(&at, 8);
    out->cron.minutes = take(&at, 8);
    out->cron.hours = (uint32_t)take(&at, 3);
    out->cron.days = (uint32_t)take(&at, 4);
    out->cron.months = (uint16_t)take(&at, 2);
    out->cron.weekdays = (uint8_t)take(&at, 1);
    out->zone.standard_offset_s = take_seconds(&at);
    out->zone.daylight_offset_s = take_seconds(&at);
    out->zone.to_daylight.day = (uint16_t)take(&at, 2);
    out->zone.to_daylight.time_s = take_seconds(&at);
    out->zone.to_standard.day = (uint16_t)take(&at, 2);
    out->zone.to_standard.time_s = take_seconds(&at);
    out->zone.era_count = take(&at, 2);
    out->holiday_count = take(&at, 2);
    if (size_of(out) > size || size_of(out) > CALENDAR_MAX_SIZE)
        return false;
    out->zone.eras = at;
    out->holidays = at + out->zone.era_count * ZONE_ERA_SIZE;
    return true;
}

size_t calendar_encode(const struct calendar *calendar, void *blob)
{
    if (size_of(calendar) > CALENDAR_MAX_SIZE)
        return 0;
    const struct cron *cron = &calendar->cron;
    const struct zone *zone = &calendar->zone;
    unsigned char *at = blob;
    give(&at, 1, VERSION);
    give(&at, 1, (cron->either_day ? EITHER_DAY : 0) | (cron->interval ? INTERVAL : 0));
    give(&at, 8, (int64_t)cron->seconds);
    give(&at, 8, (int64_t)cron->minutes);
    give(&at, 3, cron->hours);
    give(&at, 4, cron->days);
    give(&at, 2, cron->months);
    give(&at, 1, cron->weekdays);
    give(&at, 3, zone->standard_offset_s);
    give(&at, 3, zone->daylight_offset_s);
    give(&at, 2, zone->to_daylight.day);
    give(&at, 3, zone->to_daylight.time_s);
    give(&at, 2, zone->to_standard.day);
    give(&at, 3, zone->to_standard.time_s);
    give(&at, 2, (int64_t)zone->era_count);
    give(&at, 2, (int64_t)calendar->holiday_count);
    size_t eras_size = zone->era_count * ZONE_ERA_SIZE;
    memcpy(at, zone->eras, eras_size);
    memcpy(at + eras_size, calendar->holidays, calendar->holiday_count * CALENDAR_HOLIDAY_SIZE);
    return size_of(calendar);
}
