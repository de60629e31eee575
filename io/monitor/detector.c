/* Finds anomalies in a series of snapshots. docs/monitoring.md states the rules. */
#include "io/monitor/detector.h"

#include <math.h>
#include <string.h>

#include "io/cli/allocate.h"
#include "io/monitor/quantile.h"

#define RECENT_NS (10 * SECOND)
#define STALLED_DAEMON_NS SECOND
#define FILLING_HORIZON_NS MINUTE

/* Of the table. By default, one client's arms fail at the last. */
enum { GROWING_PERCENT = 25, FILLING_PERCENT = 80, FULL_PERCENT = 90 };

/* A timer that was armed with a deadline long past looks overdue to one walk, but not to two. */
enum { OVERDUE_WALKS = 2 };

static uint32_t bit_if(bool condition, enum anomaly kind)
{
    return (uint32_t)condition << kind;
}

static int64_t increase(int64_t now, int64_t then)
{
    return later(now - then, 0);
}

/* `scale` times the increase in each nanosecond. */
static int64_t rate(int64_t now, int64_t then, int64_t span_ns, int64_t scale)
{
    return llround(fmin((double)increase(now, then) * (double)scale / (double)span_ns, 1e18));
}

static void remember_counters(struct activity_history *history, const struct activity *activity)
{
    history->arms = activity->arms;
    history->cancels = activity->cancels;
    history->deliveries = activity->deliveries;
}

static void start_activity(struct activity_history *history, const struct activity *activity,
                           int64_t now)
{
    remember_counters(history, activity);
    memcpy(history->older, activity->histogram, sizeof history->older);
    memcpy(history->newer, activity->histogram, sizeof history->newer);
    history->newer_at = now;
}

static void sample_activity(struct activity_history *history, struct activity *activity,
                            int64_t now, int64_t span_ns)
{
    struct recent *recent = &activity->recent;
    recent->arm_rate = rate(activity->arms, history->arms, span_ns, SECOND);
    recent->cancel_rate = rate(activity->cancels, history->cancels, span_ns, SECOND);
    recent->delivery_rate = rate(activity->deliveries, history->deliveries, span_ns, SECOND);
    remember_counters(history, activity);
    if (now - history->newer_at >= RECENT_NS) {
        memcpy(history->older, history->newer, sizeof history->older);
        memcpy(history->newer, activity->histogram, sizeof history->newer);
        history->newer_at = now;
    }
    histogram_since(recent->histogram, activity->histogram, history->older);
    recent->lateness = histogram_summary(recent->histogram);
}

static void start_channel(struct channel_history *history, const struct channel_snapshot *channel,
                          int64_t now)
{
    *history = (struct channel_history){.delivered_at = LONG_AGO};
    start_activity(&history->activity, &channel->activity, now);
    lateness_start(&history->lateness, channel->activity.histogram, now);
    rate_start(&history->arm_rate, channel->activity.arms, channel->age_ns);
}

static void sample_channel(struct channel_history *history, struct channel_snapshot *channel,
                           int64_t now, int64_t span_ns)
{
    struct activity *activity = &channel->activity;
    if (activity->deliveries != history->activity.deliveries)
        history->delivered_at = now;
    rate_sample(&history->arm_rate, increase(activity->arms, history->activity.arms), span_ns);
    lateness_sample(&history->lateness, activity->histogram, now);
    sample_activity(&history->activity, activity, now, span_ns);
}

static uint32_t judge_reader(const struct detector *detector, const struct snapshot *snapshot,
                             const struct channel_snapshot *channel,
                             struct channel_history *history)
{
    int64_t limit_ns = detector->limits.overdue_ns;
    bool fires = !has_anomaly(snapshot->anomalies, NO_DAEMON) &&
                 !has_anomaly(snapshot->anomalies, DAEMON_STALLED);
    bool overdue = fires && channel->activity.census.oldest_overdue_ns > limit_ns;
    if (!overdue || !channel->has_reader) {
        history->overdue_walks = 0;
        return bit_if(overdue, NO_READER);
    }
    if (snapshot->walked_at != detector->walked_at && history->overdue_walks < OVERDUE_WALKS)
        history->overdue_walks++;
    bool quiet = nanos_sub(snapshot->taken_at, history->delivered_at) > limit_ns;
    return bit_if(history->overdue_walks == OVERDUE_WALKS, quiet ? READER_STALLED : READER_BEHIND);
}

