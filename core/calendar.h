/*
 * A compiled calendar: a cron expression, a zone and holidays as one self-contained blob, which is
 * kept in a timer's slots and in the journal. Its layout is in docs/calendars.md.
 */
#pragma once

#include "core/cron.h"
#include "core/zone.h"

enum { CALENDAR_MAX_SIZE = 4096 };
enum { CALENDAR_HEAD_SIZE = 48, CALENDAR_HOLIDAY_SIZE = 2 };

/* A blob's contents. It points into the blob. */
struct calendar {
    struct cron cron;
    struct zone zone;
    const unsigned char *holidays; /* packed days since 1970, rising */
    size_t holiday_count;
};

/*
 * The first firing later than `after_ns`, in UTC, or INT64_MAX. Nothing fires before 1970.
 * Safe on any bytes at any alignment, even while another process overwrites them.
 */
int64_t calendar_next(const void *blob, size_t size, int64_t after_ns);

/* Padding after the blob is ignored. */
bool calendar_decode(const void *blob, size_t size, struct calendar *out);

/* Returns the size, or 0 if that would be over CALENDAR_MAX_SIZE. */
size_t calendar_encode(const struct calendar *calendar, void *blob);

/* Leaves out the eras and holidays that no firing after `from_ns` depends on. */
void calendar_forget_before(struct calendar *calendar, int64_t from_ns);
