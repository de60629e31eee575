/* Measures how long this host keeps a thread from running, and which lead would hide that. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A gap between two readings of the clock counts as a hiccup from this length on. */
enum { HICCUP_NS = 1000 };

struct delays {
    uint64_t count;
    int64_t p50_ns; /* these two are of the first DELAY_SAMPLES_MAX */
    int64_t p99_ns;
    int64_t max_ns;
    int64_t total_ns;
};

enum { DELAY_SAMPLES_MAX = 1 << 22 };

/* Sleeps until a time on CLOCK_MONOTONIC. May return early. */
typedef void sleep_until(void *context, int64_t until_ns);

/* Both run on the calling thread's CPU. False if memory runs out. */
bool measure_hiccups(int64_t duration_ns, struct delays *out);
bool measure_wakeups(sleep_until *sleep, void *context, int64_t period_ns, int64_t duration_ns,
                     struct delays *out);

/* Twice the sum of one period and the worst delay, rounded up to 2, 5, 10, 20, 50 ms and so on. */
int64_t lead_to_cover(int64_t worst_delay_ns, int64_t period_ns);
