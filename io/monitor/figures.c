/* Every figure of a snapshot, described once for text, JSON and Prometheus. */
#include "io/monitor/figures.h"

#include <assert.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define INSTANCE(field) #field, offsetof(struct snapshot, field)
#define JOURNAL(field) "journal_" #field, offsetof(struct snapshot, journal.field)
#define RECORDING(field) "recording_" #field, offsetof(struct snapshot, recording.field)
#define CHANNEL(field) #field, offsetof(struct channel_snapshot, field)
#define ACTIVITY(field) #field, offsetof(struct activity, field)
#define CENSUS(field) #field, offsetof(struct activity, census.field)
#define LATENESS(field) "lateness_" #field, offsetof(struct activity, lateness.field)
#define RECENT(field) #field, offsetof(struct activity, recent.field)
#define RECENT_LATENESS(field) \
    "recent_lateness_" #field, offsetof(struct activity, recent.lateness.field)

const struct figure instance_figures[] = {
    {INSTANCE(name), UNIT_TEXT, NO_METRIC, "instance", "name"},
    {INSTANCE(serving), UNIT_YES_NO, GAUGE, "instance", "serving", "1 while a daemon serves."},
    {INSTANCE(standby), UNIT_YES_NO, GAUGE, "instance", "standby ready",
     "1 while a standby is ready to take over."},
    {INSTANCE(durable), UNIT_YES_NO, GAUGE, "instance", "durable",
     "1 if the instance has a state directory."},
    {INSTANCE(pid), UNIT_NUMBER, NO_METRIC, "daemon", "pid"},
    {INSTANCE(uptime_ns), UNIT_NS, GAUGE, "daemon", "up", "Time since this daemon took over."},
    {INSTANCE(starts), UNIT_NUMBER, COUNTER, "daemon", "starts",
     "Daemons that have served this segment."},
    {INSTANCE(recovery_ns), UNIT_NS, GAUGE, "daemon", "last recovery",
     "Time that the last daemon took from taking over to firing."},
    {INSTANCE(heartbeat_age_ns), UNIT_NS, GAUGE, "daemon", "heartbeat",
     "Time since the daemon's last tick. Absent without clients, when it sleeps."},
    {INSTANCE(pacing), UNIT_TEXT, NO_METRIC, "firing", "pacing"},
    {INSTANCE(cpu), UNIT_NUMBER, NO_METRIC, "firing", "pinned to"},
    {INSTANCE(lead_ns), UNIT_NS, GAUGE, "firing", "lead",
     "How far ahead of its deadline an event is staged."},
    {INSTANCE(cpu_ns), UNIT_NS, COUNTER, "firing", "CPU time", "CPU time of the firing thread."},
    {INSTANCE(load_permille), UNIT_PERMILLE, NO_METRIC, "firing", "load"},
    {INSTANCE(passes), UNIT_NUMBER, COUNTER, "passes", "made", "Passes of the firing thread."},
    {INSTANCE(worst_pass_ns), UNIT_NS, GAUGE, "passes", "worst",
     "The longest pass since this daemon took over."},
    {INSTANCE(missed_leads), UNIT_NUMBER, COUNTER, "passes", "missed leads",
     "Times that the firing thread was away for longer than the lead."},
    {INSTANCE(staged), UNIT_NUMBER, COUNTER, "passes", "staged",
     "Events written into readers' rings."},
    {INSTANCE(rebuilds), UNIT_NUMBER, COUNTER, "passes", "rebuilds",
     "Rebuilds of the timer ring or of a backlog from the slots."},
    {INSTANCE(clients), UNIT_NUMBER, GAUGE, "clients", "attached", "Attached clients."},
    {INSTANCE(max_clients), UNIT_NUMBER, GAUGE, "clients", "places", "Places for clients."},
    {INSTANCE(client_deaths), UNIT_NUMBER, COUNTER, "clients", "deaths",
     "Clients that ended without closing."},
    {INSTANCE(slots), UNIT_NUMBER, GAUGE, "table", "slots", "Slots in the table."},
    {INSTANCE(slots_used), UNIT_NUMBER, GAUGE, "table", "used", "Slots that are not free."},
    {INSTANCE(quota), UNIT_NUMBER, GAUGE, "quota", "slots", "Slots that one client may take."},
    {INSTANCE(quota_used), UNIT_NUMBER, GAUGE, "quota", "used",
     "Slots of the attached client that has most."},
    {INSTANCE(segment_bytes), UNIT_BYTES, GAUGE, "table", "segment", "Size of the shared memory."},
    {INSTANCE(page_bytes), UNIT_BYTES, GAUGE, "table", "pages", "Size of its pages."},
    {JOURNAL(directory), UNIT_TEXT, NO_METRIC, "state", "in"},
    {JOURNAL(timers), UNIT_NUMBER, GAUGE, "state", "timers", "Durable timers on disk."},
    {JOURNAL(bytes), UNIT_BYTES, GAUGE, "state", "size", "Size of the journal."},
    {JOURNAL(lag_ns), UNIT_NS, GAUGE, "journal", "lag",
     "How long a commit has been unfinished, or commits have been failing."},
    {JOURNAL(commit_ns), UNIT_NS, GAUGE, "journal", "last commit",
     "Time that the last commit took."},
    {JOURNAL(commits), UNIT_NUMBER, COUNTER, "journal", "commits", "Commits to the journal."},
    {JOURNAL(compactions), UNIT_NUMBER, COUNTER, "journal", "compactions",
     "Compactions of the journal."},
    {JOURNAL(failures), UNIT_NUMBER, COUNTER, "journal", "failures",
     "Failures to write the journal."},
    {JOURNAL(failing), UNIT_YES_NO, GAUGE, NULL, NULL,
     "1 while the journal cannot be written, and due_sync fails."},
    {JOURNAL(error), UNIT_TEXT, NO_METRIC},
    {RECORDING(records), UNIT_NUMBER, COUNTER, "recording", "records",
     "Records that this daemon has written."},
    {RECORDING(bytes), UNIT_BYTES, GAUGE, "recording", "size", "Size of the recording's files."},
    {RECORDING(gaps), UNIT_NUMBER, COUNTER, "recording", "gaps",
     "Gaps that this daemon has marked in the recording."},
    {RECORDING(lost), UNIT_NUMBER, COUNTER, "recording", "lost",
     "Records that a full ring or a failed write has lost."},
    {RECORDING(unrecorded_clients), UNIT_NUMBER, GAUGE, "recording", "unrecorded clients",
     "Clients that attached before the recording began."},
    {RECORDING(failing), UNIT_YES_NO, GAUGE, NULL, NULL,
     "1 while the recording cannot be written."},
    {RECORDING(error), UNIT_TEXT, NO_METRIC, "recording", "error"},
    {0},
};

