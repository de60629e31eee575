/*
 * The detector on seeded, synthetic traces: how often it cries wolf, and how soon it sees a fault.
 * docs/monitoring.md quotes what these tests print.
 */
#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

#include "io/monitor/detector.h"
#include "tests/support/dice.h"

TestSuite(anomaly_traces, .timeout = 120);

enum { SLOTS = 1000000, USUAL_SLOTS = 200000, USUAL_RATE = 100, HOUR_S = 3600 };
enum { HEALTHY_SEEDS = 5, FAULT_SEEDS = 20, GLANCES = 500 };

/* One channel of one instance. A scenario sets the knobs before each step. */
struct trace {
    struct dice dice;
    int second;
    double arm_rate, delivery_rate;
    double median_ns;  /* of a log-normal lateness */
    double slow_share; /* of deliveries that are a few milliseconds late instead */
    bool in_burst;
    struct channel_snapshot channel;
    struct snapshot snapshot;
    struct detector detector;
};

typedef void scenario(struct trace *trace);

static double uniform(struct trace *t)
{
    return ((double)(roll_bits(&t->dice) >> 11) + 0.5) / 0x1p53;
}

static double normal(struct trace *t)
{
    double radius = sqrt(-2 * log(uniform(t)));
    return radius * cos(2 * M_PI * uniform(t));
}

static int64_t poisson(struct trace *t, double mean)
{
    if (mean > 30)
        return llround(fmax(mean + sqrt(mean) * normal(t), 0));
    int64_t count = 0;
    for (double left = mean; (left += log(uniform(t))) > 0;)
        count++;
    return count;
}

static void advance(struct trace *t, int64_t span_ns)
{
    double seconds = (double)span_ns / SECOND;
    struct activity *activity = &t->channel.activity;
    activity->arms += poisson(t, t->arm_rate * seconds);
    for (int64_t left = poisson(t, t->delivery_rate * seconds); left; left--) {
        double median_ns = uniform(t) < t->slow_share ? 3e6 : t->median_ns;
        activity->histogram[histogram_bucket((uint64_t)(median_ns * exp(normal(t))))]++;
        activity->deliveries++;
    }
    t->channel.age_ns += span_ns;
    t->snapshot.walked_at = t->snapshot.taken_at += span_ns;
}

static uint32_t step(struct trace *t, scenario *play, int64_t span_ns)
{
    play(t);
    advance(t, span_ns);
    t->second++;
    detector_sample(&t->detector, &t->snapshot);
    return t->snapshot.anomalies | t->channel.anomalies;
}

static void begin(struct trace *t, uint64_t seed)
{
    *t = (struct trace){.dice = {mix(seed + 1)}, .detector.limits = DEFAULT_LIMITS};
    t->channel.has_reader = true;
    t->snapshot = (struct snapshot){.identity = 1,
                                    .serving = true,
                                    .slots = SLOTS,
                                    .slots_used = USUAL_SLOTS,
                                    .channel_count = 1,
                                    .channels = &t->channel};
}

/* ---- Healthy traffic ---- */

static void steady(struct trace *t)
{
    t->arm_rate = t->delivery_rate = USUAL_RATE * exp(0.2 * normal(t));
    t->median_ns = 100;
    t->slow_share = 0.001;
}

static void sparse(struct trace *t)
{
    steady(t);
    t->arm_rate = t->delivery_rate = 0.5;
    t->median_ns = 30000;
}

/* The rate and the lateness swing by a factor of 9 in half an hour. */
static void drifting(struct trace *t)
{
    double factor = pow(3, sin(2 * M_PI * t->second / HOUR_S));
    steady(t);
    t->arm_rate = t->delivery_rate *= factor;
    t->median_ns = 20000 * factor;
}

/* Twice a minute the host stalls for up to 300 ms, or a schedule is loaded or cancelled. */
static void hiccups(struct trace *t)
{
    steady(t);
    t->channel.activity.census.oldest_overdue_ns = 0;
    if (uniform(t) < 1.0 / 30) {
        t->slow_share = 0.3 * uniform(t);
        t->channel.activity.census.oldest_overdue_ns = (int64_t)(t->slow_share * SECOND);
    }
    if (uniform(t) < 1.0 / 30) {
        bool loads = t->snapshot.slots_used == USUAL_SLOTS;
        t->snapshot.slots_used = loads ? 3 * USUAL_SLOTS : USUAL_SLOTS;
        t->arm_rate += loads ? 2 * USUAL_SLOTS : 0;
    }
}

