/*
 * A snapshot in Prometheus's text format. Labels need no escapes: the observer lets no quote,
 * backslash or control character into a name.
 */
#include <inttypes.h>
#include <string.h>

#include "io/monitor/anomaly.h"
#include "io/monitor/figures.h"
#include "io/monitor/report.h"

/* The histogram's bounds are the powers of two from 64 ns to 17 s. */
enum { FIRST_BOUND_BITS = 6, LAST_BOUND_BITS = 34 };

struct family {
    FILE *to;
    const struct snapshot *snapshot;
    char name[80];
};

static void begin_family(struct family *family, const char *name, const char *type,
                         const char *help)
{
    snprintf(family->name, sizeof family->name, "duering_%s", name);
    fprintf(family->to, "# HELP %s %s\n# TYPE %s %s\n", family->name, help, family->name, type);
}

/* Leaves the labels open. Prometheus keeps the label `instance` for itself. */
static void begin_sample(const struct family *family, const char *suffix,
                         const struct channel_snapshot *channel)
{
    fprintf(family->to, "%s%s{name=\"%s\"", family->name, suffix, family->snapshot->name);
    if (channel)
        fprintf(family->to, ",channel=\"%s\"", channel->name);
}

static void begin_figure(struct family *family, const char *prefix, const struct figure *figure)
{
    char name[64];
    bool time = figure->unit == UNIT_NS, counter = figure->type == COUNTER;
    int stem = (int)(strlen(figure->key) - (time ? strlen("_ns") : 0));
    snprintf(name, sizeof name, "%s%.*s%s%s", prefix, stem, figure->key, time ? "_seconds" : "",
             counter ? "_total" : "");
    begin_family(family, name, counter ? "counter" : "gauge", figure->help);
}

static void write_value(const struct family *family, const struct figure *figure, const void *owner,
                        const struct channel_snapshot *channel)
{
    int64_t value = figure_value(figure, owner);
    if (value == UNKNOWN)
        return;
    begin_sample(family, "", channel);
    if (figure->unit == UNIT_NS)
        fprintf(family->to, "} %.15g\n", (double)value / SECOND);
    else
        fprintf(family->to, "} %" PRId64 "\n", value);
}

/* `offset` is where in a channel's snapshot the figures' owner lies. */
static void write_channel_figures(struct family *family, const struct figure *figures,
                                  size_t offset)
{
    for (const struct figure *figure = figures; figure->key; figure++) {
        if (figure->type == NO_METRIC)
            continue;
        begin_figure(family, "channel_", figure);
        for (uint32_t i = 0; i < family->snapshot->channel_count; i++) {
            const struct channel_snapshot *channel = &family->snapshot->channels[i];
            write_value(family, figure, (const char *)channel + offset, channel);
        }
    }
}

static void write_histogram(const struct family *family, const struct channel_snapshot *channel)
{
    const struct activity *activity = &channel->activity;
    int64_t count = 0;
    double sum_ns = 0;
    for (uint32_t bucket = 0, bits = FIRST_BOUND_BITS; bucket < HISTOGRAM_BUCKETS; bucket++) {
        uint64_t next = histogram_floor(bucket + 1);
        count = nanos_add(count, activity->histogram[bucket]);
        sum_ns +=
            (double)activity->histogram[bucket] * (double)(histogram_floor(bucket) + next - 1) / 2;
        if (next != UINT64_C(1) << bits || bits > LAST_BOUND_BITS)
            continue;
        begin_sample(family, "_bucket", channel);
        fprintf(family->to, ",le=\"%.15g\"} %" PRId64 "\n", (double)next / SECOND, count);
        bits++;
    }
    begin_sample(family, "_bucket", channel);
    fprintf(family->to, ",le=\"+Inf\"} %" PRId64 "\n", count);
    begin_sample(family, "_sum", channel);
    fprintf(family->to, "} %.15g\n", sum_ns / SECOND);
    begin_sample(family, "_count", channel);
    fprintf(family->to, "} %" PRId64 "\n", count);
}

static void write_anomalies(const struct family *family, const struct channel_snapshot *channel)
{
    uint32_t anomalies = channel ? channel->anomalies : family->snapshot->anomalies;
    enum anomaly end = channel ? ANOMALY_KINDS : FIRST_CHANNEL_ANOMALY;
    for (enum anomaly kind = channel ? FIRST_CHANNEL_ANOMALY : 0; kind < end; kind++) {
        begin_sample(family, "", channel);
        fprintf(family->to, ",kind=\"%s\"} %d\n", anomaly_name(kind), has_anomaly(anomalies, kind));
    }
}

static void write_channels(struct family *family)
{
    const struct snapshot *snapshot = family->snapshot;
    write_channel_figures(family, channel_figures, 0);
    write_channel_figures(family, activity_figures, offsetof(struct channel_snapshot, activity));
    begin_family(family, "channel_lateness_seconds", "histogram",
                 "Lateness by the reader's clock. The sum is estimated from finer buckets.");
    for (uint32_t i = 0; i < snapshot->channel_count; i++)
        write_histogram(family, &snapshot->channels[i]);
    begin_family(family, "channel_anomaly", "gauge", "1 while the channel has this anomaly.");
    for (uint32_t i = 0; i < snapshot->channel_count; i++)
        write_anomalies(family, &snapshot->channels[i]);
}

void write_prometheus(FILE *to, const struct snapshot *snapshot)
{
    struct family family = {to, snapshot};
    for (const struct figure *figure = instance_figures; figure->key; figure++) {
        bool known = snapshot->identity ? figure_is_known(figure, snapshot)
                                        : figure->offset == offsetof(struct snapshot, serving);
        if (figure->type == NO_METRIC || !known)
            continue;
        begin_figure(&family, "", figure);
        write_value(&family, figure, snapshot, NULL);
    }
    begin_family(&family, "anomaly", "gauge", "1 while the instance has this anomaly.");
    write_anomalies(&family, NULL);
    if (snapshot->channel_count)
        write_channels(&family);
}
