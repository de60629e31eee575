#include "io/daemon/firing.h"

#include <systemd/sd-daemon.h>

#include "io/daemon/log.h"
#include "shm/segment/clock.h"

/* How long a firing thread that never sleeps leaves the control socket alone. */
#define CONTROL_PERIOD_NS (100 * MICROSECOND)
#define ACCOUNTING_PERIOD_NS (100 * MILLISECOND)

void firing_feed_watchdog(struct firing *firing, int64_t now)
{
    if (!firing->watchdog_ns || now < firing->next_watchdog)
        return;
    sd_notify(0, "WATCHDOG=1");
    firing->next_watchdog = now + firing->watchdog_ns;
}

static void follow_clocks(struct firing *firing, int64_t now)
{
    firing->offsets = clocks_measure();
    firing->engine.now = now;
    engine_set_clocks(&firing->engine, firing->offsets.utc, firing->offsets.tai);
}

/* Returns when the engine wants its next pass. `*now` moves on to the end of this one. */
static int64_t pass(struct firing *firing, int64_t *now)
{
    struct daemon_status *status = firing->engine.holder.segment.status;
    int64_t start = *now;
    if (start >= firing->engine.next_tick && clocks_have_stepped(&firing->offsets))
        follow_clocks(firing, start);
    int64_t next = engine_pass(&firing->engine, start);
    *now = read_clock(CLOCK_MONOTONIC);
    COUNT(status->passes, 1);
    if (*now - start > LOAD(status->worst_pass_ns))
        STORE(status->worst_pass_ns, *now - start);
    return next;
}

int firing_start(struct firing *firing, const struct instance *instance)
{
    struct engine *engine = &firing->engine;
    struct daemon_status *status = engine->holder.segment.status;
    int64_t now = read_clock(CLOCK_MONOTONIC);
    engine_start(engine, now);
    int result = control_start(&firing->control, engine, instance);
    if (result < 0)
        return result;
    follow_clocks(firing, now);
    while (engine_is_recovering(engine)) {
        pass(firing, &now);
        firing_feed_watchdog(firing, now);
    }
    STORE(status->started_at, firing->took_over_at);
    STORE(status->recovery_ns, now - firing->took_over_at);
    STORE(status->worst_pass_ns, 0);
    COUNT(status->starts, 1);
    return 0;
}

static void spin(const struct summons *summons, int64_t until)
{
    while (!LOAD(summons->wanted) && read_clock(CLOCK_MONOTONIC) < until)
        ;
}

/* True if the control socket wants attention. */
static bool nap(struct firing *firing, int64_t until)
{
    struct summons *summons = firing->engine.holder.segment.summons;
    uint32_t number = (LOAD(summons->nap) + 1) | 1;
    EXCHANGE(summons->nap, number); /* pairs with summon_daemon: we see `wanted`, or it the nap */
    bool readable = false;
    if (!LOAD(summons->wanted)) {
        readable = pacer_sleep(&firing->pacer, until);
        /* Only a real sleep has watched it. */
        firing->next_control = read_clock(CLOCK_MONOTONIC) + CONTROL_PERIOD_NS;
    }
    STORE(summons->nap, number + 1);
    return readable;
}

static void keep_accounts(struct firing *firing, int64_t now)
{
    firing_feed_watchdog(firing, now);
    if (now < firing->next_accounting && firing->engine.taken_count)
        return;
    STORE(firing->engine.holder.segment.status->cpu_ns,
          (uint64_t)read_clock(CLOCK_THREAD_CPUTIME_ID));
    firing->next_accounting = now + ACCOUNTING_PERIOD_NS;
}

void firing_run(struct firing *firing, const volatile sig_atomic_t *stop)
{
    struct engine *engine = &firing->engine;
    const struct segment *segment = &engine->holder.segment;
    int64_t next = NEVER;
    for (bool readable = false; !*stop;) {
        int64_t now = read_clock(CLOCK_MONOTONIC);
        COUNT(segment->status->missed_leads,
              nanos_sub(now, next) > later(engine->settings.lead_ns, BADLY_LATE_NS));
        next = pass(firing, &now);
        bool again = control_answer_waiting(&firing->control);
        if (readable || now >= firing->next_control) {
            again |= control_serve(&firing->control);
            firing->next_control = now + CONTROL_PERIOD_NS;
        }
        readable = false;
        keep_accounts(firing, now);
        if (again || next <= now ||
            *stop) { /* control_serve may have drained the signal's wake-up */
            next = now;
        } else if (!engine->taken_count) { /* no reader, so nothing to stage until one attaches */
            next = NEVER;
            keeper_rest(&firing->keeper, true);
            readable = nap(firing, firing->watchdog_ns ? firing->next_watchdog : NEVER);
            keeper_rest(&firing->keeper, false);
        } else if (firing->spins) {
            spin(segment->summons, earlier(next, firing->next_control));
        } else {
            readable = nap(firing, next);
        }
    }
}
