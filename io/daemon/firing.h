/* The firing thread's loop: a pass of the engine, a look at the control socket, and a sleep. */
#pragma once

#include <signal.h>

#include "io/daemon/clocks.h"
#include "io/daemon/control.h"
#include "io/journal/keeper.h"
#include "io/pace/pace.h"

#define TICK_NS MILLISECOND

struct firing {
    struct engine engine;
    struct control control;
    struct pacer pacer;
    struct keeper keeper;
    struct clock_offsets offsets;
    bool spins;
    int64_t watchdog_ns; /* how often systemd wants to hear from us, or 0 */
    int64_t next_watchdog, next_accounting, next_control;
    int64_t took_over_at;
};

/* Follows engine_open, and taking the lock. Returns once overdue timers are firing. */
int firing_start(struct firing *firing, const struct instance *instance);

void firing_run(struct firing *firing, const volatile sig_atomic_t *stop);

void firing_feed_watchdog(struct firing *firing, int64_t now);