static void judge_channel(const struct detector *detector, const struct snapshot *snapshot,
                          struct channel_snapshot *channel, struct channel_history *history)
{
    channel->usual_arm_rate = rate_usual(&history->arm_rate);
    channel->usual_lateness = histogram_summary(history->lateness.shares);
    channel->judged_lateness = history->lateness.judged;
    channel->anomalies =
        judge_reader(detector, snapshot, channel, history) |
        bit_if(channel->activity.census.oldest_held_ns > detector->limits.held_ns, HELD_TOO_LONG) |
        bit_if(history->lateness.alarm.raised == TOO_HIGH, LATENESS_HIGH) |
        bit_if(history->arm_rate.alarm.raised == TOO_HIGH, ARM_RATE_HIGH) |
        bit_if(history->arm_rate.alarm.raised == TOO_LOW, ARM_RATE_LOW);
}

static void sample_growth(struct detector *detector, const struct snapshot *snapshot)
{
    memmove(detector->growth + 1, detector->growth, sizeof detector->growth - sizeof(double));
    detector->growth[0] = (double)(snapshot->slots_used - detector->slots_used) /
                          (double)(snapshot->walked_at - detector->walked_at);
}

/* By the slowest growth of the last few walks, so that loading a schedule is no trend. */
static int64_t time_until_full(const struct detector *detector, const struct snapshot *snapshot)
{
    double growth = detector->growth[0];
    for (int i = 1; i < GROWTH_WALKS; i++)
        growth = fmin(growth, detector->growth[i]);
    int64_t room = snapshot->slots * FULL_PERCENT / 100 - snapshot->slots_used;
    return growth > 0 && room > 0 ? (int64_t)fmin((double)room / growth, 1e18) : UNKNOWN;
}

static void judge_instance(const struct detector *detector, struct snapshot *s)
{
    int64_t percent = s->slots ? s->slots_used * 100 / s->slots : 0;
    s->full_in_ns = time_until_full(detector, s);
    bool soon = s->full_in_ns != UNKNOWN && s->full_in_ns < FILLING_HORIZON_NS;
    bool filling = percent >= (soon ? GROWING_PERCENT : FILLING_PERCENT);
    s->anomalies = bit_if(!s->serving, NO_DAEMON) |
                   bit_if(s->serving && s->heartbeat_age_ns > STALLED_DAEMON_NS, DAEMON_STALLED) |
                   bit_if(s->serving && s->journal.failing > 0, JOURNAL_FAILING) |
                   bit_if(filling || quota_is_nearly_used(s), TABLE_FILLING);
}

static void sample_instance(struct detector *detector, struct snapshot *s, int64_t span_ns)
{
    sample_activity(&detector->total, &s->total, s->taken_at, span_ns);
    s->load_permille = s->serving && s->starts == detector->starts
                           ? earlier(rate(s->cpu_ns, detector->cpu_ns, span_ns, 1000), 1000)
                           : UNKNOWN;
    if (s->walked_at > detector->walked_at)
        sample_growth(detector, s);
    for (uint32_t i = 0; i < detector->channel_count; i++)
        sample_channel(&detector->channels[i], &s->channels[i], s->taken_at, span_ns);
}

static void start_new_channels(struct detector *detector, const struct snapshot *s)
{
    if (s->channel_count == detector->channel_count)
        return;
    detector->channels =
        must_allocate(detector->channels, s->channel_count * sizeof *detector->channels);
    for (uint32_t i = detector->channel_count; i < s->channel_count; i++)
        start_channel(&detector->channels[i], &s->channels[i], s->taken_at);
    detector->channel_count = s->channel_count;
}

void detector_sample(struct detector *detector, struct snapshot *snapshot)
{
    if (snapshot->identity != detector->identity ||
        snapshot->channel_count < detector->channel_count || !snapshot->identity) {
        detector_close(detector);
        detector->identity = snapshot->identity;
        start_activity(&detector->total, &snapshot->total, snapshot->taken_at);
    } else if (snapshot->taken_at > detector->sampled_at) {
        sample_instance(detector, snapshot, snapshot->taken_at - detector->sampled_at);
    }
    start_new_channels(detector, snapshot);
    judge_instance(detector, snapshot);
    for (uint32_t i = 0; i < snapshot->channel_count; i++)
        judge_channel(detector, snapshot, &snapshot->channels[i], &detector->channels[i]);
    detector->sampled_at = snapshot->taken_at;
    detector->walked_at = snapshot->walked_at;
    detector->cpu_ns = snapshot->cpu_ns;
    detector->starts = snapshot->starts;
    detector->slots_used = snapshot->slots_used;
}

bool detector_wants_walk(const struct detector *detector)
{
    for (uint32_t i = 0; i < detector->channel_count; i++)
        if (detector->channels[i].overdue_walks == OVERDUE_WALKS - 1)
            return true;
    return false;
}

void detector_close(struct detector *detector)
{
    struct detector_limits limits = detector->limits;
    free(detector->channels);
    memset(detector, 0, sizeof *detector);
    detector->limits = limits;
}
