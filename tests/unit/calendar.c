/* Calendars: cron's grammar, daylight saving, holidays, zones against libc, and garbage. */
#include <criterion/criterion.h>
#include <duering.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/civil.h"
#include "io/cli/values.h"
#include "shm/client/calendar.h"

TestSuite(calendar, .timeout = 60);

#define NEW_YORK "America/New_York"

static const char *const awkward_zones[] = {
    NEW_YORK,       "Europe/Dublin",     "Australia/Lord_Howe", "Pacific/Apia",
    "Asia/Gaza",    "Africa/Casablanca", "America/Sao_Paulo",   "America/Nuuk",
    "Asia/Kolkata", "Antarctica/Troll",  "America/Santiago",    "UTC",
};
enum { AWKWARD_ZONES = sizeof awkward_zones / sizeof *awkward_zones };

static int64_t time_of(const char *text)
{
    int64_t ns;
    cr_assert_null(parse_time(text, &ns), "%s", text);
    return ns;
}

static due_calendar *open_calendar(const char *cron, const char *zone, const char *holidays)
{
    due_calendar *calendar;
    int code = due_calendar_open(cron, zone, holidays, &calendar);
    cr_assert_eq(code, 0, "%s in %s: %s", cron, zone, due_explain(code));
    return calendar;
}

/* `times` starts with the time to search from. */
static void check_firings(const char *cron, const char *zone, const char *holidays,
                          const char *const *times)
{
    due_calendar *calendar = open_calendar(cron, zone, holidays);
    for (; times[1]; times++) {
        int64_t next_ns = due_calendar_next(calendar, time_of(times[0]));
        cr_assert_eq(next_ns, time_of(times[1]), "%s after %s: %s, not %s", cron, times[0],
                     format_time(next_ns, VALUE_TEXT), times[1]);
    }
    due_calendar_close(calendar);
}
#define FIRES(cron, zone, ...) check_firings(cron, zone, NULL, (const char *[]){__VA_ARGS__, NULL})

static void check_refused(const char *cron, const char *zone, const char *holidays,
                          const char *cause)
{
    due_calendar *calendar;
    cr_assert_eq(due_calendar_open(cron, zone, holidays, &calendar), DUE_EINVAL, "%s", cause);
    cr_assert_null(calendar);
    cr_assert(strstr(due_explain(DUE_EINVAL), cause), "'%s' lacks '%s'", due_explain(DUE_EINVAL),
              cause);
}

Test(calendar, a_time_in_a_gap_fires_once_when_the_gap_ends)
{
    FIRES("30 2 * * *", NEW_YORK, "2026-03-07T07:30Z", "2026-03-08T07:00Z", "2026-03-09T06:30Z");
    FIRES("30 2 * * *", NEW_YORK, "2026-03-08T06:59:59.999Z", "2026-03-08T07:00Z");
    FIRES("0,30 2,3 * * *", NEW_YORK, "2026-03-08T00:00Z", "2026-03-08T07:00Z",
          "2026-03-08T07:30Z");
    FIRES("30 2 8 3 *", NEW_YORK, "2025-06-01T00:00Z", "2026-03-08T07:00Z");
    FIRES("30 2 * * *", NEW_YORK, "1995-04-01T07:30Z", "1995-04-02T07:00Z", "1995-04-03T06:30Z");
    /* Samoa had no 30 December 2011. */
    FIRES("0 9 * * *", "Pacific/Apia", "2011-12-29T19:00Z", "2011-12-30T10:00Z",
          "2011-12-30T19:00Z");
}

Test(calendar, a_time_in_an_overlap_fires_in_the_first_pass)
{
    FIRES("30 1 * * *", NEW_YORK, "2026-10-31T05:30Z", "2026-11-01T05:30Z", "2026-11-02T06:30Z");
    FIRES("30 1 * * *", NEW_YORK, "2026-11-01T06:10Z", "2026-11-02T06:30Z");
    FIRES("0 2 * * *", NEW_YORK, "2026-11-01T05:00Z", "2026-11-01T07:00Z");
}

Test(calendar, an_interval_follows_the_local_clock_through_both)
{
    FIRES("30 * * * *", NEW_YORK, "2026-11-01T04:30Z", "2026-11-01T05:30Z", "2026-11-01T06:30Z",
          "2026-11-01T07:30Z");
    FIRES("30 0-23 * * *", NEW_YORK, "2026-11-01T05:30Z", "2026-11-01T06:30Z");
    FIRES("*/30 1 1 11 *", NEW_YORK, "2026-11-01T05:30Z", "2026-11-01T06:00Z", "2026-11-01T06:30Z");
    FIRES("30 * * * *", NEW_YORK, "2026-03-08T06:30Z", "2026-03-08T07:30Z");
}

