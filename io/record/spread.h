/* A histogram of durations, in the buckets of core/histogram.h but without their upper limit. */
#pragma once

#include <stdint.h>

enum { SPREAD_BUCKETS = 488, SPREAD_BANDS = 12 };

struct spread {
    uint64_t count;
    int64_t max;
    uint64_t buckets[SPREAD_BUCKETS];
    uint64_t bands[SPREAD_BANDS]; /* for people: see spread_band_tops */
};

/* Each band holds what is below its top. The last has none. */
extern const int64_t spread_band_tops[SPREAD_BANDS];

/* A negative duration counts as 0. */
void spread_add(struct spread *spread, int64_t ns);

/* At most an eighth too high, and never above the maximum. 0 if it is empty. */
int64_t spread_quantile(const struct spread *spread, double share);
