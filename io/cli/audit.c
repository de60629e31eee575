/* duering audit: what a recording's timers were like, and the settings that would suit them. */
#include "io/record/audit.h"

#include <inttypes.h>
#include <string.h>

#include "io/cli/commands.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"
#include "io/cli/values.h"
#include "io/record/export.h"

enum { BAR_WIDTH = 40 };

static const struct {
    const char *label, *key;
    double share;
} quantiles[] = {{"p50", "p50_ns", 0.5},      {"p90", "p90_ns", 0.9}, {"p99", "p99_ns", 0.99},
                 {"p99.9", "p999_ns", 0.999}, {"max", "max_ns", 1},   {0}};

static const struct {
    const char *label, *key;
    size_t offset;
} peaks[] = {
    {"pending timers", "pending", offsetof(struct usage_figures, pending.peak)},
    {"slots in use", "slots", offsetof(struct usage_figures, slots.peak)},
    {"arms in a second", "arms_a_second", offsetof(struct usage_figures, arms_a_second.peak)},
    {"deliveries in a second", "deliveries_a_second",
     offsetof(struct usage_figures, deliveries_a_second.peak)},
    {"deliveries in a millisecond", "deliveries_a_millisecond",
     offsetof(struct usage_figures, deliveries_a_millisecond.peak)},
    {0},
};

static const struct peak *peak_of(const struct usage_figures *figures, int which)
{
    return (const struct peak *)((const char *)figures + peaks[which].offset);
}

static double cancelled_share(const struct usage_figures *figures)
{
    uint64_t timers = figures->arms + figures->inherited;
    return timers ? (double)figures->cancels / (double)timers : 0;
}

static json_object *add_object(json_object *object, const char *key)
{
    json_object *member = json_object_new_object();
    json_object_object_add(object, key, member);
    return member;
}

static void add_spread(json_object *object, const struct spread *spread)
{
    json_object *bands = json_object_new_array();
    json_add_uint(object, "count", spread->count);
    for (int i = 0; quantiles[i].key; i++)
        if (spread->count)
            json_add_int(object, quantiles[i].key, spread_quantile(spread, quantiles[i].share));
        else
            json_add_text(object, quantiles[i].key, NULL);
    for (int band = 0; band < SPREAD_BANDS; band++) {
        json_object *entry = json_object_new_object();
        json_add_int(entry, "from_ns", band ? spread_band_tops[band - 1] : 0);
        json_add_uint(entry, "count", spread->bands[band]);
        json_object_array_add(bands, entry);
    }
    json_object_object_add(object, "histogram", bands);
}

static void add_peak(json_object *object, const struct peak *peak)
{
    json_add_uint(object, "most", peak->most);
    json_add_text(object, "time", peak->most ? format_time(peak->utc, VALUE_TEXT) : NULL);
}

static void add_figures(json_object *object, const struct usage_figures *figures)
{
    json_add_uint(object, "arms", figures->arms);
    json_add_uint(object, "inherited", figures->inherited);
    json_add_uint(object, "rearms", figures->rearms);
    json_add_uint(object, "cancels", figures->cancels);
    json_add_uint(object, "deliveries", figures->deliveries);
    json_add_uint(object, "acks", figures->acks);
    json_add_uint(object, "pending", figures->pending.now);
    json_add_double(object, "cancelled_share", cancelled_share(figures));
    add_spread(add_object(object, "delay"), &figures->delay);
    add_spread(add_object(object, "lateness"), &figures->lateness);
    json_object *all = add_object(object, "peaks");
    for (int i = 0; peaks[i].key; i++)
        add_peak(add_object(all, peaks[i].key), peak_of(figures, i));
}

static void print_as_json(const struct recording *recording, const struct audit *audit,
                          const struct usage_figures *only)
{
    json_object *object = json_object_new_object(), *channels = json_object_new_array();
    struct advice advice = audit_advice(audit);
    json_add_recording(object, recording);
    add_figures(object, only ? only : &audit->total);
    add_peak(add_object(object, "clients"), &audit->clients.peak);
    json_add_int(object, "lead_ns", audit->lead_ns);
    json_add_uint(object, "within_lead", audit->within_lead);
    json_object *settings = add_object(object, "advice");
    json_add_uint(settings, "timers", advice.timers);
    json_add_uint(settings, "clients", advice.clients);
    json_add_uint(settings, "channels", advice.channels);
    json_add_int(settings, "lead_ns", advice.lead_ns);
    for (uint32_t i = 0; i < audit->channel_count; i++) {
        if (only && audit->channels[i] != only)
            continue;
        json_object *channel = json_object_new_object();
        json_add_text(channel, "name", audit->channels[i]->name);
        add_figures(channel, audit->channels[i]);
        json_object_array_add(channels, channel);
    }
    json_object_object_add(object, "channels", channels);
    print_json(object);
}

static const char *format_quantile(const struct spread *spread, double share,
                                   char out[VALUE_TEXT_SIZE])
{
    return spread->count ? format_duration(spread_quantile(spread, share), out) : "-";
}