Test(calendar, fields_read_as_in_crontab)
{
    FIRES("30 9 * * MON-fri", "UTC", "2027-01-01T09:30Z", "2027-01-04T09:30Z");
    FIRES("0 0 * * 7", "UTC", "2027-01-01T00:00Z", "2027-01-03T00:00Z", "2027-01-10T00:00Z");
    FIRES("0 0 * * saturday-sun", "UTC", "2027-01-02T00:00Z", "2027-01-03T00:00Z",
          "2027-01-09T00:00Z");
    FIRES("5-20/10,50/5 0 1 Mar *", "UTC", "2027-03-01T00:05Z", "2027-03-01T00:15Z",
          "2027-03-01T00:50Z", "2027-03-01T00:55Z", "2028-03-01T00:05Z");
    FIRES(" */20\t59 23 31 12 * ", "UTC", "2027-12-31T23:59:20Z", "2027-12-31T23:59:40Z",
          "2028-12-31T23:59Z");
    FIRES("@weekly", "UTC", "2027-01-01T00:00Z", "2027-01-03T00:00Z");
    FIRES("@monthly", "Asia/Tokyo", "2027-01-01T00:00Z", "2027-01-31T15:00Z");
    FIRES("0 0 29 2 *", "UTC", "2096-02-29T00:00Z", "2104-02-29T00:00Z");
}

Test(calendar, either_day_field_is_enough_unless_one_starts_with_a_star)
{
    FIRES("0 0 13 * fri", "UTC", "2027-01-08T00:00Z", "2027-01-13T00:00Z", "2027-01-15T00:00Z");
    FIRES("0 0 */2 * fri", "UTC", "2027-01-01T00:00Z", "2027-01-15T00:00Z");
}

Test(calendar, holidays_are_local_dates)
{
    check_firings("0 8 * * *", "Asia/Tokyo", "2027-01-12, 2027-01-11\n2027-01-12",
                  (const char *[]){"2027-01-09T23:00Z", "2027-01-12T23:00Z", NULL});
}

Test(calendar, mistakes_name_their_cause)
{
    static const char *const crons[][2] = {
        {"", "not 0"},
        {"* * * * * * *", "not 7"},
        {"60 * * * *", "minute field \"60\""},
        {"0 0 0 * *", "from 1 to 31"},
        {"0 0 * * mo", "or a name"},
        {"0 22-2 * * *", "backwards"},
        {"*/0 * * * *", "a step"},
        {"*/90 * * * *", "a step"},
        {"1, * * * *", "minute"},
        {"0 0 * * 5#3", "day of week"},
        {"4294967296 * * * *", "minute"},
        {"@reboot", "none of"},
        {"0 0 30 2 *", "never"},
        {"* 2 8-14 3 */7", "never"}, /* always in the gap */
    };
    for (size_t i = 0; i < sizeof crons / sizeof *crons; i++)
        check_refused(crons[i][0], NEW_YORK, NULL, crons[i][1]);
    check_refused("@daily", NULL, NULL, "a zone");
    check_refused("@daily", "Mars/Olympus", NULL, "unknown zone");
    check_refused("@daily", "America", NULL, "unknown zone");
    check_refused("@daily", "../zoneinfo/UTC", NULL, "not a zone name");
    check_refused("@daily", "/usr/share/zoneinfo/UTC", NULL, "not a zone name");
    check_refused("@daily", "UTC", "2027-02-29", "2027-02-29");
    check_refused("@daily", "UTC", "2149-12-25", "outside");
}

Test(calendar, too_many_holidays_are_refused)
{
    static char dates[2025 * 11 + 1];
    for (size_t day = 0; day < 2025; day++)
        strftime(dates + day * 11, 12, "%F,", gmtime(&(time_t){(time_t)day * CIVIL_DAY_S}));
    check_refused("@daily", "UTC", dates, "holds 2024");
    due_calendar_close(open_calendar("@daily", "UTC", dates + 11));
}

Test(calendar, damaged_and_leap_second_zone_files_are_refused)
{
    static unsigned char file[1 << 16], eras[ZONE_ERAS_MAX * ZONE_ERA_SIZE];
    FILE *stream = fopen("/usr/share/zoneinfo/" NEW_YORK, "rb");
    cr_assert_not_null(stream);
    size_t size = fread(file, 1, sizeof file, stream);
    fclose(stream);
    struct zone zone;
    cr_assert_null(zone_parse(file, size, &zone, eras));
    for (size_t cut = 0; cut < size; cut++)
        cr_assert_not_null(zone_parse(file, cut, &zone, eras), "cut at %zu", cut);
    unsigned char *second_header = memmem(file + 4, size - 4, "TZif", 4);
    second_header[31] = 1;
    cr_assert(strstr(zone_parse(file, size, &zone, eras), "leap seconds"));
}

