/* The handler, the background of pending timers, and the checks on what fired. */
#include "bench/workloads/ledger.h"

#define SETTLING_NS (30 * MS) /* for a daemon to file the background */

struct ledger ledger;

void on_timer(uint32_t id)
{
    uint32_t place = ledger.fired_count++;
    if (place < ledger.stamps) {
        ledger.fired_ns[place] = now_ns();
    }
    require(place < ledger.working, "more timers fired than were armed");
    ledger.fired[place] = id;
}

/* In deadline order, which is the quickest for a sorted subject, but scattered over memory. */
static void arm_background(void)
{
    const uint32_t *order = shuffled_ids(ledger.pending);
    int64_t step_ns = (BACKGROUND_MAX_NS - BACKGROUND_MIN_NS) / (ledger.pending + 1);
    int64_t now = now_ns();
    for (uint32_t i = 0; i < ledger.pending; i++) {
        if (i + 8 < ledger.pending) {
            subject_prefetch(ledger.working + order[i + 8]);
        }
        subject_arm_at(ledger.working + order[i], now + BACKGROUND_MIN_NS + i * step_ns, now);
    }
    for (int64_t end_ns = now_ns() + SETTLING_NS; now_ns() < end_ns;) {
        subject_poll();
    }
}

void ledger_open(uint32_t working, size_t samples)
{
    ledger.working = working;
    ledger.pending = (uint32_t)setting("pending");
    ledger.blocking = setting_is("read", "wait") || setting_is("read", "descriptor");
    subject_open(working + ledger.pending);
    ledger.due_ns = allocate(working, sizeof *ledger.due_ns);
    ledger.fired = allocate(working, sizeof *ledger.fired);
    ledger.free_ids = allocate(working, sizeof *ledger.free_ids);
    ledger.stamps = samples ? working : 1;
    ledger.fired_ns = allocate(ledger.stamps, sizeof *ledger.fired_ns);
    ledger.lateness = samples_make(samples);
    for (uint32_t id = working; id-- > 0;) {
        ledger.free_ids[ledger.free_count++] = id;
    }
    arm_background();
}

void ledger_settle(void)
{
    uint32_t count = ledger.fired_count;
    int64_t now = count > ledger.stamps ? now_ns() : 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t id = ledger.fired[i];
        require(id < ledger.working && ledger.due_ns[id] != 0, "timer %u fired unexpectedly", id);
        int64_t late_ns = (i < ledger.stamps ? ledger.fired_ns[i] : now) - ledger.due_ns[id];
        ledger.early += late_ns < 0;
        if (ledger.lateness.capacity) {
            samples_add(&ledger.lateness, late_ns);
        }
        ledger.due_ns[id] = 0;
        ledger.free_ids[ledger.free_count + i] = id;
    }
    ledger.free_count += count;
    ledger.outstanding -= count;
    ledger.fired_count = 0;
}

int64_t ledger_collect(void)
{
    int64_t give_up_ns = now_ns() + PATIENCE_NS;
    for (uint32_t turn = 1; ledger.fired_count < ledger.outstanding; turn++) {
        if (ledger.blocking) {
            subject_wait();
        } else {
            subject_poll();
        }
        require(turn % 1024 != 0 || now_ns() < give_up_ns, "%u timers were lost",
                ledger.outstanding - ledger.fired_count);
    }
    return now_ns();
}

void ledger_close(void)
{
    int64_t end_ns = ledger_collect() + 2 * MS;
    while (now_ns() < end_ns) {
        subject_poll();
    }
    ledger_settle();
    if (ledger.lateness.capacity) {
        report_lateness(&ledger.lateness);
    }
    report("early", (double)ledger.early);
}
