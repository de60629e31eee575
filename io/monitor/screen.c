/* Lays out `duering top`: a heading, channels, a histogram and alerts, as far as there is room. */
#include "io/monitor/screen.h"

#include <curses.h>
#include <locale.h>
#include <stdarg.h>
#include <string.h>

#include "io/cli/allocate.h"
#include "io/monitor/anomaly.h"
#include "io/monitor/chart.h"
#include "io/monitor/figures.h"
#include "io/monitor/quantile.h"

#define BRIEF(value) format_briefly(value, UNIT_NUMBER, VALUE_TEXT)
#define DURATION(value) format_value(value, UNIT_NS, VALUE_TEXT)
#define SHORT(name, width) shorten(name, width, (char[DUE_NAME_MAX + 1]){0})

enum { PAIR_ALERT = 1, PAIR_CHART };
enum { LEAST_NAME = 12, READER_WIDTH = 8, LINE_SIZE = 512 };

static const struct column {
    const char *title;
    const char *key;       /* in activity_figures */
    const char *whole_key; /* in its place, for all deliveries */
    int width;
    int from_columns; /* a narrower terminal leaves it out */
} columns[] = {
    {"PENDING", "pending", NULL, 8, 0},
    {"BACKLOG", "overdue", NULL, 8, 28},
    {"HELD", "held", NULL, 6, 78},
    {"MEMORY", "memory_bytes", NULL, 11, 132},
    {"ARM/s", "arm_rate", NULL, 6, 56},
    {"CANCEL/s", "cancel_rate", NULL, 9, 100},
    {"EVENT/s", "delivery_rate", NULL, 8, 44},
    {"P50", "recent_lateness_p50_ns", "lateness_p50_ns", 7, 64},
    {"P90", "recent_lateness_p90_ns", "lateness_p90_ns", 7, 120},
    {"P99", "recent_lateness_p99_ns", "lateness_p99_ns", 7, 36},
    {"P99.9", "recent_lateness_p999_ns", "lateness_p999_ns", 7, 92},
    {"MAX", "recent_lateness_max_ns", "lateness_max_ns", 7, 110},
    {0},
};

enum { READER_FROM_COLUMNS = 72 };

static SCREEN *screen;

bool screen_open(void)
{
    setlocale(LC_CTYPE, "");
    if (!(screen = newterm(NULL, stdout, stdin)))
        return false;
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    set_escdelay(50);
    curs_set(0);
    if (!getenv("NO_COLOR") && start_color() == OK && use_default_colors() == OK) {
        init_pair(PAIR_ALERT, COLOR_RED, -1);
        init_pair(PAIR_CHART, COLOR_CYAN, -1);
    }
    return true;
}

void screen_close(void)
{
    endwin();
    delscreen(screen);
}

