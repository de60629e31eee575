/* Reads and writes durations, times, counts and sizes, in integers so that nothing is rounded. */
#include "io/cli/values.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define BILLION INT64_C(1000000000)

struct unit {
    const char *name;
    uint64_t scale;
};

struct decimal {
    uint64_t whole;
    uint64_t billionths;
    bool overflowed;
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool skip_one_of(const char **text, const char *characters)
{
    bool found = **text && strchr(characters, **text);
    *text += found;
    return found;
}

/* Reads ".123" if it is there. Fails on a bare point, or on more than nine digits that matter. */
static bool read_fraction(const char **text, uint64_t *billionths)
{
    *billionths = 0;
    if (!skip_one_of(text, "."))
        return true;
    const char *first = *text;
    for (uint64_t weight = BILLION / 10; is_digit(**text); ++*text, weight /= 10) {
        if (weight == 0 && **text != '0')
            return false;
        *billionths += weight * (uint64_t)(**text - '0');
    }
    return *text != first;
}

static bool read_decimal(const char **text, struct decimal *out)
{
    if (!is_digit(**text))
        return false;
    char *end;
    errno = 0;
    out->whole = strtoull(*text, &end, 10);
    out->overflowed = errno == ERANGE;
    *text = end;
    return read_fraction(text, &out->billionths);
}

static const struct unit *read_unit(const char **text, const struct unit *units)
{
    *text += strspn(*text, " ");
    size_t length = strcspn(*text, "0123456789 ");
    for (; units->name; units++) {
        if (strlen(units->name) == length && strncmp(*text, units->name, length) == 0) {
            *text += length;
            return units;
        }
    }
    return NULL;
}

/* Adds one number with its unit to `sum`. Returns `expected` if the text is something else. */
static const char *add_quantity(const char **text, const struct unit *units, const char *expected,
                                uint64_t *sum)
{
    struct decimal number;
    if (**text == '-')
        return "must not be negative";
    const struct unit *unit = read_decimal(text, &number) ? read_unit(text, units) : NULL;
    if (!unit)
        return expected;
    unsigned __int128 fraction = (unsigned __int128)number.billionths * unit->scale;
    if (fraction % BILLION)
        return expected;
    unsigned __int128 total = (unsigned __int128)number.whole * unit->scale + fraction / BILLION;
    return number.overflowed || __builtin_add_overflow(total, *sum, sum) ? "too large" : NULL;
}

static const char *parse_quantity(const char *text, const struct unit *units, const char *expected,
                                  uint64_t *out)
{
    uint64_t sum = 0;
    const char *cause = add_quantity(&text, units, expected, &sum);
    if (cause || *text)
        return cause ? cause : expected;
    *out = sum;
    return NULL;
}

const char *parse_duration(const char *text, int64_t *ns)
{
    static const struct unit units[] = {
        {"ns", 1},
        {"us", 1000},
        {"µs", 1000},
        {"ms", 1000000},
        {"s", BILLION},
        {"m", 60 * BILLION},
        {"min", 60 * BILLION},
        {"h", 3600 * BILLION},
        {"d", 86400 * BILLION},
        {0},
    };
    static const char expected[] =
        "expected a duration with a unit (ns, us, ms, s, m, h or d), such as 250us or 1.5s";
    uint64_t sum = 0;
    if (strcmp(text, "0") != 0) {
        do {
            const char *cause = add_quantity(&text, units, expected, &sum);
            if (cause)
                return cause;
            text += strspn(text, " ");
        } while (*text);
    }
    if (sum >= INT64_MAX)
        return "too large";
    *ns = (int64_t)sum;
    return NULL;
}

const char *parse_count(const char *text, uint64_t *count)
{
    static const struct unit units[] = {{"", 1}, {"k", 1000}, {"K", 1000}, {"M", 1000000}, {0}};
    static const char expected[] = "expected a whole number without separators";
    if (strncasecmp(text, "0x", 2) != 0) {
        /* 100.000 is a hundred to some and a hundred thousand to others. */
        if (strchr(text, '.') && !strpbrk(text, "kKM"))
            return expected;
        return parse_quantity(text, units, expected, count);
    }
    size_t digits = strspn(text + 2, "0123456789abcdefABCDEF");
    if (digits == 0 || text[2 + digits])
        return expected;
    errno = 0;
    *count = strtoull(text, NULL, 16);
    return errno == ERANGE ? "too large" : NULL;
}

const char *parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},
        {"B", 1},
        {"K", 1ULL << 10},
        {"KiB", 1ULL << 10},
        {"kB", 1000},
        {"KB", 1000},
        {"k", 1ULL << 10},
        {"M", 1ULL << 20},
        {"MiB", 1ULL << 20},
        {"MB", 1000000},
        {"G", 1ULL << 30},
        {"GiB", 1ULL << 30},
        {"GB", BILLION},
        {"T", 1ULL << 40},
        {"TiB", 1ULL << 40},
        {"TB", 1000 * BILLION},
        {0},
    };
    return parse_quantity(text, units, "expected a whole number of bytes, such as 4096 or 512MiB",
                          bytes);
}

