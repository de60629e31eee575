/* Draws a lateness histogram with ncurses. Both axes are logarithmic, so that a tail shows. */
#include "io/monitor/chart.h"

#include <curses.h>
#include <langinfo.h>
#include <math.h>
#include <string.h>

#include "io/cli/values.h"

/* From 8 ns to 34 s. The first and last bars take what lies beyond. */
enum { FIRST_BUCKET = 8, BUCKETS_SHOWN = 256 };
enum { MARGIN = 1, EIGHTHS = 8 };

static int bar_of(uint32_t bucket, int bars)
{
    return (int)earlier(later((int64_t)bucket - FIRST_BUCKET, 0), BUCKETS_SHOWN - 1) * bars /
           BUCKETS_SHOWN;
}

static const char *block(int eighths)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[] = {" ", "_", "_", ".", ".", ":", ":", "#", "#"};
    bool utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    return (utf8 ? blocks : plain)[earlier(later(eighths, 0), EIGHTHS)];
}

static void draw_axis(int row, int bars)
{
    int free_from = 0;
    for (int64_t ns = 10; ns <= 10 * SECOND; ns *= 10) {
        const char *label = format_duration(ns, VALUE_TEXT);
        int column = MARGIN + bar_of(histogram_bucket((uint64_t)ns), bars);
        if (column < free_from || column + (int)strlen(label) >= COLS)
            continue;
        mvprintw(row, column, "|%s", label);
        free_from = column + (int)strlen(label) + 1;
    }
}

void draw_chart(const int64_t histogram[HISTOGRAM_BUCKETS], int top, int height)
{
    double counts[BUCKETS_SHOWN] = {0}, highest = 1;
    int bars = (int)earlier(later(COLS - 2 * MARGIN, 1), BUCKETS_SHOWN), rows = height - 1;
    for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        highest = fmax(highest, counts[bar_of(bucket, bars)] += (double)histogram[bucket]);
    for (int bar = 0; bar < bars; bar++) {
        int eighths = (int)ceil(log1p(counts[bar]) / log1p(highest) * rows * EIGHTHS);
        for (int row = 0; row < rows; row++)
            mvaddstr(top + rows - 1 - row, MARGIN + bar, block(eighths - row * EIGHTHS));
    }
    draw_axis(top + rows, bars);
}