const struct figure channel_figures[] = {
    {CHANNEL(name), UNIT_TEXT, NO_METRIC},
    {CHANNEL(has_reader), UNIT_YES_NO, GAUGE, NULL, NULL, "1 while a client reads the channel."},
    {CHANNEL(reader_pid), UNIT_NUMBER, NO_METRIC},
    {0},
};

const struct figure activity_figures[] = {
    {CENSUS(pending), UNIT_NUMBER, GAUGE, "timers", "pending",
     "Timers that have not ended, held and overdue ones included."},
    {CENSUS(held), UNIT_NUMBER, GAUGE, "timers", "held",
     "Events delivered and not yet acknowledged."},
    {CENSUS(overdue), UNIT_NUMBER, GAUGE, "timers", "overdue",
     "The backlog: timers that are due and not yet delivered."},
    {CENSUS(memory_bytes), UNIT_BYTES, GAUGE, "timers", "memory",
     "Size of the slots that pending timers take."},
    {CENSUS(oldest_overdue_ns), UNIT_NS, GAUGE, NULL, NULL,
     "How long the oldest overdue timer has been due."},
    {CENSUS(oldest_held_ns), UNIT_NS, GAUGE, NULL, NULL,
     "How long the oldest held event has been held."},
    {ACTIVITY(arms), UNIT_NUMBER, COUNTER, "traffic", "arms", "Timers armed."},
    {ACTIVITY(cancels), UNIT_NUMBER, COUNTER, "traffic", "cancels", "Timers cancelled."},
    {ACTIVITY(deliveries), UNIT_NUMBER, COUNTER, "traffic", "deliveries", "Events delivered."},
    {RECENT(arm_rate), UNIT_NUMBER, NO_METRIC, "a second", "arms"},
    {RECENT(cancel_rate), UNIT_NUMBER, NO_METRIC, "a second", "cancels"},
    {RECENT(delivery_rate), UNIT_NUMBER, NO_METRIC, "a second", "deliveries"},
    {LATENESS(p50_ns), UNIT_NS, GAUGE, "lateness", "p50", "Median lateness of all deliveries."},
    {LATENESS(p90_ns), UNIT_NS, GAUGE, "lateness", "p90",
     "90th percentile of lateness of all deliveries."},
    {LATENESS(p99_ns), UNIT_NS, GAUGE, "lateness", "p99",
     "99th percentile of lateness of all deliveries."},
    {LATENESS(p999_ns), UNIT_NS, GAUGE, "lateness", "p99.9",
     "99.9th percentile of lateness of all deliveries."},
    {LATENESS(max_ns), UNIT_NS, GAUGE, "lateness", "max", "Worst lateness of all deliveries."},
    {RECENT_LATENESS(p50_ns), UNIT_NS, GAUGE, NULL, NULL, "Median lateness of recent deliveries."},
    {RECENT_LATENESS(p90_ns), UNIT_NS, GAUGE, NULL, NULL,
     "90th percentile of lateness of recent deliveries."},
    {RECENT_LATENESS(p99_ns), UNIT_NS, GAUGE, NULL, NULL,
     "99th percentile of lateness of recent deliveries."},
    {RECENT_LATENESS(p999_ns), UNIT_NS, GAUGE, NULL, NULL,
     "99.9th percentile of lateness of recent deliveries."},
    {RECENT_LATENESS(max_ns), UNIT_NS, GAUGE, NULL, NULL, "Worst lateness of recent deliveries."},
    {0},
};