static bool read_digits(const char **text, int count, int *out)
{
    for (*out = 0; count > 0; count--, ++*text) {
        if (!is_digit(**text))
            return false;
        *out = *out * 10 + (**text - '0');
    }
    return true;
}

/* Leaves the year and the month as they are written. */
static bool read_date_and_time(const char **text, struct tm *tm, uint64_t *ns)
{
    if (!(read_digits(text, 4, &tm->tm_year) && skip_one_of(text, "-") &&
          read_digits(text, 2, &tm->tm_mon) && skip_one_of(text, "-") &&
          read_digits(text, 2, &tm->tm_mday) && skip_one_of(text, "Tt ") &&
          read_digits(text, 2, &tm->tm_hour) && skip_one_of(text, ":") &&
          read_digits(text, 2, &tm->tm_min)))
        return false;
    return !skip_one_of(text, ":") ||
           (read_digits(text, 2, &tm->tm_sec) && read_fraction(text, ns));
}

static bool read_offset(const char *text, int *seconds)
{
    skip_one_of(&text, " ");
    if (strcasecmp(text, "Z") == 0 || strcasecmp(text, "UTC") == 0)
        return true;
    int sign = *text == '-' ? -1 : 1;
    int hours;
    int minutes = 0;
    if (!skip_one_of(&text, "+-") || !read_digits(&text, 2, &hours))
        return false;
    if ((skip_one_of(&text, ":") || *text) && !read_digits(&text, 2, &minutes))
        return false;
    *seconds = sign * (hours * 3600 + minutes * 60);
    return !*text && hours < 24 && minutes < 60;
}

const char *parse_civil_time(const char *text, int64_t *ns, bool *has_offset)
{
    struct tm written = {0};
    uint64_t fraction_ns = 0;
    int offset_s = 0;
    if (!read_date_and_time(&text, &written, &fraction_ns) ||
        (*text && !read_offset(text, &offset_s)))
        return "expected an RFC 3339 time, such as 2027-03-15T13:30:00Z";
    *has_offset = *text != '\0';

    written.tm_year -= 1900;
    written.tm_mon -= 1;
    struct tm normal = written;
    int64_t seconds = timegm(&normal) - offset_s;
    if (normal.tm_mon != written.tm_mon || normal.tm_mday != written.tm_mday ||
        normal.tm_hour != written.tm_hour || normal.tm_min != written.tm_min)
        return "there is no such date or time of day";
    if (seconds < 0 || seconds >= INT64_MAX / BILLION)
        return "outside the years 1970 to 2261";
    *ns = seconds * BILLION + (int64_t)fraction_ns;
    return NULL;
}

const char *parse_time(const char *text, int64_t *utc_ns)
{
    bool has_offset;
    const char *cause = parse_civil_time(text, utc_ns, &has_offset);
    return cause || has_offset ? cause
                               : "the time has no offset: add Z for UTC, or one like -05:00";
}

static void format_two_units(const char *sign, uint64_t seconds, char out[VALUE_TEXT_SIZE])
{
    static const struct unit units[] = {{"d", 86400}, {"h", 3600}, {"m", 60}, {"s", 1}};
    const struct unit *unit = seconds >= 86400 ? units : seconds >= 3600 ? units + 1 : units + 2;
    uint64_t rest = seconds % unit->scale / unit[1].scale;
    snprintf(out, VALUE_TEXT_SIZE, rest ? "%s%" PRIu64 "%s%" PRIu64 "%s" : "%s%" PRIu64 "%s", sign,
             seconds / unit->scale, unit->name, rest, unit[1].name);
}

const char *format_duration(int64_t ns, char out[VALUE_TEXT_SIZE])
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    const char *sign = ns < 0 ? "-" : "";
    uint64_t magnitude = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
    if (magnitude >= 60 * BILLION) {
        format_two_units(sign, (magnitude + BILLION / 2) / BILLION, out);
        return out;
    }
    double scaled = (double)magnitude;
    int unit = 0;
    for (; scaled >= 999.5 && unit < 3; unit++)
        scaled /= 1000;
    snprintf(out, VALUE_TEXT_SIZE, "%s%.3g%s", sign, scaled, units[unit]);
    return out;
}

const char *format_time(int64_t utc_ns, char out[VALUE_TEXT_SIZE])
{
    time_t seconds = utc_ns / BILLION - (utc_ns % BILLION < 0);
    int fraction = (int)((utc_ns % BILLION + BILLION) % BILLION);
    int digits = 9;
    for (; digits > 0 && fraction % 1000 == 0; digits -= 3)
        fraction /= 1000;
    struct tm tm;
    size_t length = strftime(out, VALUE_TEXT_SIZE, "%FT%T", gmtime_r(&seconds, &tm));
    snprintf(out + length, VALUE_TEXT_SIZE - length, digits ? ".%0*dZ" : "Z", digits, fraction);
    return out;
}

const char *format_size(uint64_t bytes, char out[VALUE_TEXT_SIZE])
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double scaled = (double)bytes;
    int unit = 0;
    for (; scaled >= 1024; unit++)
        scaled /= 1024;
    snprintf(out, VALUE_TEXT_SIZE, "%.*f %s", unit > 0, scaled, units[unit]);
    return out;
}