static void check_zone_against_libc(const struct zone *zone, const char *name)
{
    setenv("TZ", name, 1);
    tzset();
    const int64_t week_s = INT64_C(7) * CIVIL_DAY_S;
    for (int64_t at_s = 52 * week_s; at_s < 7000 * week_s;) {
        struct zone_span span = zone_span_at(zone, at_s);
        int64_t next_s = span.end_s < at_s + week_s ? span.end_s : at_s + week_s;
        if (localtime(&(time_t){at_s})->tm_gmtoff != span.offset_s ||
            localtime(&(time_t){next_s - 1})->tm_gmtoff != span.offset_s)
            cr_assert_fail("%s differs at %lld", name, (long long)at_s);
        at_s = next_s;
    }
}

Test(calendar, offsets_agree_with_libc)
{
    for (size_t i = 0; i < AWKWARD_ZONES; i++) {
        due_calendar *calendar = open_calendar("@daily", awkward_zones[i], NULL);
        struct calendar contents;
        cr_assert(calendar_decode(calendar->bytes, calendar->size, &contents));
        check_zone_against_libc(&contents.zone, awkward_zones[i]);
        due_calendar_close(calendar);
    }
    static const char *const rules[] = {"AAA3BBB,J60/1:30,J300", "<+0330>-3:30BBB-5,59/-2,280/30"};
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        struct zone zone = {0};
        cr_assert(zone_parse_rule(rules[i], &zone));
        check_zone_against_libc(&zone, rules[i]);
    }
}

Test(calendar, a_compact_copy_fires_as_the_original)
{
    unsigned char blob[CALENDAR_MAX_SIZE];
    for (size_t i = 0; i < AWKWARD_ZONES; i++) {
        due_calendar *calendar =
            open_calendar("30 0-3,23 * * *", awkward_zones[i], "2001-09-11,2011-12-31");
        for (int64_t from_ns = time_of("1990-01-01T00:00Z"); from_ns < time_of("2040-01-01T00:00Z");
             from_ns += INT64_C(100003) * SECOND) {
            size_t size = calendar_copy_from(calendar, from_ns, blob);
            for (int64_t step = 0, at_ns = from_ns; step < 6; step++) {
                int64_t expected_ns = due_calendar_next(calendar, at_ns);
                if (calendar_next(blob, size, at_ns) != expected_ns)
                    cr_assert_fail("%s at %s", awkward_zones[i], format_time(at_ns, VALUE_TEXT));
                at_ns = expected_ns;
            }
        }
        due_calendar_close(calendar);
    }
}

/* Journals hold these bytes. */
Test(calendar, the_blob_keeps_its_layout)
{
    static const unsigned char expected[] = {
        1,    0,                                  /* version, flags */
        1,    0,    0,    0,    0,    0,    0, 0, /* second 0 */
        0,    0,    0,    0x40, 0,    0,    0, 0, /* minute 30 */
        0,    2,    0,                            /* hour 9 */
        0xfe, 0xff, 0xff, 0xff, 0xfe, 0x1f,       /* every day and month */
        0x3e,                                     /* Monday to Friday */
        0xb0, 0xb9, 0xff, 0xc0, 0xc7, 0xff,       /* -5 h, -4 h */
        0xd0, 0x40, 0x20, 0x1c, 0,                /* M3.2.0/2 */
        0xc8, 0x42, 0x20, 0x1c, 0,                /* M11.1.0/2 */
        0,    0,    1,    0,    0xb8, 0x52,       /* no eras, one holiday */
    };
    due_calendar *calendar = open_calendar("30 9 * * 1-5", NEW_YORK, "2020-12-25,2027-12-24");
    unsigned char blob[CALENDAR_MAX_SIZE];
    cr_assert_eq(calendar_copy_from(calendar, time_of("2027-01-01T00:00Z"), blob), sizeof expected);
    cr_assert_arr_eq(blob, expected, sizeof expected);
    due_calendar_close(calendar);
}

Test(calendar, time_has_two_ends)
{
    due_calendar *calendar = open_calendar("* * * * * *", NEW_YORK, NULL);
    cr_assert_eq(due_calendar_next(calendar, INT64_MIN), 0);
    cr_assert_eq(due_calendar_next(calendar, INT64_MAX - 1), DUE_NEVER);
    cr_assert_eq(due_calendar_next(calendar, INT64_MAX), DUE_NEVER);
    due_calendar_close(calendar);
}

Test(calendar, a_damaged_blob_still_gives_a_later_time)
{
    due_calendar *calendar = open_calendar("30 2 * * 1", NEW_YORK, "2027-12-24");
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        struct due_calendar damaged = *calendar;
        for (int i = 0; i < 6; i++)
            damaged.bytes[rand_r(&seed) % (i < 4 ? CALENDAR_HEAD_SIZE : damaged.size)] =
                (unsigned char)rand_r(&seed);
        int64_t after_ns = (int64_t)rand_r(&seed) * SECOND;
        if (due_calendar_next(&damaged, after_ns) <= after_ns)
            cr_assert_fail("round %d", round);
    }
    due_calendar_close(calendar);
}