/* Twenty times as busy for 5 s in every 20, on average. */
static void bursty(struct trace *t)
{
    steady(t);
    t->in_burst ^= uniform(t) < (t->in_burst ? 1.0 / 5 : 1.0 / 15);
    t->arm_rate *= t->in_burst ? 20 : 1;
}

static int count_alarms(scenario *play, const char *name)
{
    int alarms = 0, last = 0;
    for (int seed = 0; seed < HEALTHY_SEEDS; seed++) {
        struct trace t;
        begin(&t, seed);
        for (uint32_t before = 0; t.second < HOUR_S;) {
            uint32_t now = step(&t, play, SECOND);
            alarms += __builtin_popcount(now & ~before);
            last = now ? (int)later(last, t.second) : last;
            before = now;
        }
        detector_close(&t.detector);
    }
    printf("%-16s %d false alarms in %d hours, none after second %d\n", name, alarms, HEALTHY_SEEDS,
           last);
    return alarms;
}

Test(anomaly_traces, false_alarms)
{
    cr_expect_eq(count_alarms(steady, "steady"), 0);
    cr_expect_eq(count_alarms(sparse, "sparse"), 0);
    cr_expect_eq(count_alarms(drifting, "drifting"), 0);
    cr_expect_eq(count_alarms(hiccups, "hiccups"), 0);
    cr_expect_leq(count_alarms(bursty, "bursty"), 14);
}

/* ---- Faults ---- */

static void all_late(struct trace *t)
{
    steady(t);
    t->median_ns = 50000;
}

static void fifth_late(struct trace *t)
{
    steady(t);
    t->slow_share = 0.2;
}

static void surge(struct trace *t)
{
    steady(t);
    t->arm_rate *= 10;
}

static void runaway(struct trace *t)
{
    steady(t);
    t->arm_rate *= 50;
}

static void silence(struct trace *t)
{
    steady(t);
    t->arm_rate = 0;
}

static void reader_stops(struct trace *t)
{
    steady(t);
    t->delivery_rate = 0;
    t->channel.activity.census.oldest_overdue_ns += SECOND;
}

static void reader_dies(struct trace *t)
{
    reader_stops(t);
    t->channel.has_reader = false;
}

static void reader_at_half_speed(struct trace *t)
{
    steady(t);
    t->delivery_rate /= 2;
    t->channel.activity.census.oldest_overdue_ns += SECOND / 2;
}

static void never_acknowledged(struct trace *t)
{
    steady(t);
    t->channel.activity.census.oldest_held_ns += SECOND;
}

/* Arms would fail after 70 s. */
static void leak(struct trace *t)
{
    steady(t);
    t->snapshot.slots_used += poisson(t, 10000);
}

static int steps_until(struct trace *t, scenario *play, enum anomaly kind, bool raised)
{
    int steps = 1;
    while (has_anomaly(step(t, play, SECOND), kind) != raised && steps < HOUR_S)
        steps++;
    return steps;
}

static void warm_up(struct trace *t, uint64_t seed)
{
    begin(t, seed);
    while (t->second < 60)
        cr_assert_eq(step(t, steady, SECOND), 0);
}

static int worst_seconds(scenario *fault, enum anomaly kind, const char *name)
{
    int worst = 0, sum = 0;
    for (int seed = 0; seed < FAULT_SEEDS; seed++) {
        struct trace t;
        warm_up(&t, seed);
        int seconds = steps_until(&t, fault, kind, true);
        sum += seconds;
        worst = (int)later(worst, seconds);
        detector_close(&t.detector);
    }
    printf("%-22s seen after %.1f s on average, %d s at worst\n", name, (double)sum / FAULT_SEEDS,
           worst);
    return worst;
}

