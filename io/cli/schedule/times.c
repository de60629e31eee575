/* Respells a spreadsheet's time as RFC 3339, and places it in its zone. It never guesses. */
#include "io/cli/schedule/times.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "core/civil.h"
#include "io/cli/values.h"

enum { TIME_TEXT_MAX = 80, TM_FIRST_YEAR = 1900 };

static const char expected[] =
    "expected a date with a four-digit year and a time of day, such as 2027-03-15 09:30:00";

/* Returns what follows the first format that fits, or NULL. */
static const char *read_date_as(const char *text, const char *const *formats, struct tm *date)
{
    for (; *formats; formats++) {
        const char *rest = strptime(text, *formats, date);
        if (rest && date->tm_year + TM_FIRST_YEAR >= 1000)
            return rest;
    }
    return NULL;
}

static const char *read_date(const char **text, enum date_order order, struct tm *date)
{
    static const char *const plain[] = {"%Y-%m-%d", "%Y/%m/%d",  "%Y.%m.%d", "%d %b %Y",
                                        "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", NULL};
    static const char *const day_first[] = {"%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", NULL};
    static const char *const month_first[] = {"%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y", NULL};
    const char *rest = read_date_as(*text, plain, date);
    if (!rest) {
        struct tm dmy = {0}, mdy = {0};
        const char *after_dmy = read_date_as(*text, day_first, &dmy);
        const char *after_mdy = read_date_as(*text, month_first, &mdy);
        if (order == DATES_UNKNOWN && after_dmy && after_mdy && dmy.tm_mon != mdy.tm_mon)
            return "the date is ambiguous, since either number could be the month: write it as "
                   "YYYY-MM-DD, or pass --dates dmy or --dates mdy";
        bool is_day_first = order == DATES_UNKNOWN ? after_dmy != NULL : order == DATES_DAY_FIRST;
        rest = is_day_first ? after_dmy : after_mdy;
        *date = is_day_first ? dmy : mdy;
        if (!rest && (after_dmy || after_mdy))
            return "the date is not in the order that --dates gives";
    }
    *text = rest;
    return rest ? NULL : expected;
}

/* Takes an AM or PM out of `rest`, and applies it to the hour. */
static bool apply_half_day(char *rest, int *hour)
{
    char *mark = rest + strspn(rest, "0123456789:.");
    size_t spaces = strspn(mark, " ");
    bool afternoon = strncasecmp(mark + spaces, "PM", 2) == 0;
    if (!afternoon && strncasecmp(mark + spaces, "AM", 2) != 0)
        return true;
    memmove(mark, mark + spaces + 2, strlen(mark + spaces + 2) + 1);
    bool valid = *hour >= 1 && *hour <= 12;
    *hour = *hour % 12 + (afternoon ? 12 : 0);
    return valid;
}

static const char *respell(const char *text, enum date_order order, char *out, size_t size)
{
    struct tm when = {0};
    const char *cause = strlen(text) < TIME_TEXT_MAX ? read_date(&text, order, &when) : expected;
    if (cause)
        return cause;
    size_t gap = strspn(text, " ,Tt");
    text = gap && isdigit((unsigned char)text[gap]) ? strptime(text + gap, "%H:", &when) : NULL;
    if (!text)
        return expected;
    char rest[TIME_TEXT_MAX];
    snprintf(rest, sizeof rest, "%s", text);
    char *decimal_comma = strchr(rest, ',');
    if (decimal_comma)
        *decimal_comma = '.';
    if (!apply_half_day(rest, &when.tm_hour))
        return "with AM or PM, the hour is from 1 to 12";
    size_t length = strftime(out, size, "%FT%H:", &when);
    snprintf(out + length, size - length, "%s", rest);
    return NULL;
}

static const char *place_in_zone(const struct zone *zone, int64_t *ns)
{
    if (!zone)
        return "the time has neither an offset nor a zone: add Z or an offset such as -05:00, fill "
               "in the zone column, or pass --zone";
    int64_t local_s = *ns / SECOND, utc_s[2];
    int count = zone_to_utc(zone, local_s, utc_s);
    if (count == 0)
        return "that time does not exist in the zone, whose clocks go forward over it";
    if (count > 1)
        return "the time is ambiguous, since the zone's clocks go back over it: add an offset";
    if (__builtin_add_overflow(*ns, (utc_s[0] - local_s) * SECOND, ns) || *ns < 0)
        return "outside the years 1970 to 2261";
    return NULL;
}

const char *parse_sheet_time(const char *text, enum date_order order, const struct zone *zone,
                             int64_t *utc_ns)
{
    bool has_offset;
    const char *cause = parse_civil_time(text, utc_ns, &has_offset);
    if (cause) {
        char respelt[2 * TIME_TEXT_MAX];
        cause = respell(text, order, respelt, sizeof respelt);
        if (!cause)
            cause = parse_civil_time(respelt, utc_ns, &has_offset);
    }
    return cause || has_offset ? cause : place_in_zone(zone, utc_ns);
}
