/* What due_calendar_open returns: the blob of core/calendar.h, with all history since 1970. */
#pragma once

#include <duering.h>

#include "core/calendar.h"

struct due_calendar {
    uint32_t size;
    _Alignas(8) unsigned char bytes[CALENDAR_MAX_SIZE];
};

/*
 * Writes the smallest blob that gives the same firings after `from_ns`: 48 bytes for most zones,
 * and 2 more for each holiday to come. `blob` has room for CALENDAR_MAX_SIZE. Returns the size, or
 * 0 if `calendar` is not one. No allocation and no system call.
 */
size_t calendar_copy_from(const struct due_calendar *calendar, int64_t from_ns, void *blob);

/* Makes a calendar with the zone and holidays of `base`, without reading the zone's file again. */
int calendar_with_cron(const struct due_calendar *base, const char *cron, struct due_calendar *out);

/* Copies a timer's calendar, whose size is 0 if it has none. False if the timer is not pending. */
bool calendar_of_timer(const due_client *client, due_timer timer, struct due_calendar *out);
