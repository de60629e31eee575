/* Reads the POSIX TZ string that ends a zone's file. */
#include "core/zone.h"

#include <stdlib.h>
#include <string.h>

/* After a failure the other reads do no harm, so the callers check once. */
struct reader {
    const char *at;
    bool failed;
};

static bool accept(struct reader *reader, char wanted)
{
    bool found = *reader->at == wanted;
    reader->at += found;
    return found;
}

static void expect(struct reader *reader, char wanted)
{
    reader->failed |= !accept(reader, wanted);
}

static int read_number(struct reader *reader, int low, int high)
{
    size_t digits = strspn(reader->at, "0123456789");
    long value = digits ? strtol(reader->at, NULL, 10) : -1;
    reader->at += digits;
    if (value >= low && value <= high)
        return (int)value;
    reader->failed = true;
    return low;
}

static void skip_abbreviation(struct reader *reader)
{
    bool quoted = accept(reader, '<');
    size_t length = strcspn(reader->at, quoted ? ">" : "+-,0123456789");
    reader->at += length;
    reader->failed |= length == 0;
    if (quoted)
        expect(reader, '>');
}

static int32_t read_clock(struct reader *reader, int max_hours)
{
    bool negative = !accept(reader, '+') && accept(reader, '-');
    int seconds = 3600 * read_number(reader, 0, max_hours);
    for (int unit_s = 60; unit_s > 0 && accept(reader, ':'); unit_s /= 60)
        seconds += unit_s * read_number(reader, 0, 59);
    return negative ? -seconds : seconds;
}

static int read_day(struct reader *reader)
{
    if (accept(reader, 'J'))
        return ZONE_DAY_NO_LEAP | read_number(reader, 1, 365);
    if (!accept(reader, 'M'))
        return ZONE_DAY_WITH_LEAP | read_number(reader, 0, 365);
    int month = read_number(reader, 1, 12);
    expect(reader, '.');
    int week = read_number(reader, 1, 5);
    expect(reader, '.');
    return ZONE_DAY_OF_MONTH | month << 6 | week << 3 | read_number(reader, 0, 6);
}

static struct zone_change read_change(struct reader *reader)
{
    expect(reader, ',');
    uint16_t day = (uint16_t)read_day(reader);
    return (struct zone_change){day, accept(reader, '/') ? read_clock(reader, 167) : 2 * 3600};
}

bool zone_parse_rule(const char *text, struct zone *out)
{
    struct reader reader = {text, false};
    skip_abbreviation(&reader);
    out->standard_offset_s = -read_clock(&reader, 24); /* POSIX counts westward */
    out->daylight_offset_s = out->standard_offset_s;
    out->to_daylight = out->to_standard = (struct zone_change){ZONE_DAY_NONE, 0};
    if (*reader.at) {
        skip_abbreviation(&reader);
        out->daylight_offset_s =
            *reader.at == ',' ? out->standard_offset_s + 3600 : -read_clock(&reader, 24);
        out->to_daylight = read_change(&reader);
        out->to_standard = read_change(&reader);
    }
    return !reader.failed && !*reader.at;
}
