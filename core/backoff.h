/* Exponential back-off, and the jitter and bounds that every retry delay goes through. */
#pragma once

#include <stdint.h>

typedef struct backoff {
    int64_t min_delay_ns;
    int64_t max_delay_ns;
    double factor;
    double jitter; /* a delay grows by up to this share of itself */
} backoff;

/* The delay before jitter, after `failures` (1 or more) attempts have failed. */
double backoff_delay_ns(const backoff *policy, uint32_t failures);

/* Stretches a delay by `draw` (0 to 1) of the jitter. The result is always within the bounds. */
int64_t backoff_spread_ns(const backoff *policy, double delay_ns, double draw);
