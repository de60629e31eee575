/* Compiles a calendar from its three texts and the system's zone database. */
#include "shm/client/calendar.h"

#include "core/civil.h"
#include "core/packed.h"
#include "shm/segment/error.h"

#include <duering.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ZONE_FILE_MAX = 65536, ZONE_NAME_MAX = 128, DATE_LENGTH = 10, HOLIDAY_DAYS = 1 << 16 };

/* Too large for a small thread's stack. */
struct workspace {
    unsigned char zone_file[ZONE_FILE_MAX];
    unsigned char eras[ZONE_ERAS_MAX * ZONE_ERA_SIZE];
    uint64_t is_holiday[HOLIDAY_DAYS / 64];
    unsigned char holidays[HOLIDAY_DAYS * CALENDAR_HOLIDAY_SIZE];
};

/* With no dot and no leading slash, a name stays inside the database. */
static bool is_zone_name(const char *name)
{
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/_+-");
    return length > 0 && length <= ZONE_NAME_MAX && !name[length] && name[0] != '/';
}

/* Returns the size, or -1 with errno. */
static ssize_t read_small_file(const char *path, unsigned char *bytes, size_t capacity)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return -1;
    ssize_t size = read(file, bytes, capacity);
    int error = errno;
    close(file);
    errno = error;
    return size;
}

static int load_zone(const char *name, struct workspace *work, struct zone *out)
{
    if (!is_zone_name(name))
        return failf(DUE_EINVAL, "\"%.64s\" is not a zone name such as America/New_York", name);
    const char *directory = secure_getenv("TZDIR");
    if (!directory || !*directory)
        directory = "/usr/share/zoneinfo";
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", directory, name) >= (int)sizeof path)
        return fail(DUE_EINVAL, "$TZDIR is too long");
    ssize_t size = read_small_file(path, work->zone_file, sizeof work->zone_file);
    if (size < 0 && (errno == ENOENT || errno == ENOTDIR || errno == EISDIR))
        return failf(DUE_EINVAL, "unknown zone \"%s\": %s has no such file", name, directory);
    if (size < 0)
        return fail_errno("cannot read %s", path);
    const char *cause = zone_parse(work->zone_file, (size_t)size, out, work->eras);
    return cause ? failf(DUE_EINVAL, "zone \"%s\" %s", name, cause) : 0;
}

static int digits_at(const char *text, int count)
{
    int value = 0;
    for (int i = 0; i < count; i++) {
        if (text[i] < '0' || text[i] > '9')
            return -1;
        value = value * 10 + (text[i] - '0');
    }
    return value;
}

/* Returns the day, or an error. */
static int parse_holiday(const char *text, size_t length)
{
    struct civil_date date = {0};
    if (length == DATE_LENGTH && text[4] == '-' && text[7] == '-')
        date =
            (struct civil_date){digits_at(text, 4), digits_at(text + 5, 2), digits_at(text + 8, 2)};
    if (!civil_is_valid(date))
        return failf(DUE_EINVAL, "holiday \"%.*s\" is not a date such as 2027-12-24",
                     length < 40 ? (int)length : 40, text);
    if (date.year < 1970 || date.year > 2148)
        return failf(DUE_EINVAL, "holiday %.10s is outside the years 1970 to 2148", text);
    return civil_to_day(date);
}

/* The bitmap sorts the dates and drops repeats. */
static int parse_holidays(const char *text, struct workspace *work, struct calendar *out)
{
    static const char separators[] = ",; \t\r\n";
    memset(work->is_holiday, 0, sizeof work->is_holiday);
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        int day = parse_holiday(text, length);
        if (day < 0)
            return day;
        work->is_holiday[day / 64] |= UINT64_C(1) << day % 64;
        text += length;
    }
    out->holidays = work->holidays;
    out->holiday_count = 0;
    for (size_t word = 0; word < HOLIDAY_DAYS / 64; word++)
        for (uint64_t bits = work->is_holiday[word]; bits; bits &= bits - 1)
            packed_put(work->holidays + out->holiday_count++ * CALENDAR_HOLIDAY_SIZE,
                       CALENDAR_HOLIDAY_SIZE, word * 64 + (size_t)__builtin_ctzll(bits));
    return 0;
}

static int parse_cron(const char *text, struct cron *out)
{
    char cause[CRON_CAUSE_SIZE];
    return cron_parse(text, out, cause) ? 0 : failf(DUE_EINVAL, "%s", cause);
}

static int finish(const struct calendar *contents, struct due_calendar *out)
{
    out->size = (uint32_t)calendar_encode(contents, out->bytes);
    if (out->size == 0) {
        size_t room =
            CALENDAR_MAX_SIZE - CALENDAR_HEAD_SIZE - contents->zone.era_count * ZONE_ERA_SIZE;
        return failf(DUE_EINVAL, "%zu holidays are too many: a calendar in this zone holds %zu",
                     contents->holiday_count, room / CALENDAR_HOLIDAY_SIZE);
    }
    /* Beyond the last possible holiday, every kind of year is still to come. */
    int64_t after_holidays_ns = (int64_t)HOLIDAY_DAYS * CIVIL_DAY_S * SECOND;
    if (due_calendar_next(out, after_holidays_ns) == DUE_NEVER)
        return fail(DUE_EINVAL, "the schedule never fires: that date and time never comes");
    return 0;
}

static int compile(const char *cron, const char *zone, const char *holidays, struct workspace *work,
                   struct due_calendar *out)
{
    struct calendar contents = {0};
    int code = parse_cron(cron, &contents.cron);
    if (code == 0)
        code = load_zone(zone, work, &contents.zone);
    if (code == 0)
        code = parse_holidays(holidays, work, &contents);
    return code < 0 ? code : finish(&contents, out);
}

int due_calendar_open(const char *cron, const char *zone, const char *holidays, due_calendar **out)
{
    if (out)
        *out = NULL;
    if (!cron || !zone || !out)
        return fail(DUE_EINVAL, "a calendar needs a cron expression, a zone and a place to go");
    struct workspace *work = malloc(sizeof *work);
    struct due_calendar *calendar = calloc(1, sizeof *calendar);
    int code = work && calendar ? compile(cron, zone, holidays ? holidays : "", work, calendar)
                                : fail_errno("cannot allocate a calendar");
    free(work);
    if (code < 0)
        free(calendar);
    else
        *out = calendar;
    return code;
}

void due_calendar_close(due_calendar *calendar)
{
    free(calendar);
}

int64_t due_calendar_next(const due_calendar *calendar, int64_t after)
{
    return calendar ? calendar_next(calendar->bytes, calendar->size, after) : DUE_NEVER;
}

size_t calendar_copy_from(const struct due_calendar *calendar, int64_t from_ns, void *blob)
{
    struct calendar contents;
    if (!calendar_decode(calendar->bytes, calendar->size, &contents))
        return 0;
    calendar_forget_before(&contents, from_ns);
    return calendar_encode(&contents, blob);
}

int calendar_with_cron(const struct due_calendar *base, const char *cron, struct due_calendar *out)
{
    struct calendar contents;
    if (!calendar_decode(base->bytes, base->size, &contents))
        return fail(DUE_EINVAL, "not a calendar");
    int code = parse_cron(cron, &contents.cron);
    return code < 0 ? code : finish(&contents, out);
}
