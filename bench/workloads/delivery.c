/* How fast timers come out: many on one deadline, a sustained flow, and none at all. */
#include "bench/workloads/ledger.h"

#include <string.h>

/*
 * Arms every working id and cancels them in random order. That scatters the free slots of a
 * subject with a pool of its own; for the others, the ledger's free ids are that pool.
 */
static void shuffle_free_slots(void)
{
    const uint32_t *order = shuffled_ids(ledger.working);
    int64_t now = now_ns();
    for (uint32_t id = 0; id < ledger.working; id++) {
        subject_arm_at(id, now + BACKGROUND_MAX_NS, now);
    }
    for (uint32_t i = 0; i < ledger.working; i++) {
        subject_cancel(order[i]);
    }
    memcpy(ledger.free_ids, order, ledger.working * sizeof *order);
}

/* Returns the time from the deadline to the last delivery, or -1 if arming took too long. */
static int64_t burst(uint32_t count, int64_t notice_ns)
{
    int64_t at_ns = now_ns() + notice_ns;
    for (uint32_t i = 0; i < count; i++) {
        ledger_arm(at_ns, now_ns());
    }
    bool in_time = now_ns() < at_ns - 25 * MS;
    int64_t took_ns = ledger_collect() - at_ns;
    ledger_settle();
    return in_time ? took_ns : -1;
}

void run_burst(void)
{
    uint32_t count = (uint32_t)setting("timers");
    bool shuffled = setting("shuffled");
    ledger_open(shuffled ? 2 * count : count, 0);
    if (shuffled) {
        shuffle_free_slots();
    }
    struct samples times = samples_make((size_t)setting("repeats"));
    int64_t notice_ns = 35 * MS + count * US;
    while (times.count < times.capacity) {
        int64_t took_ns = burst(count, notice_ns);
        if (took_ns < 0) {
            notice_ns *= 2;
        } else {
            samples_add(&times, took_ns);
        }
    }
    double median_ns = (double)samples_percentile(&times, 50);
    report("last_ns", median_ns);
    report("cost_ns", median_ns / count);
    ledger_close();
}

/* Arms a batch, takes whatever is due, and so on. Returns how many timers were delivered. */
static int64_t flow(int64_t min_ns, int64_t max_ns, int64_t end_ns)
{
    int64_t delivered = 0;
    for (int64_t now = now_ns(); now < end_ns; now = now_ns()) {
        for (int i = 0; i < 4 * BATCH && ledger.free_count > 0; i++) {
            ledger_arm(now + (min_ns == max_ns ? min_ns : random_between(min_ns, max_ns)), now);
        }
        uint32_t before;
        do {
            before = ledger.fired_count;
            subject_poll();
        } while (ledger.fired_count - before >= BATCH / 2 && ledger.fired_count < 16 * BATCH);
        delivered += ledger.fired_count;
        ledger_settle();
    }
    return delivered;
}

/* The delays are longer than any lead, so each of duering's timers goes through its daemon. */
void run_throughput(void)
{
    int64_t min_ns = setting("min_ns");
    int64_t max_ns = setting("max_ns");
    ledger_open((uint32_t)setting("timers"), 0);
    if (min_ns == max_ns) {
        subject_expect_delay(min_ns);
    }
    flow(min_ns, max_ns, now_ns() + 3 * max_ns);
    int64_t start_ns = now_ns();
    int64_t delivered = flow(min_ns, max_ns, start_ns + setting("duration_ns"));
    report("per_second", (double)delivered * 1e9 / (double)(now_ns() - start_ns));
    ledger_close();
}

void run_empty_poll(void)
{
    ledger_open(1, 0);
    int64_t polls = 0;
    int64_t start_ns = now_ns();
    int64_t end_ns = start_ns + setting("duration_ns");
    do {
        for (int i = 0; i < 4096; i++) {
            subject_poll();
        }
        polls += 4096;
    } while (now_ns() < end_ns);
    report("cost_ns", (double)(now_ns() - start_ns) / (double)polls);
    ledger_close();
}
