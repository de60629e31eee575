/* Learns a channel's usual lateness and arm rate, and judges samples against them. */
#include "io/monitor/baseline.h"

#include <math.h>
#include <string.h>

#include "io/monitor/quantile.h"

#define MEMORY_NS (300 * SECOND) /* of a baseline */
#define LONGEST_WINDOW_NS MINUTE
#define WARM_UP_NS (10 * SECOND)
#define LONGEST_BURST_NS (30 * SECOND)
#define WHOLE 1e9

enum { LEAST_WINDOW = 10, LEAST_LEARNED = 100 }; /* deliveries */
enum { MEDIAN_FACTOR = 8, MEDIAN_FLOOR_NS = 10000, TAIL_FACTOR = 4, TAIL_FLOOR_NS = 100000 };
enum { RATE_FACTOR = 5, RATE_DEVIATIONS = 4, LIFETIME_FACTOR = 20, LEAST_ARMS = 50 };
enum { SLOWER_WHILE_RAISED = 10 };

static void alarm_vote(struct alarm *alarm, enum verdict verdict)
{
    alarm->streak = verdict == alarm->candidate ? alarm->streak + 1 : 1;
    alarm->candidate = verdict;
    if (alarm->streak >= CONFIRMATIONS) {
        alarm->streak = CONFIRMATIONS;
        alarm->raised = verdict;
    }
}

/* ---- Lateness ---- */

static void learn_lateness(struct lateness_baseline *baseline, const int64_t *window, double least)
{
    double count = (double)histogram_count(window);
    if (count == 0)
        return;
    baseline->learned += count;
    double weight = fmin(fmax(least, count / baseline->learned), 1);
    for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        baseline->shares[bucket] = (int64_t)((1 - weight) * (double)baseline->shares[bucket] +
                                             weight * WHOLE * (double)window[bucket] / count);
}

void lateness_start(struct lateness_baseline *baseline, const int64_t histogram[HISTOGRAM_BUCKETS],
                    int64_t now)
{
    *baseline = (struct lateness_baseline){.marked_at = now, .judged = NO_LATENESS};
    memcpy(baseline->mark, histogram, sizeof baseline->mark);
    learn_lateness(baseline, histogram, 1);
}

/* Half of the events, or a tenth, have to be far out: one hiccup of the host is no anomaly. */
static bool is_too_late(struct lateness window, struct lateness usual)
{
    return window.p50_ns >
               later(later(MEDIAN_FACTOR * usual.p50_ns, 2 * usual.p90_ns), MEDIAN_FLOOR_NS) ||
           window.p90_ns > later(TAIL_FACTOR * usual.p99_ns, TAIL_FLOOR_NS);
}

static void judge_window(struct lateness_baseline *baseline, const int64_t *window, int64_t now)
{
    struct lateness seen = histogram_summary(window);
    bool late = baseline->learned >= LEAST_LEARNED &&
                is_too_late(seen, histogram_summary(baseline->shares));
    if (!baseline->alarm.raised)
        baseline->raised_at = now;
    alarm_vote(&baseline->alarm, late ? TOO_HIGH : USUAL);
    if (!late)
        learn_lateness(baseline, window, (double)(now - baseline->marked_at) / MEMORY_NS);
    else if (now - baseline->raised_at < MEMORY_NS)
        baseline->judged = seen;
    else /* it has lasted long enough to be the new normal */
        learn_lateness(baseline, window, 1);
}

void lateness_sample(struct lateness_baseline *baseline, const int64_t histogram[HISTOGRAM_BUCKETS],
                     int64_t now)
{
    int64_t window[HISTOGRAM_BUCKETS];
    histogram_since(window, histogram, baseline->mark);
    if (histogram_count(window) >= LEAST_WINDOW)
        judge_window(baseline, window, now);
    else if (now - baseline->marked_at >= LONGEST_WINDOW_NS)
        baseline->alarm = (struct alarm){0}; /* too quiet to judge */
    else
        return;
    memcpy(baseline->mark, histogram, sizeof baseline->mark);
    baseline->marked_at = now;
}

/* ---- Arm rate ---- */

void rate_start(struct rate_baseline *baseline, int64_t count, int64_t age_ns)
{
    bool known = count > 0 && age_ns >= SECOND;
    *baseline = (struct rate_baseline){.lifetime_average =
                                           known ? (double)count * SECOND / (double)age_ns : -1};
}

static bool is_warm(const struct rate_baseline *baseline)
{
    return baseline->seconds >= (double)WARM_UP_NS / SECOND;
}

static double usual_rate(const struct rate_baseline *baseline)
{
    return is_warm(baseline) ? expm1(baseline->mean) : baseline->lifetime_average;
}

int64_t rate_usual(const struct rate_baseline *baseline)
{
    return usual_rate(baseline) < 0 ? UNKNOWN : llround(fmin(usual_rate(baseline), 1e18));
}

/* In logarithms. A channel that often swings widely is allowed to. */
static double tolerance(const struct rate_baseline *baseline)
{
    return fmax(log(RATE_FACTOR), RATE_DEVIATIONS * sqrt(baseline->variance));
}

static enum verdict judge_rate(const struct rate_baseline *baseline, double count, double seconds)
{
    double expected = usual_rate(baseline) * seconds;
    if (expected < 0 || fmax(count, expected) < LEAST_ARMS)
        return USUAL;
    /* An average says nothing of swings, so it needs a wider margin and cannot tell a lull. */
    if (!is_warm(baseline))
        return count > LIFETIME_FACTOR * expected ? TOO_HIGH : USUAL;
    double deviation = log1p(count / seconds) - baseline->mean;
    if (fabs(deviation) <= tolerance(baseline))
        return USUAL;
    return deviation > 0 ? TOO_HIGH : TOO_LOW;
}

static void learn_rate(struct rate_baseline *baseline, double count, double seconds)
{
    double deviation = log1p(count / seconds) - baseline->mean;
    double weight = seconds / (baseline->seconds + seconds);
    if (is_warm(baseline) && baseline->alarm.candidate != USUAL) {
        /* An outlier must not become the baseline before it is reported, nor soon after. */
        deviation = copysign(tolerance(baseline), deviation);
        weight = fmin(seconds * SECOND / MEMORY_NS, 1);
        weight /= baseline->alarm.raised ? SLOWER_WHILE_RAISED : 1;
    }
    baseline->mean = fmax(baseline->mean + weight * deviation, 0);
    baseline->variance = (1 - weight) * (baseline->variance + weight * deviation * deviation);
    baseline->seconds = fmin(baseline->seconds + seconds, (double)MEMORY_NS / SECOND);
}

/* An alarm that passes by itself was a burst. It counts in full, so that a habit is soon learned.
 */
static void learn_bursts(struct rate_baseline *baseline, double count, double seconds)
{
    if (!is_warm(baseline))
        return;
    if (baseline->alarm.candidate != USUAL) {
        baseline->swing += pow(log1p(count / seconds) - baseline->mean, 2) * seconds;
        baseline->swing_seconds += seconds;
        return;
    }
    if (baseline->alarm.raised && baseline->swing_seconds * SECOND < LONGEST_BURST_NS)
        baseline->variance += baseline->swing * SECOND / MEMORY_NS;
    baseline->swing = baseline->swing_seconds = 0;
}

void rate_sample(struct rate_baseline *baseline, int64_t count, int64_t span_ns)
{
    double seconds = (double)span_ns / SECOND;
    alarm_vote(&baseline->alarm, judge_rate(baseline, (double)count, seconds));
    learn_bursts(baseline, (double)count, seconds);
    learn_rate(baseline, (double)count, seconds);
}