/* Cuts the text at the right edge, and fills the row. */
__attribute__((format(printf, 3, 4))) static void put_line(int row, attr_t style,
                                                           const char *format, ...)
{
    char text[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    attrset(style);
    mvprintw(row, 0, "%-*.*s", COLS, COLS, text);
    attrset(A_NORMAL);
}

/* A long name loses its middle, since names often differ at the end. */
static const char *shorten(const char *name, int width, char out[DUE_NAME_MAX + 1])
{
    int length = (int)strlen(name), tail = (width - 1) / 2;
    if (length <= width || width < 1)
        return name;
    snprintf(out, DUE_NAME_MAX + 1, "%.*s~%s", width - 1 - tail, name, name + length - tail);
    return out;
}

static void draw_title(const struct snapshot *s)
{
    if (s->serving)
        put_line(0, A_REVERSE, "duering %s: serving for %s, %s", SHORT(s->name, COLS / 3),
                 DURATION(s->uptime_ns), s->standby ? "standby ready" : "no standby");
    else
        put_line(0, A_REVERSE | COLOR_PAIR(PAIR_ALERT), "duering %s: NO DAEMON",
                 SHORT(s->name, COLS / 3));
}

static void draw_status(const struct snapshot *s)
{
    put_line(1, A_NORMAL, "load %s  lead %s  worst pass %s  missed leads %s  recovery %s",
             format_value(s->load_permille, UNIT_PERMILLE, VALUE_TEXT), DURATION(s->lead_ns),
             DURATION(s->worst_pass_ns), BRIEF(s->missed_leads), DURATION(s->recovery_ns));
    put_line(2, A_NORMAL, "table %s of %s slots  clients %s of %s  deaths %s  journal lag %s",
             format_value(s->slots_used * 1000 / s->slots, UNIT_PERMILLE, VALUE_TEXT),
             BRIEF(s->slots), BRIEF(s->clients), BRIEF(s->max_clients), BRIEF(s->client_deaths),
             DURATION(s->journal.lag_ns));
}

/* ---- Channels. A row is a channel's number, or 0 for all together. ---- */

struct table {
    const struct snapshot *snapshot;
    struct view *view;
    int name_width;
};

static const struct activity *activity_of(const struct snapshot *snapshot, uint32_t number)
{
    return number ? &snapshot->channels[number - 1].activity : &snapshot->total;
}

static const char *name_of(const struct snapshot *snapshot, uint32_t number)
{
    return number ? snapshot->channels[number - 1].name : "(all)";
}

static int64_t sort_key(const struct table *table, uint32_t number)
{
    const struct activity *activity = activity_of(table->snapshot, number);
    switch (table->view->order) {
    case BY_PENDING:
        return activity->census.pending;
    case BY_RATE:
        return activity->recent.delivery_rate;
    case BY_LATENESS:
        return (table->view->whole_life ? activity->lateness : activity->recent.lateness).p99_ns;
    default:
        return 0;
    }
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct table *table = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (sort_key(table, a) != sort_key(table, b))
        return sort_key(table, a) > sort_key(table, b) ? -1 : 1;
    return strverscmp(name_of(table->snapshot, a), name_of(table->snapshot, b));
}

static int choose_name_width(const struct snapshot *snapshot)
{
    int64_t room = COLS - (COLS >= READER_FROM_COLUMNS ? READER_WIDTH : 0), wanted = LEAST_NAME;
    for (const struct column *column = columns; column->title; column++)
        room -= COLS >= column->from_columns ? column->width : 0;
    for (uint32_t i = 0; i < snapshot->channel_count; i++)
        wanted = later(wanted, (int64_t)strlen(snapshot->channels[i].name) + 1);
    return (int)later(earlier(room, wanted), 4);
}

/* Without an activity, it draws the titles. */
static void draw_row(const struct table *table, int row, attr_t style, const char *name,
                     const char *reader, const struct activity *activity)
{
    char text[LINE_SIZE];
    int used = sprintf(text, "%-*s", table->name_width, SHORT(name, table->name_width));
    if (COLS >= READER_FROM_COLUMNS)
        used += sprintf(text + used, " %*.*s", READER_WIDTH - 1, READER_WIDTH - 1, reader);
    for (const struct column *column = columns; column->title; column++) {
        if (COLS < column->from_columns)
            continue;
        bool whole = table->view->whole_life && column->whole_key;
        const struct figure *figure =
            find_figure(activity_figures, whole ? column->whole_key : column->key);
        used += sprintf(
            text + used, " %*.*s", column->width - 1, column->width - 1,
            activity ? format_briefly(figure_value(figure, activity), figure->unit, VALUE_TEXT)
                     : column->title);
    }
    put_line(row, style, "%s", text);
}

static void draw_channel(const struct table *table, int row, uint32_t number)
{
    const struct snapshot *snapshot = table->snapshot;
    const struct channel_snapshot *channel = number ? &snapshot->channels[number - 1] : NULL;
    attr_t style = (number == table->view->selected ? A_REVERSE : 0) |
                   (channel && channel->anomalies ? A_BOLD | COLOR_PAIR(PAIR_ALERT) : 0);
    draw_row(table, row, style, name_of(snapshot, number),
             channel ? format_reader(channel, VALUE_TEXT) : "", activity_of(snapshot, number));
}

static void move_selection(struct view *view, const uint32_t *rows, int count, int height)
{
    int64_t at = count - 1;
    while (at > 0 && rows[at] != view->selected)
        at--;
    at = earlier(later(at + view->move, 0), count - 1);
    view->move = 0;
    view->selected = rows[at];
    int64_t first = earlier(view->first_row, later(count - height, 0));
    view->first_row = (int)earlier(later(first, at - height + 1), at);
}

/* Takes `height` rows below the titles. */
static void draw_table(struct view *view, const struct snapshot *snapshot, int top, int height)
{
    struct table table = {snapshot, view, choose_name_width(snapshot)};
    int count = (int)snapshot->channel_count + 1;
    uint32_t *rows = must_allocate(NULL, (size_t)count * sizeof *rows);
    for (int i = 0; i < count; i++)
        rows[i] = (uint32_t)i;
    qsort_r(rows + 1, (size_t)count - 1, sizeof *rows, compare_rows, &table);
    move_selection(view, rows, count, height);
    draw_row(&table, top, A_BOLD | A_UNDERLINE, "CHANNEL", "READER", NULL);
    for (int i = 0; i < height && view->first_row + i < count; i++)
        draw_channel(&table, top + 1 + i, rows[view->first_row + i]);
    free(rows);
}

/* ---- Below the channels ---- */

static void draw_lateness(const struct view *view, const struct snapshot *snapshot, int top,
                          int height)
{
    const struct activity *activity = activity_of(snapshot, view->selected);
    const int64_t *histogram = view->whole_life ? activity->histogram : activity->recent.histogram;
    struct lateness lateness = histogram_summary(histogram);
    put_line(top, A_BOLD, "Lateness of %s, %s: %s events, p99.9 %s, max %s",
             SHORT(name_of(snapshot, view->selected), COLS / 4),
             view->whole_life ? "whole life" : "recent", BRIEF(histogram_count(histogram)),
             DURATION(lateness.p999_ns), DURATION(lateness.max_ns));
    attrset(COLOR_PAIR(PAIR_CHART));
    draw_chart(histogram, top + 1, height - 1);
    attrset(A_NORMAL);
}

static int count_alerts(const struct snapshot *snapshot)
{
    int count = __builtin_popcount(snapshot->anomalies);
    for (uint32_t i = 0; i < snapshot->channel_count; i++)
        count += __builtin_popcount(snapshot->channels[i].anomalies);
    return count;
}

static void draw_alerts(const struct snapshot *snapshot, int top, int height)
{
    const attr_t style = A_BOLD | COLOR_PAIR(PAIR_ALERT);
    int count = count_alerts(snapshot), shown = count > height && height > 1 ? height - 1 : height;
    struct finding finding = {0};
    if (!count)
        put_line(top, A_NORMAL, "No alerts.");
    for (int i = 0; i < shown && next_finding(snapshot, &finding); i++)
        put_line(top + i, style, "! %s: %s",
                 SHORT(finding.channel ? finding.channel : snapshot->name, COLS / 4), finding.text);
    if (shown < height)
        put_line(top + shown, style, "! and %d more: see `duering stat`", count - shown);
}

static void draw_keys(const struct view *view, int count, int height)
{
    static const char *const orders[SORT_ORDERS] = {"name", "pending", "events", "p99"};
    char rows[LINE_SIZE] = "";
    if (count > height)
        snprintf(rows, sizeof rows, " (%d-%d of %d)", view->first_row + 1, view->first_row + height,
                 count);
    put_line(LINES - 1, A_DIM, "q quit  up/down select%s  s sort: %s  w lateness: %s", rows,
             orders[view->order], view->whole_life ? "whole life" : "recent");
}

/* A low terminal gives up the histogram first, then the status, then the keys. */
static void draw_panels(struct view *view, const struct snapshot *snapshot)
{
    int count = (int)snapshot->channel_count + 1;
    int top = LINES >= 10 ? 4 : 1, bottom = LINES >= 7 ? LINES - 1 : LINES;
    int alerts = (int)later(earlier(count_alerts(snapshot), LINES / 6), 1);
    int room = bottom - alerts - top - 1;
    int chart = LINES >= 18 ? (int)earlier(later(room - count - 2, LINES / 4), 14) : 0;
    int height = (int)later(chart ? room - chart - 2 : room, 1);
    if (top > 1)
        draw_status(snapshot);
    draw_table(view, snapshot, top, height);
    if (chart)
        draw_lateness(view, snapshot, bottom - alerts - chart - 1, chart);
    if (room > 0)
        draw_alerts(snapshot, bottom - alerts, alerts);
    if (bottom < LINES)
        draw_keys(view, count, height);
}

void screen_draw(struct view *view, const struct snapshot *snapshot, const char *trouble)
{
    erase();
    draw_title(snapshot);
    if (trouble)
        mvprintw(2, 0, "%s\n\nWaiting for it. Press q to quit.", trouble);
    else
        draw_panels(view, snapshot);
    refresh();
}
