/* A snapshot as text for people. */
#include <stddef.h>
#include <string.h>

#include "io/monitor/anomaly.h"
#include "io/monitor/figures.h"
#include "io/monitor/report.h"

/* Keys of activity_figures. */
static const char *const traffic_columns[] = {"pending", "held",    "overdue", "memory_bytes",
                                              "arms",    "cancels", NULL};
static const char *const lateness_columns[] = {"deliveries",
                                               "lateness_p50_ns",
                                               "lateness_p90_ns",
                                               "lateness_p99_ns",
                                               "lateness_p999_ns",
                                               "lateness_max_ns",
                                               NULL};

/* Figures that name the same row share a line. One without a value is left out. */
static void print_rows(const struct figure *figures, const void *owner)
{
    const char *row = NULL;
    for (const struct figure *figure = figures; figure->key; figure++) {
        if (!figure->row || !figure_is_known(figure, owner))
            continue;
        if (row && strcmp(row, figure->row) == 0)
            fputs(", ", stdout);
        else
            printf("%s%-10s", row ? "\n" : "", figure->row);
        row = figure->row;
        printf("%s %s", figure->label, format_figure(figure, owner, VALUE_TEXT));
    }
    if (row)
        putchar('\n');
}

static void print_table(const struct snapshot *snapshot, const char *const *keys, bool readers)
{
    int width = strlen("channel");
    for (uint32_t i = 0; i < snapshot->channel_count; i++)
        width = (int)later(width, (int64_t)strlen(snapshot->channels[i].name));
    printf("\n%-*s %7s", width, "channel", readers ? "reader" : "");
    for (const char *const *key = keys; *key; key++)
        printf(" %10s", find_figure(activity_figures, *key)->label);
    putchar('\n');
    for (uint32_t i = 0; i < snapshot->channel_count; i++) {
        const struct channel_snapshot *channel = &snapshot->channels[i];
        printf("%-*s %7s", width, channel->name, readers ? format_reader(channel, VALUE_TEXT) : "");
        for (const char *const *key = keys; *key; key++)
            printf(" %10s", format_figure(find_figure(activity_figures, *key), &channel->activity,
                                          VALUE_TEXT));
        putchar('\n');
    }
}

static void print_anomalies(const struct snapshot *snapshot)
{
    int count = 0;
    putchar('\n');
    for (struct finding finding = {0}; next_finding(snapshot, &finding); count++)
        printf("anomaly   %s%s%s: %s\n", anomaly_name(finding.kind), finding.channel ? " on " : "",
               finding.channel ? finding.channel : "", finding.text);
    if (!count)
        puts("no anomalies");
}

void print_snapshot_text(const struct snapshot *snapshot)
{
    if (!snapshot->identity)
        return;
    print_rows(instance_figures, snapshot);
    print_rows(activity_figures, &snapshot->total);
    if (snapshot->channel_count)
        print_table(snapshot, traffic_columns, true);
    if (snapshot->total.deliveries)
        print_table(snapshot, lateness_columns, false);
    print_anomalies(snapshot);
}
