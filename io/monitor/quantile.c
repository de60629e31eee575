/* Reads quantiles from a lateness histogram. */
#include "io/monitor/quantile.h"

int64_t histogram_count(const int64_t histogram[HISTOGRAM_BUCKETS])
{
    int64_t count = 0;
    for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        count = nanos_add(count, histogram[bucket]);
    return count;
}

void histogram_since(int64_t out[HISTOGRAM_BUCKETS], const int64_t now[HISTOGRAM_BUCKETS],
                     const int64_t then[HISTOGRAM_BUCKETS])
{
    for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        out[bucket] = later(now[bucket] - then[bucket], 0);
}

int64_t histogram_quantile(const int64_t histogram[HISTOGRAM_BUCKETS], double share)
{
    double wanted = share * (double)histogram_count(histogram);
    int64_t seen = 0;
    for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen = nanos_add(seen, histogram[bucket]);
        if (seen && (double)seen >= wanted)
            return (int64_t)histogram_floor(bucket + 1) - 1;
    }
    return UNKNOWN;
}

struct lateness histogram_summary(const int64_t histogram[HISTOGRAM_BUCKETS])
{
    return (struct lateness){
        histogram_quantile(histogram, 0.5),  histogram_quantile(histogram, 0.9),
        histogram_quantile(histogram, 0.99), histogram_quantile(histogram, 0.999),
        histogram_quantile(histogram, 1),
    };
}
