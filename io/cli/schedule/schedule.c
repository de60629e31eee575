/* Turns each row's cells into a timer, and checks all that can be checked without an instance. */
#include "io/cli/schedule/schedule.h"

#include <float.h>
#include <search.h>
#include <string.h>

#include "io/cli/allocate.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"
#include "io/cli/schedule/keys.h"
#include "io/cli/schedule/progress.h"
#include "shm/client/spec.h"
#include "shm/segment/layout.h"

enum { PLACES_MAX = 10000, SHORTEST_PERIOD_NS = 1000 };

struct kept {
    struct kept *previous;
    unsigned char bytes[];
};

static int by_name(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void *find_named(void *const *tree, const char *name)
{
    void **found = tfind(&name, tree, by_name);
    return found ? *found : NULL;
}

/* Copies what has to last as long as the schedule. */
static void *keep(struct schedule *schedule, const void *item, size_t size)
{
    struct kept *kept = must_allocate(NULL, sizeof *kept + size);
    kept->previous = schedule->kept;
    schedule->kept = kept;
    return memcpy(kept->bytes, item, size);
}

static void *add_named(struct schedule *schedule, void **tree, const void *item, size_t size)
{
    void *copy = keep(schedule, item, size);
    if (!tsearch(copy, tree, by_name))
        exit(report_failure("out of memory"));
    return copy;
}

static const char *keep_text(struct schedule *schedule, const char *text)
{
    return *text ? keep(schedule, text, strlen(text) + 1) : "";
}

/* The caller frees the result. */
static char *join(const char *first, const char *second)
{
    char *joined = must_allocate(NULL, strlen(first) + strlen(second) + 2);
    stpcpy(stpcpy(stpcpy(joined, first), *second ? " " : ""), second);
    return joined;
}

static bool check(struct table *table, enum column column, const char *cause)
{
    return !cause || table_refuse(table, column, "%s", cause);
}

static bool read_channel(struct schedule *schedule, struct table *table, struct schedule_row *row)
{
    const char *name = table->cells[COLUMN_CHANNEL];
    row->channel = find_named(&schedule->channels, name);
    if (row->channel)
        return true;
    int code = check_name("channel", name);
    if (code < 0)
        return check(table, COLUMN_CHANNEL, due_explain(code));
    struct schedule_channel channel = {keep_text(schedule, name)};
    row->channel = add_named(schedule, &schedule->channels, &channel, sizeof channel);
    return true;
}

/* Opens the zone alone first, to tell which cell is at fault. */
static bool open_place(const struct schedule *schedule, struct table *table, const char *zone,
                       due_calendar **out)
{
    int code = due_calendar_open("@daily", zone, NULL, out);
    if (code < 0)
        return check(table, COLUMN_ZONE, due_explain(code));
    due_calendar_close(*out);
    const char *common = schedule->options.holidays;
    char *holidays = join(table->cells[COLUMN_HOLIDAYS], common ? common : "");
    code = due_calendar_open("@daily", zone, holidays, out);
    free(holidays);
    return code == 0 || check(table, COLUMN_HOLIDAYS, due_explain(code));
}

static struct schedule_place *add_place(struct schedule *schedule, struct table *table,
                                        const char *name, const char *zone)
{
    if (schedule->place_count == PLACES_MAX) {
        table_refuse(table, COLUMN_HOLIDAYS, "a file may have %d pairs of zone and holiday list",
                     PLACES_MAX);
        return NULL;
    }
    struct schedule_place place = {0};
    if (!open_place(schedule, table, zone, &place.calendar))
        return NULL;
    place.name = keep_text(schedule, name);
    place.zone = keep_text(schedule, zone);
    calendar_decode(place.calendar->bytes, place.calendar->size, &place.contents);
    schedule->place_count++;
    return add_named(schedule, &schedule->places, &place, sizeof place);
}

static bool read_place(struct schedule *schedule, struct table *table, struct schedule_row *row)
{
    const char *zone =
        *table->cells[COLUMN_ZONE] ? table->cells[COLUMN_ZONE] : schedule->options.zone;
    if (!zone)
        return true;
    char *name = join(zone, table->cells[COLUMN_HOLIDAYS]);
    row->place = find_named(&schedule->places, name);
    if (!row->place || strcmp(row->place->zone, zone) != 0)
        row->place = add_place(schedule, table, name, zone);
    free(name);
    return row->place != NULL;
}

/* An empty cell leaves the value alone. */
static bool read_value(struct table *table, enum column column, struct flag flag)
{
    return !*table->cells[column] || check(table, column, set_flag(&flag, table->cells[column]));
}

/* Takes 7.0 for 7, but nothing that floating point may have rounded, nor 7.000, which may be 7000.
 */
static bool read_number(struct table *table, enum column column, uint64_t *out)
{
    const char *cell = table->cells[column];
    size_t digits = strspn(cell, "0123456789");
    const char *rest = cell + digits;
    if (digits > 0 && digits <= DBL_DIG && (!strcmp(rest, ".0") || !strcmp(rest, ".00"))) {
        *out = strtoull(cell, NULL, 10);
        return true;
    }
    if (digits > 0 && (strcasestr(rest, "e+") || strcasestr(rest, "e-")))
        return check(table, column,
                     "a spreadsheet may have rounded this number: format the column as text");
    return read_value(table, column, (struct flag){NULL, FLAG_U64, out});
}

static bool read_time(const struct schedule *schedule, struct table *table, enum column column,
                      const struct schedule_row *row, int64_t *out_ns)
{
    if (!*table->cells[column])
        return true;
    const struct zone *zone = row->place ? &row->place->contents.zone : NULL;
    return check(table, column,
                 parse_sheet_time(table->cells[column], schedule->options.dates, zone, out_ns)) &&
           (*out_ns > 0 || check(table, column, "the zero of Unix time is not a deadline"));
}

static bool read_contents(struct schedule *schedule, struct table *table, struct schedule_row *row)
{
    if (strlen(table->cells[COLUMN_PAYLOAD]) > DUE_PAYLOAD_MAX)
        return table_refuse(table, COLUMN_PAYLOAD, "a payload has at most %d bytes",
                            DUE_PAYLOAD_MAX);
    row->payload = keep_text(schedule, table->cells[COLUMN_PAYLOAD]);
    row->key_given = *table->cells[COLUMN_KEY];
    return read_number(table, COLUMN_TAG, &row->tag) &&
           read_number(table, COLUMN_GROUP, &row->group) &&
           read_value(table, COLUMN_URGENT, (struct flag){NULL, FLAG_SWITCH, &row->urgent}) &&
           read_number(table, COLUMN_KEY, &row->key) &&
           (row->key || !row->key_given || check(table, COLUMN_KEY, "a key is 1 or more"));
}

static bool read_cron(struct schedule *schedule, struct table *table, struct schedule_row *row)
{
    if (*table->cells[COLUMN_AT])
        return check(table, COLUMN_CRON, "a row has 'at' or 'cron', not both");
    if (*table->cells[COLUMN_EVERY])
        return check(table, COLUMN_EVERY, "'every' goes with 'at', not with 'cron'");
    if (!row->place)
        return check(table, table->positions[COLUMN_ZONE] ? COLUMN_ZONE : COLUMN_CRON,
                     "a cron row needs a zone: fill in the zone column, or pass --zone");
    struct due_calendar calendar;
    int code = calendar_with_cron(row->place->calendar, table->cells[COLUMN_CRON], &calendar);
    if (code < 0)
        return check(table, COLUMN_CRON, due_explain(code));
    row->cron = keep_text(schedule, table->cells[COLUMN_CRON]);
    struct calendar contents;
    calendar_decode(calendar.bytes, calendar.size, &contents);
    if (!row->key_given)
        row->key = key_of_row(row, &contents.cron);
    return true;
}

static bool read_at(const struct schedule *schedule, struct table *table, struct schedule_row *row)
{
    if (!*table->cells[COLUMN_AT])
        return check(table, table->positions[COLUMN_AT] ? COLUMN_AT : COLUMN_CRON,
                     "a row needs 'at' or 'cron'");
    if (*table->cells[COLUMN_HOLIDAYS])
        return check(table, COLUMN_HOLIDAYS, "'holidays' goes with 'cron', not with 'at'");
    if (!read_time(schedule, table, COLUMN_AT, row, &row->at_ns) ||
        !read_value(table, COLUMN_EVERY, (struct flag){NULL, FLAG_DURATION, &row->every_ns}))
        return false;
    if (*table->cells[COLUMN_EVERY] && row->every_ns < SHORTEST_PERIOD_NS)
        return check(table, COLUMN_EVERY, "a period is 1us or more");
    if (row->until_ns && !row->every_ns)
        return check(table, COLUMN_UNTIL, "'until' goes with 'every' or 'cron'");
    if (row->until_ns && row->until_ns < row->at_ns)
        return check(table, COLUMN_UNTIL, "the row ends before it starts");
    if (!row->key_given)
        row->key = key_of_row(row, NULL);
    return true;
}

static bool check_not_past(const struct schedule *schedule, struct table *table,
                           const struct schedule_row *row)
{
    due_spec spec;
    struct due_calendar calendar;
    if (schedule->options.past == PAST_FIRE && !row->cron && row->at_ns < EARLIEST_WALL_TIME_NS)
        return check(table, COLUMN_AT, "a time before 1975 cannot be fired");
    return schedule->options.past != PAST_REFUSE ||
           schedule_row_spec(schedule, row, schedule->options.now_ns, &spec, &calendar) !=
               DUE_NEVER ||
           check(table, row->until_ns ? COLUMN_UNTIL : COLUMN_AT, "that time has passed");
}

static void read_row(struct table *table, void *context)
{
    struct schedule *schedule = context;
    struct schedule_row row = {.payload = "", .line = (uint32_t)table->line};
    if (!read_channel(schedule, table, &row) || !read_place(schedule, table, &row) ||
        !read_contents(schedule, table, &row) ||
        !read_time(schedule, table, COLUMN_UNTIL, &row, &row.until_ns))
        return;
    bool timed = *table->cells[COLUMN_CRON] ? read_cron(schedule, table, &row)
                                            : read_at(schedule, table, &row);
    if (!timed || !check_not_past(schedule, table, &row))
        return;
    if (schedule->row_count == schedule->row_capacity) {
        schedule->row_capacity = 2 * schedule->row_capacity + 64;
        schedule->rows = must_allocate(schedule->rows, schedule->row_capacity * sizeof row);
    }
    schedule->rows[schedule->row_count++] = row;
    progress_show("checking", schedule->row_count, 0);
}

bool schedule_parse(struct schedule *out, const char *name, const char *text,
                    const struct schedule_options *options)
{
    *out = (struct schedule){name, *options};
    struct table table = {name};
    bool valid = table_read(&table, text, read_row, out);
    progress_clear();
    return valid && keys_make_unique(out, &table);
}

static void close_place(void *place)
{
    due_calendar_close(((struct schedule_place *)place)->calendar);
}

static void leave_alone(__attribute__((unused)) void *item)
{
}

void schedule_free(struct schedule *schedule)
{
    tdestroy(schedule->channels, leave_alone);
    tdestroy(schedule->places, close_place);
    for (struct kept *kept = schedule->kept, *previous; kept; kept = previous) {
        previous = kept->previous;
        free(kept);
    }
    free(schedule->rows);
}

/* A periodic row that began in the past joins its grid at the next occurrence. */
static int64_t first_deadline(const struct schedule_row *row, int64_t now_ns, enum past_rows past)
{
    if (row->at_ns > now_ns || past == PAST_FIRE)
        return row->at_ns;
    if (!row->every_ns)
        return DUE_NEVER;
    int64_t wait_ns = row->every_ns - (now_ns - row->at_ns) % row->every_ns;
    return wait_ns < DUE_NEVER - now_ns ? now_ns + wait_ns : DUE_NEVER;
}

int64_t schedule_row_spec(const struct schedule *schedule, const struct schedule_row *row,
                          int64_t now_ns, due_spec *spec, struct due_calendar *calendar)
{
    *spec = (due_spec){
        .clock = DUE_UTC,
        .every = row->every_ns,
        .until = row->until_ns,
        .tag = row->tag,
        .key = row->key,
        .group = row->group,
        .payload = row->payload,
        .payload_size = (uint32_t)strlen(row->payload),
        .flags = row->urgent ? DUE_URGENT : 0,
    };
    int64_t first_ns;
    if (row->cron) {
        calendar_with_cron(row->place->calendar, row->cron, calendar); /* read_cron checked it */
        spec->calendar = calendar;
        spec->at = now_ns;
        first_ns = due_calendar_next(calendar, now_ns);
    } else {
        first_ns = spec->at = first_deadline(row, now_ns, schedule->options.past);
    }
    return row->until_ns && first_ns > row->until_ns ? DUE_NEVER : first_ns;
}
