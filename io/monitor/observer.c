/* Takes snapshots of an instance from outside. No number in shared memory is trusted. */
#include "io/monitor/observer.h"

#include <string.h>
#include <sys/mman.h>

#include "io/cli/allocate.h"
#include "io/monitor/anomaly.h"
#include "io/monitor/census.h"
#include "io/monitor/quantile.h"
#include "io/record/recorder.h"
#include "shm/segment/clock.h"

/* Walking the table takes at most one part in this many of the observer's time. */
enum { WALK_SHARE = 50 };

int observer_open(struct observer *observer, const char *name)
{
    *observer = (struct observer){0};
    return instance_locate(&observer->instance, name);
}

static void forget_segment(struct observer *observer)
{
    instance_unmap(&observer->segment);
    free(observer->snapshot.channels);
    observer->snapshot = (struct snapshot){.total.recent = NOTHING_RECENT,
                                           .anomalies = 1 << NO_DAEMON,
                                           .load_permille = UNKNOWN,
                                           .full_in_ns = UNKNOWN};
    observer->next_walk_at = 0;
}

void observer_close(struct observer *observer)
{
    forget_segment(observer);
    instance_close(&observer->instance);
}

static int map_if_new(struct observer *observer)
{
    struct stat file = {0};
    if (fstatat(observer->instance.directory, SEGMENT_FILE, &file, 0) == 0 &&
        observer->segment.header && file.st_dev == observer->device &&
        file.st_ino == observer->inode)
        return 0;
    forget_segment(observer);
    int status = instance_map(&observer->instance, &observer->segment);
    if (status < 0)
        return status;
    mprotect(observer->segment.header, observer->segment.size, PROT_READ);
    observer->device = file.st_dev;
    observer->inode = file.st_ino;
    return 0;
}

static int follow(struct observer *observer)
{
    instance_close(&observer->instance);
    int status = instance_enter(&observer->instance);
    if (status == 0)
        status = map_if_new(observer);
    if (status < 0)
        forget_segment(observer);
    return status;
}

/* Only damage can put other bytes into a name. */
static void keep_printable(char *text)
{
    for (; *text; text++)
        if (*text <= ' ' || *text > '~' || *text == '"' || *text == '\\')
            *text = '?';
}

static int64_t as_count(uint64_t word)
{
    return (int64_t)(word & INT64_MAX);
}

static void add_count(int64_t *sum, uint64_t word)
{
    *sum = nanos_add(*sum, as_count(word));
}

static int64_t age(int64_t now, int64_t then)
{
    return later(nanos_sub(now, then), 0);
}

static void read_daemon(const struct segment *segment, struct snapshot *s)
{
    const struct daemon_status *status = segment->status;
    int32_t cpu = LOAD(status->cpu);
    memcpy(s->pacing, status->pacing, sizeof status->pacing);
    keep_printable(s->pacing);
    s->pid = s->serving ? LOAD(status->pid) : UNKNOWN;
    s->cpu = s->serving && cpu >= 0 ? cpu : UNKNOWN;
    s->uptime_ns = s->serving ? age(s->taken_at, LOAD(status->started_at)) : UNKNOWN;
    /* Without clients the daemon sleeps, and does not beat. */
    s->heartbeat_age_ns = s->clients ? age(s->taken_at, LOAD(segment->pulse->heartbeat)) : UNKNOWN;
    s->lead_ns = LOAD(status->lead_ns);
    s->recovery_ns = LOAD(status->recovery_ns);
    s->worst_pass_ns = LOAD(status->worst_pass_ns);
    s->cpu_ns = as_count(LOAD(status->cpu_ns));
    s->passes = as_count(LOAD(status->passes));
    s->staged = as_count(LOAD(status->staged));
    s->missed_leads = as_count(LOAD(status->missed_leads));
    s->rebuilds = as_count(LOAD(status->rebuilds));
    s->starts = as_count(LOAD(status->starts));
    s->client_deaths = as_count(LOAD(status->deaths));
}

