#include "io/record/spread.h"

#include "core/histogram.h"
#include "core/nanos.h"

const int64_t spread_band_tops[SPREAD_BANDS] = {
    MICROSECOND,
    10 * MICROSECOND,
    100 * MICROSECOND,
    MILLISECOND,
    10 * MILLISECOND,
    100 * MILLISECOND,
    SECOND,
    10 * SECOND,
    MINUTE,
    HOUR,
    DAY,
    NEVER,
};

/* Halving a duration moves it down eight buckets. */
static uint32_t bucket_of(uint64_t ns)
{
    enum { HALVINGS = 24 };
    return ns >> 40 ? histogram_bucket(ns >> HALVINGS) + 8 * HALVINGS : histogram_bucket(ns);
}

void spread_add(struct spread *spread, int64_t ns)
{
    int band = 0;
    ns = later(ns, 0);
    while (band < SPREAD_BANDS - 1 && ns >= spread_band_tops[band])
        band++;
    spread->bands[band]++;
    spread->buckets[bucket_of((uint64_t)ns)]++;
    spread->count++;
    spread->max = later(spread->max, ns);
}

int64_t spread_quantile(const struct spread *spread, double share)
{
    uint64_t seen = 0;
    for (uint32_t bucket = 0; bucket < SPREAD_BUCKETS; bucket++)
        if ((seen += spread->buckets[bucket]) && (double)seen >= share * (double)spread->count)
            return earlier((int64_t)(histogram_floor(bucket + 1) - 1), spread->max);
    return 0;
}