static void print_spread(const char *title, const struct spread *spread)
{
    uint64_t tallest = 1, shown = 0;
    printf("\n%-11s", title);
    for (int i = 0; quantiles[i].label; i++)
        printf("%s%s %s", i ? ", " : "", quantiles[i].label,
               format_quantile(spread, quantiles[i].share, VALUE_TEXT));
    putchar('\n');
    for (int band = 0; band < SPREAD_BANDS; band++)
        tallest = spread->bands[band] > tallest ? spread->bands[band] : tallest;
    for (int band = 0; band < SPREAD_BANDS && shown < spread->count; band++) {
        uint64_t count = spread->bands[band];
        bool last = band == SPREAD_BANDS - 1;
        if (!(shown += count))
            continue;
        printf("  %-5s %-6s %10" PRIu64 " %5.1f%% ", last ? "from" : "under",
               format_duration(spread_band_tops[band - last], VALUE_TEXT), count,
               100 * (double)count / (double)spread->count);
        for (uint64_t i = 0; i * tallest < count * BAR_WIDTH; i++)
            putchar('#');
        putchar('\n');
    }
}

static void print_peak(const char *label, const struct peak *peak)
{
    printf("  %-28s %10" PRIu64 "%s%s\n", label, peak->most, peak->most ? "  at " : "",
           peak->most ? format_time(peak->utc - peak->utc % MILLISECOND, VALUE_TEXT) : "");
}

static void print_channels(const struct audit *audit)
{
    int width = (int)strlen("channel");
    for (uint32_t i = 0; i < audit->channel_count; i++)
        width = (int)later(width, (int64_t)strlen(audit->channels[i]->name));
    printf("\n%-*s %10s %9s %10s %12s %9s %9s %9s %9s\n", width, "channel", "arms", "cancelled",
           "deliveries", "peak pending", "delay p50", "delay p99", "late p50", "late p99");
    for (uint32_t i = 0; i < audit->channel_count; i++) {
        const struct usage_figures *each = audit->channels[i];
        printf("%-*s %10" PRIu64 " %8.1f%% %10" PRIu64 " %12" PRIu64 " %9s %9s %9s %9s\n", width,
               each->name, each->arms, 100 * cancelled_share(each), each->deliveries,
               each->pending.peak.most, format_quantile(&each->delay, 0.5, VALUE_TEXT),
               format_quantile(&each->delay, 0.99, VALUE_TEXT),
               format_quantile(&each->lateness, 0.5, VALUE_TEXT),
               format_quantile(&each->lateness, 0.99, VALUE_TEXT));
    }
}

static void print_advice(const struct recording *recording, const struct audit *audit)
{
    struct advice advice = audit_advice(audit);
    printf("\nconfigure  duering serve --timers %" PRIu64 " --clients %" PRIu64
           " --channels %" PRIu64 " --lead %s\n  The sizes are at least twice the peaks.\n",
           advice.timers, advice.clients, advice.channels,
           format_duration(advice.lead_ns, VALUE_TEXT));
    printf("  The recorded lead was %s. Of %" PRIu64
           " events armed ahead of it for a waiting reader, p99 lateness was %s.\n",
           format_duration(audit->lead_ns, VALUE_TEXT), audit->handover.count,
           format_quantile(&audit->handover, 0.99, VALUE_TEXT));
    if (advice.lead_ns > audit->lead_ns)
        puts("  A longer lead helps if the daemon was late, not the reader: see missed leads in "
             "`duering stat`.");
    if (recording->gaps || recording->breaks || recording->damaged)
        puts("  The recording has omissions, so the true peaks may be higher.");
}

static void print_as_text(const struct recording *recording, const struct audit *audit,
                          const struct usage_figures *only)
{
    const struct usage_figures *figures = only ? only : &audit->total;
    print_recording(recording);
    printf("timers     armed %" PRIu64 ", inherited %" PRIu64 ", cancelled %" PRIu64
           " (%.1f%%), still pending %" PRIu64 "\n",
           figures->arms, figures->inherited, figures->cancels, 100 * cancelled_share(figures),
           figures->pending.now);
    printf("traffic    rearms %" PRIu64 ", deliveries %" PRIu64 ", acknowledgements %" PRIu64 "\n",
           figures->rearms, figures->deliveries, figures->acks);
    print_spread("delay", &figures->delay);
    print_spread("lateness", &figures->lateness);
    puts("\npeaks");
    for (int i = 0; peaks[i].label; i++)
        print_peak(peaks[i].label, peak_of(figures, i));
    if (only)
        return;
    print_peak("clients", &audit->clients.peak);
    print_channels(audit);
    print_advice(recording, audit);
}

static int print_audit(const struct recording *recording, const struct audit *audit,
                       const char *channel, bool json)
{
    const struct usage_figures *only = NULL;
    for (uint32_t i = 0; channel && i < audit->channel_count; i++)
        if (strcmp(audit->channels[i]->name, channel) == 0)
            only = audit->channels[i];
    if (channel && !only)
        return report_failure("the recording has no timer on a channel named %s", channel);
    (json ? print_as_json : print_as_text)(recording, audit, only);
    return recording->damaged ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_audit(int argc, char **argv)
{
    static struct audit audit;
    const char *channel = NULL;
    bool json = false;
    const struct usage usage = {
        "DIR",
        "Describes the recording that `serve --record-dir DIR` made: delays, peaks, cancels and\n"
        "lateness, and the sizes and lead to configure. Exits 1 if a file is damaged.",
        1, 1,
        (struct flag[]){
            {"channel", FLAG_TEXT, &channel, "CHANNEL", "describe this channel alone"},
            JSON_FLAG(&json),
            {0},
        }};
    const char *path = parse_arguments(argc, argv, &usage)[0];
    struct recording recording = {.visit = audit_record, .context = &audit};
    int status = recording_read_directory(&recording, path)
                     ? print_audit(&recording, &audit, channel, json)
                     : EXIT_FAILURE;
    audit_free(&audit);
    recording_free(&recording);
    return status;
}
