/*
 * How late timers fire. The load is an open loop: arrivals and deadlines follow a schedule that
 * does not wait for the subject, so that a stall cannot hide its own samples.
 */
#include "bench/workloads/ledger.h"

#include <math.h>

#define ACK_TIMEOUT_NS (200 * MS)
#define BURST_PERIOD_NS (100 * MS)
#define ORDERS 64

/* Poisson arrivals of one kind of work. */
struct stream {
    double per_second;
    void (*arrive)(const struct stream *stream);
    int64_t min_ns;
    int64_t max_ns;
    int64_t next_ns;
};

static int64_t random_gap_ns(double per_second)
{
    return (int64_t)(-log(random_fraction()) * 1e9 / per_second);
}

/* Room for every timer of the run at once, so that no stall can exhaust it. */
static uint32_t most_arrivals(int64_t per_second)
{
    return (uint32_t)(per_second * setting("duration_ns") / SECOND * 5 / 4 + 1000);
}

static void arm_one_shot(const struct stream *stream)
{
    int64_t at_ns = stream->next_ns + random_between(stream->min_ns, stream->max_ns);
    ledger_arm(at_ns, now_ns());
}

static void join_next_burst(const struct stream *stream)
{
    int64_t at_ns = ((stream->next_ns + stream->min_ns) / BURST_PERIOD_NS + 1) * BURST_PERIOD_NS;
    ledger_arm(at_ns, now_ns());
}

static void replace_background(const struct stream *stream, int64_t index)
{
    uint32_t id = ledger.working + (uint32_t)index;
    subject_cancel(id);
    subject_arm_after(id, random_between(stream->min_ns, stream->max_ns));
}

static void acknowledge_order(const struct stream *stream)
{
    static uint32_t turn;
    replace_background(stream, turn++ % ORDERS);
}

static void amend_resting_order(const struct stream *stream)
{
    replace_background(stream, random_between(ORDERS, ledger.pending - 1));
}

/* Only a stall as long as the timeout lets an order's timer fire. It goes back among the rest. */
static void settle_with_orders(void)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < ledger.fired_count; i++) {
        uint32_t id = ledger.fired[i];
        if (id - ledger.working < ORDERS) {
            subject_arm_after(id, BACKGROUND_MIN_NS);
        } else {
            ledger.fired[kept] = id;
            ledger.fired_ns[kept++] = ledger.fired_ns[i];
        }
    }
    ledger.fired_count = kept;
    ledger_settle();
}

/* Looking at the schedule costs a clock read, so the loop does it only about once a microsecond. */
static int64_t polls_a_microsecond(void)
{
    int64_t quickest_ns = INT64_MAX;
    for (int trial = 0; trial < 20; trial++) {
        int64_t start_ns = now_ns();
        for (int i = 0; i < 100; i++) {
            subject_poll();
        }
        int64_t took_ns = now_ns() - start_ns;
        quickest_ns = took_ns < quickest_ns ? took_ns : quickest_ns;
    }
    return 100 * US / quickest_ns + 1;
}

static struct stream *earliest(struct stream *streams, size_t count)
{
    struct stream *best = streams;
    for (size_t i = 1; i < count; i++) {
        best = streams[i].next_ns < best->next_ns ? &streams[i] : best;
    }
    return best;
}

static void play(struct stream *streams, size_t count)
{
    int64_t polls = polls_a_microsecond();
    int64_t start_ns = now_ns();
    int64_t end_ns = start_ns + setting("duration_ns");
    for (size_t i = 0; i < count; i++) {
        streams[i].next_ns = start_ns + random_gap_ns(streams[i].per_second);
    }
    struct stream *next = earliest(streams, count);
    while (next->next_ns < end_ns) {
        bool arrived = now_ns() >= next->next_ns;
        if (arrived) {
            next->arrive(next);
            next->next_ns += random_gap_ns(next->per_second);
            next = earliest(streams, count);
        }
        for (int64_t i = arrived ? 1 : polls; i > 0; i--) {
            subject_poll();
        }
        if (ledger.fired_count) {
            settle_with_orders();
        }
    }
}

void run_lateness(void)
{
    struct stream stream = {.per_second = (double)setting("per_second"),
                            .arrive = arm_one_shot,
                            .min_ns = setting("min_ns"),
                            .max_ns = setting("max_ns")};
    uint32_t timers = most_arrivals(setting("per_second"));
    ledger_open(timers, timers);
    play(&stream, 1);
    ledger_close();
}

/* The floor has no background, and so none of the two streams that churn it. */
void run_mixed(void)
{
    struct stream streams[] = {
        {10000, arm_one_shot, 25 * MS, 45 * MS, 0},
        {10000, arm_one_shot, 5 * US, 200 * US, 0},
        {10000, join_next_burst, 25 * MS, 0, 0},
        {200000, acknowledge_order, ACK_TIMEOUT_NS, ACK_TIMEOUT_NS, 0},
        {20000, amend_resting_order, BACKGROUND_MIN_NS, BACKGROUND_MAX_NS, 0},
    };
    uint32_t timers = most_arrivals(30000);
    ledger_open(timers, timers);
    subject_expect_delay(ACK_TIMEOUT_NS);
    play(streams, ledger.pending ? 5 : 3);
    for (uint32_t order = 0; ledger.pending && order < ORDERS; order++) {
        subject_cancel(ledger.working + order);
    }
    ledger_close();
}

/* A sleeping reader can arm only when it wakes, so it keeps 45 ms of a fixed schedule armed. */
void run_sleeping(void)
{
    double per_second = (double)setting("per_second");
    uint32_t timers = most_arrivals(setting("per_second"));
    ledger_open(timers, timers);
    int64_t daemon_ns = subject_daemon_cpu_ns();
    int64_t reader_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    int64_t start_ns = now_ns();
    int64_t next_ns = start_ns + 25 * MS;
    int64_t end_ns = next_ns + setting("duration_ns");
    while (next_ns < end_ns) {
        while (next_ns < end_ns && (next_ns < now_ns() + 45 * MS || !ledger.outstanding)) {
            ledger_arm(next_ns, now_ns());
            next_ns += random_gap_ns(per_second);
        }
        subject_wait();
        ledger_settle();
    }
    double percent = 100 / (double)(ledger_collect() - start_ns);
    report("reader_cpu_%", (double)(read_clock(CLOCK_PROCESS_CPUTIME_ID) - reader_ns) * percent);
    if (daemon_ns >= 0) {
        report("daemon_cpu_%", (double)(subject_daemon_cpu_ns() - daemon_ns) * percent);
    }
    ledger_close();
}