static void read_recording(const struct recording_status *status, struct recording_snapshot *out)
{
    int error = LOAD(status->error);
    *out = (struct recording_snapshot){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    if (!LOAD(status->on))
        return;
    out->failing = error != 0;
    out->records = as_count(LOAD(status->records));
    out->bytes = as_count(LOAD(status->bytes));
    out->gaps = as_count(LOAD(status->gaps));
    out->lost = as_count(LOAD(status->lost));
    out->unrecorded_clients = LOAD(status->unrecorded_clients);
    if (error)
        snprintf(out->error, sizeof out->error, "%s", recording_error_text(error));
}

static void read_journal(const struct journal_status *status, struct snapshot *s)
{
    struct journal_snapshot *journal = &s->journal;
    *journal = (struct journal_snapshot){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
                                         UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    if (!s->durable)
        return;
    int error = LOAD(status->error);
    int64_t behind_since = LOAD(status->behind_since);
    journal->failing = error != 0;
    snprintf(journal->error, sizeof journal->error, "%s", error ? strerror(error) : "");
    journal->lag_ns = behind_since ? age(s->taken_at, behind_since) : 0;
    journal->commit_ns = LOAD(status->commit_ns);
    journal->bytes = as_count(LOAD(status->bytes));
    journal->timers = as_count(LOAD(status->timers));
    journal->commits = as_count(LOAD(status->commits));
    journal->compactions = as_count(LOAD(status->compactions));
    journal->failures = as_count(LOAD(status->failures));
    FILE *to = fmemopen(journal->directory, sizeof journal->directory - 1, "w");
    if (to) {
        print_text(to, status->directory, strnlen(status->directory, sizeof status->directory));
        fclose(to);
    }
}

static void read_geometry(const struct segment *segment, struct snapshot *s)
{
    s->identity = LOAD(segment->header->identity) | 1;
    s->max_clients = segment->geometry.clients;
    s->slots = segment->geometry.timers;
    s->quota = LOAD(segment->status->quota);
    s->segment_bytes = (int64_t)segment->size;
    s->page_bytes = segment->geometry.page_size;
    s->durable = LOAD(segment->pulse->durable) != 0;
}

static void add_new_channels(struct observer *observer)
{
    struct snapshot *s = &observer->snapshot;
    uint32_t count = segment_channel_count(&observer->segment);
    if (count <= s->channel_count)
        return;
    s->channels = must_allocate(s->channels, count * sizeof *s->channels);
    while (s->channel_count < count) {
        struct channel_snapshot *channel = &s->channels[s->channel_count++];
        *channel =
            (struct channel_snapshot){.activity.recent = NOTHING_RECENT, .usual_arm_rate = UNKNOWN};
        segment_channel_name(&observer->segment, s->channel_count, channel->name);
        keep_printable(channel->name);
    }
}

static void read_seats(const struct segment *segment, struct snapshot *s)
{
    s->clients = 0;
    for (uint32_t i = 0; i < s->channel_count; i++) {
        s->channels[i].has_reader = false;
        s->channels[i].reader_pid = UNKNOWN;
    }
    for (uint32_t place = 0; place < segment->geometry.clients; place++) {
        const struct seat *seat = &segment->seats[place];
        if (LOAD(seat->state) != SEAT_TAKEN)
            continue;
        s->clients++;
        uint32_t i = LOAD(seat->channel) - 1;
        int32_t pid = LOAD(seat->pid);
        if (i < s->channel_count) {
            s->channels[i].has_reader = true;
            s->channels[i].reader_pid = pid > 0 ? pid : UNKNOWN;
        }
    }
}

static void clear_counters(struct activity *activity)
{
    activity->arms = activity->cancels = 0;
    memset(activity->histogram, 0, sizeof activity->histogram);
}

static void summarise(struct activity *activity)
{
    activity->deliveries = histogram_count(activity->histogram);
    activity->lateness = histogram_summary(activity->histogram);
}

static void read_channel(const struct segment *segment, uint32_t channel, struct activity *activity)
{
    clear_counters(activity);
    for (uint32_t place = 0; place <= segment->geometry.clients; place++) {
        const struct traffic *traffic = &place_traffic(segment, place)[channel];
        add_count(&activity->arms, LOAD(traffic->arms));
        add_count(&activity->cancels, LOAD(traffic->cancels));
    }
    for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        activity->histogram[bucket] = as_count(LOAD(segment->counters[channel].lateness[bucket]));
    summarise(activity);
}

static void read_channels(const struct segment *segment, struct snapshot *s)
{
    clear_counters(&s->total);
    for (uint32_t i = 0; i < s->channel_count; i++) {
        struct activity *activity = &s->channels[i].activity;
        read_channel(segment, i + 1, activity);
        s->channels[i].age_ns = age(s->taken_at, LOAD(segment->channels[i + 1].declared_at));
        add_count(&s->total.arms, activity->arms);
        add_count(&s->total.cancels, activity->cancels);
        for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
            add_count(&s->total.histogram[bucket], activity->histogram[bucket]);
    }
    summarise(&s->total);
}

static void walk_when_due(struct observer *observer)
{
    struct snapshot *s = &observer->snapshot;
    if (s->taken_at >= observer->next_walk_at) {
        int64_t cpu_before_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);
        take_census(&observer->segment, s);
        int64_t cost_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
        observer->next_walk_at = s->taken_at + cost_ns * WALK_SHARE;
    }
}

int observer_look(struct observer *observer)
{
    struct snapshot *s = &observer->snapshot;
    const struct segment *segment = &observer->segment;
    int status = follow(observer);
    memcpy(s->name, observer->instance.name, sizeof s->name);
    s->taken_at = read_clock(CLOCK_MONOTONIC);
    if (status < 0)
        return status;
    s->serving = instance_is_locked(&observer->instance, LOCK_SERVING);
    s->standby = instance_is_locked(&observer->instance, LOCK_STANDBY);
    read_geometry(segment, s);
    add_new_channels(observer);
    read_seats(segment, s);
    read_daemon(segment, s);
    read_journal(segment->journal, s);
    read_recording(segment->recording, &s->recording);
    read_channels(segment, s);
    walk_when_due(observer);
    return 0;
}
