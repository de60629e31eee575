/*
 * The cost of a timer's whole life, at one table size and for one mix of delays. All are armed
 * before the first is due, and read after the last is due, so that no waiting is counted.
 */
#include "bench/workloads/ledger.h"

#include <math.h>

#define REARMS 2

struct plan {
    uint32_t count;
    int64_t span_ns;
    int64_t *offsets_ns; /* of each deadline, within the span */
    bool cancels;
    bool rearms;
};

struct cost {
    int64_t timers;
    int64_t arming_ns;
    int64_t reading_ns;
};

/* Pareto with shape 1: half lie in the first 0.2% of the span, and one in a thousand at its end. */
static int64_t heavy_tailed(int64_t span_ns)
{
    return (int64_t)((double)span_ns * fmin(1, 0.001 / random_fraction()));
}

static struct plan make_plan(uint32_t count)
{
    struct plan plan = {.count = count,
                        .span_ns = setting("span_ns"),
                        .offsets_ns = allocate(count, sizeof(int64_t)),
                        .cancels = setting_is("mix", "cancelled"),
                        .rearms = setting_is("mix", "rearmed")};
    bool heavy = setting_is("mix", "heavy-tailed");
    bool descending = setting_is("mix", "descending");
    bool equal = setting_is("mix", "equal");
    for (uint32_t id = 0; id < count && !equal; id++) {
        if (heavy) {
            plan.offsets_ns[id] = heavy_tailed(plan.span_ns);
        } else if (descending) {
            plan.offsets_ns[id] = plan.span_ns - plan.span_ns * id / count;
        } else {
            plan.offsets_ns[id] = random_between(0, plan.span_ns);
        }
    }
    return plan;
}

/* A subject too slow to arm them all by `stop_ns` is measured on those that it did arm. */
static uint32_t arm_all(const struct plan *plan, int64_t base_ns, int64_t stop_ns)
{
    int64_t now = now_ns();
    uint32_t id = 0;
    do {
        int64_t at_ns = base_ns + plan->offsets_ns[id];
        subject_arm_at(id, at_ns, now);
        ledger_expect(id, at_ns);
        now = ++id % BATCH ? now : now_ns();
    } while (id < plan->count && now < stop_ns);
    return id;
}

static void cancel_most(uint32_t armed)
{
    for (uint32_t id = 0; id < armed; id++) {
        if (id % 100 != 0) {
            subject_cancel(id);
            ledger.due_ns[id] = 0;
            ledger.outstanding--;
        }
    }
}

static void rearm_all(const struct plan *plan, uint32_t armed, int64_t base_ns)
{
    int64_t now = 0;
    for (uint32_t id = 0; id < armed; id++) {
        now = id % BATCH ? now : now_ns();
        ledger.due_ns[id] = base_ns + random_between(0, plan->span_ns);
        subject_rearm_at(id, ledger.due_ns[id], now);
    }
}

static void live_once(const struct plan *plan, int64_t arming_ns, struct cost *cost)
{
    int64_t passes = 1 + plan->cancels + plan->rearms * REARMS;
    int64_t start_ns = now_ns();
    int64_t base_ns = start_ns + arming_ns * passes;
    uint32_t armed = arm_all(plan, base_ns, start_ns + arming_ns);
    if (plan->cancels) {
        cancel_most(armed);
    }
    for (int pass = 0; plan->rearms && pass < REARMS; pass++) {
        rearm_all(plan, armed, base_ns);
    }
    cost->arming_ns += now_ns() - start_ns;
    cost->timers += armed;

    /* The margin covers subjects that took their delays from a stale `now`. */
    int64_t all_due_ns = base_ns + plan->span_ns + MS;
    sleep_until(all_due_ns - 2 * MS);
    spin_until(all_due_ns);
    start_ns = now_ns();
    cost->reading_ns += ledger_collect() - start_ns;
    ledger.free_count = 0;
    ledger_settle();
}

void run_lifecycle(void)
{
    ledger_open((uint32_t)setting("timers"), 0);
    struct plan plan = make_plan(ledger.working);
    struct cost cost = {0};
    int64_t repeats = setting("repeats");
    int64_t daemon_ns = subject_daemon_cpu_ns();
    for (int64_t i = 0; i < repeats; i++) {
        live_once(&plan, setting("arming_ns"), &cost);
    }
    double timers = (double)cost.timers;
    report("cost_ns", (double)(cost.arming_ns + cost.reading_ns) / timers);
    report("arming_ns", (double)cost.arming_ns / timers);
    report("reading_ns", (double)cost.reading_ns / timers);
    if (daemon_ns >= 0) {
        report("daemon_ns", (double)(subject_daemon_cpu_ns() - daemon_ns) / timers);
    }
    report("armed_%", 100 * timers / (double)(repeats * plan.count));
    ledger_close();
}