#define SEEN_WITHIN(seconds, fault, kind) cr_expect_leq(worst_seconds(fault, kind, #fault), seconds)

Test(anomaly_traces, time_to_detect)
{
    SEEN_WITHIN(2, reader_dies, NO_READER);
    SEEN_WITHIN(3, reader_stops, READER_STALLED);
    SEEN_WITHIN(4, reader_at_half_speed, READER_BEHIND);
    SEEN_WITHIN(31, never_acknowledged, HELD_TOO_LONG);
    SEEN_WITHIN(3, all_late, LATENESS_HIGH);
    SEEN_WITHIN(3, fifth_late, LATENESS_HIGH);
    SEEN_WITHIN(3, surge, ARM_RATE_HIGH);
    SEEN_WITHIN(3, silence, ARM_RATE_LOW);
    SEEN_WITHIN(12, leak, TABLE_FILLING);
}

static void check_life_of_alarm(scenario *fault, enum anomaly kind)
{
    struct trace t;
    warm_up(&t, 1);
    steps_until(&t, fault, kind, true);
    cr_expect_eq(steps_until(&t, steady, kind, false), CONFIRMATIONS);
    detector_close(&t.detector);
    warm_up(&t, 1);
    steps_until(&t, fault, kind, true);
    int lasted = steps_until(&t, fault, kind, false);
    printf("%-22s stays for %d s\n", anomaly_name(kind), lasted);
    cr_expect(lasted > 120 && lasted < 900, "%d s", lasted);
    detector_close(&t.detector);
}

Test(anomaly_traces, an_alarm_ends_with_its_fault_or_when_that_has_become_usual)
{
    check_life_of_alarm(all_late, LATENESS_HIGH);
    check_life_of_alarm(surge, ARM_RATE_HIGH);
    check_life_of_alarm(silence, ARM_RATE_LOW);
}

/* ---- A single stat: three samples against the channel's whole life ---- */

static int glances_with_alarm(scenario *play, const char *name)
{
    int alarms = 0;
    for (int seed = 0; seed < GLANCES; seed++) {
        struct trace t;
        begin(&t, seed);
        steady(&t);
        advance(&t, 10 * SECOND);
        detector_sample(&t.detector, &t.snapshot);
        play(&t);
        for (int i = 0; i < CONFIRMATIONS; i++) {
            advance(&t, 500 * MILLISECOND); /* as `stat --sample 1.5s` does */
            detector_sample(&t.detector, &t.snapshot);
        }
        alarms += t.channel.anomalies != 0;
        detector_close(&t.detector);
    }
    printf("%-16s %d of %d glances raise an alarm\n", name, alarms, GLANCES);
    return alarms;
}

Test(anomaly_traces, a_single_glance)
{
    cr_expect_eq(glances_with_alarm(steady, "steady"), 0);
    cr_expect_eq(glances_with_alarm(all_late, "all_late"), GLANCES);
    cr_expect_geq(glances_with_alarm(runaway, "runaway"), GLANCES - 2);
}

/* ---- Single rules ---- */

Test(anomaly_traces, a_deadline_long_past_is_not_the_readers_fault)
{
    struct trace t;
    warm_up(&t, 1);
    t.channel.activity.census.oldest_overdue_ns = HOUR;
    cr_assert_eq(step(&t, steady, SECOND), 0);
    cr_assert(detector_wants_walk(&t.detector));
    t.snapshot.taken_at += SECOND; /* a large table's census is not renewed each time */
    detector_sample(&t.detector, &t.snapshot);
    cr_assert_eq(t.channel.anomalies, 0);
    detector_close(&t.detector);
}

Test(anomaly_traces, nor_is_a_daemon_that_does_not_fire)
{
    struct trace t;
    warm_up(&t, 1);
    t.snapshot.heartbeat_age_ns = 2 * SECOND;
    for (int i = 0; i < 5; i++)
        cr_assert_eq(step(&t, reader_stops, SECOND), 1 << DAEMON_STALLED);
    t.snapshot.serving = false;
    cr_assert_eq(step(&t, reader_stops, SECOND), 1 << NO_DAEMON);
    detector_close(&t.detector);
}
