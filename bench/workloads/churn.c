/*
 * The cost of putting a timer off: by cancel + arm, singly or in batches, or by rearm. The timers
 * are either BATCH recent ones with one timeout, or the whole background in random order. The loop
 * reads the clock and polls once every 256 operations, and that is part of the figure.
 */
#include "bench/workloads/ledger.h"

#define BATCHES_A_POLL 4

typedef void batch_step(const uint32_t *ids, const int64_t *delays_ns, int64_t now);

static void replace_at(const uint32_t *ids, const int64_t *delays_ns, int64_t now)
{
    for (int i = 0; i < BATCH; i++) {
        subject_cancel(ids[i]);
        subject_arm_at(ids[i], now + delays_ns[i], now);
    }
}

static void replace_after(const uint32_t *ids, const int64_t *delays_ns, int64_t now)
{
    (void)now;
    for (int i = 0; i < BATCH; i++) {
        subject_cancel(ids[i]);
        subject_arm_after(ids[i], delays_ns[i]);
    }
}

static void rearm_at(const uint32_t *ids, const int64_t *delays_ns, int64_t now)
{
    for (int i = 0; i < BATCH; i++) {
        subject_rearm_at(ids[i], now + delays_ns[i], now);
    }
}

static void rearm_after(const uint32_t *ids, const int64_t *delays_ns, int64_t now)
{
    (void)now;
    for (int i = 0; i < BATCH; i++) {
        subject_rearm_after(ids[i], delays_ns[i]);
    }
}

static batch_step *chosen_step(void)
{
    bool cached = setting_is("clock", "cached");
    if (setting_is("by", "batch")) {
        return subject_replace_batch;
    }
    if (setting_is("by", "rearm")) {
        return cached ? rearm_at : rearm_after;
    }
    return cached ? replace_at : replace_after;
}

struct picks {
    uint32_t count;
    uint32_t *ids;
    int64_t *delays_ns;
    uint32_t cursor;
    int64_t timeout_ns; /* 0: the picks are the background */
};

static struct picks make_picks(int64_t timeout_ns)
{
    struct picks picks = {.count = timeout_ns ? BATCH : ledger.pending, .timeout_ns = timeout_ns};
    require(picks.count >= BATCH, "too few timers to pick from");
    picks.ids = shuffled_ids(picks.count);
    picks.delays_ns = allocate(picks.count, sizeof *picks.delays_ns);
    for (uint32_t i = 0; i < picks.count; i++) {
        picks.ids[i] += timeout_ns ? 0 : ledger.working;
        picks.delays_ns[i] =
            timeout_ns ? timeout_ns : random_between(BACKGROUND_MIN_NS, BACKGROUND_MAX_NS);
    }
    return picks;
}

/* A short timeout does run out when the host stalls the loop. */
static void revive_fired(const struct picks *picks)
{
    for (uint32_t i = 0; i < ledger.fired_count; i++) {
        require(ledger.fired[i] < BATCH && picks->timeout_ns, "a background timer fired");
        subject_arm_after(ledger.fired[i], picks->timeout_ns);
    }
    ledger.fired_count = 0;
}

/* Returns the nanoseconds that one operation took. */
static double churn(struct picks *picks, batch_step *step, int64_t duration_ns)
{
    int64_t operations = 0;
    int64_t start_ns = now_ns();
    int64_t now = start_ns;
    do {
        for (int i = 0; i < BATCHES_A_POLL; i++) {
            step(picks->ids + picks->cursor, picks->delays_ns + picks->cursor, now);
            picks->cursor = picks->cursor + 2 * BATCH <= picks->count ? picks->cursor + BATCH : 0;
            operations += BATCH;
        }
        subject_poll();
        revive_fired(picks);
        now = now_ns();
    } while (now - start_ns < duration_ns);
    return (double)(now - start_ns) / (double)operations;
}

void run_churn(void)
{
    int64_t timeout_ns = setting("timeout_ns");
    ledger_open(BATCH, 0);
    ledger.free_count = 0;
    struct picks picks = make_picks(timeout_ns);
    if (timeout_ns) {
        subject_expect_delay(timeout_ns);
    }
    for (uint32_t id = 0; id < BATCH; id++) {
        subject_arm_after(id, timeout_ns ? timeout_ns : BACKGROUND_MIN_NS);
    }
    churn(&picks, chosen_step(), setting("duration_ns") / 10);
    report("cost_ns", churn(&picks, chosen_step(), setting("duration_ns")));

    /* After all that, each recent timer must still fire once, and at its last deadline. */
    for (uint32_t id = 0; id < BATCH; id++) {
        int64_t now = now_ns();
        subject_rearm_at(id, now + MS, now);
        ledger_expect(id, now + MS);
    }
    ledger_close();
}
