/* A cron expression, then holidays on further lines. What is accepted fires when libc agrees. */
#include <duering.h>
#include <string.h>
#include <time.h>

#include "shm/client/calendar.h"
#include "tests/fuzz/fuzz.h"

static bool matches(const struct cron *cron, int64_t at_ns)
{
    const struct tm *tm = gmtime(&(time_t){at_ns / 1000000000});
    bool day = cron->days >> tm->tm_mday & 1, weekday = cron->weekdays >> tm->tm_wday & 1;
    return (cron->seconds >> tm->tm_sec & cron->minutes >> tm->tm_min & cron->hours >> tm->tm_hour &
            cron->months >> (tm->tm_mon + 1) & 1) &&
           (cron->either_day ? day || weekday : day && weekday);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *holidays = strndup((const char *)data, size);
    char *cron = strsep(&holidays, "\n");
    due_calendar *calendar;
    if (due_calendar_open(cron, "UTC", holidays, &calendar) == 0) {
        struct calendar contents;
        REQUIRE(calendar_decode(calendar->bytes, calendar->size, &contents));
        for (int64_t step = 0, at_ns = INT64_C(1800000000000000000); step < 3; step++) {
            int64_t next_ns = due_calendar_next(calendar, at_ns);
            REQUIRE(next_ns > at_ns && matches(&contents.cron, next_ns));
            at_ns = next_ns;
        }
    }
    due_calendar_close(calendar);
    free(cron);
    return 0;
}