const struct figure *find_figure(const struct figure *figures, const char *key)
{
    while (figures->key && strcmp(figures->key, key) != 0)
        figures++;
    assert(figures->key);
    return figures;
}

const char *format_value(int64_t value, enum unit unit, char out[VALUE_TEXT_SIZE])
{
    if (value == UNKNOWN)
        return "-";
    switch (unit) {
    case UNIT_NS:
        return format_duration(value, out);
    case UNIT_BYTES:
        return format_size((uint64_t)value, out);
    case UNIT_PERMILLE:
        snprintf(out, VALUE_TEXT_SIZE, "%.1f%%", (double)value / 10);
        return out;
    case UNIT_YES_NO:
        return value ? "yes" : "no";
    default:
        snprintf(out, VALUE_TEXT_SIZE, "%" PRId64, value);
        return out;
    }
}

const char *format_briefly(int64_t value, enum unit unit, char out[VALUE_TEXT_SIZE])
{
    if (unit != UNIT_NUMBER || value < 100000)
        return format_value(value, unit, out);
    const char *prefix = "kMGTPE";
    double scaled = (double)value / 1000;
    for (; scaled >= 999.5; prefix++)
        scaled /= 1000;
    snprintf(out, VALUE_TEXT_SIZE, "%.3g%c", scaled, *prefix);
    return out;
}

const char *format_figure(const struct figure *figure, const void *owner, char out[VALUE_TEXT_SIZE])
{
    if (figure->unit == UNIT_TEXT)
        return (const char *)owner + figure->offset;
    return format_value(figure_value(figure, owner), figure->unit, out);
}

const char *format_reader(const struct channel_snapshot *channel, char out[VALUE_TEXT_SIZE])
{
    if (channel->reader_pid == UNKNOWN)
        return channel->has_reader ? "yes" : "none";
    return format_value(channel->reader_pid, UNIT_NUMBER, out);
}
