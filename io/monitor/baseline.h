/* What is usual for one channel, learned from its samples, and whether it has left that. Pure. */
#pragma once

#include "io/monitor/snapshot.h"

enum { CONFIRMATIONS = 3 }; /* samples in a row that raise an alarm, or clear it */

enum verdict { USUAL, TOO_HIGH, TOO_LOW };

struct alarm {
    enum verdict raised, candidate;
    int streak; /* of the candidate */
};

struct lateness_baseline {
    int64_t shares[HISTOGRAM_BUCKETS]; /* in billionths */
    int64_t mark[HISTOGRAM_BUCKETS];   /* the channel's histogram when this window began */
    int64_t marked_at, raised_at;
    double learned;         /* deliveries */
    struct lateness judged; /* the last window that was too late */
    struct alarm alarm;
};

/* The channel's history so far is the first baseline. */
void lateness_start(struct lateness_baseline *baseline, const int64_t histogram[HISTOGRAM_BUCKETS],
                    int64_t now);
void lateness_sample(struct lateness_baseline *baseline, const int64_t histogram[HISTOGRAM_BUCKETS],
                     int64_t now);

struct rate_baseline {
    double mean, variance;       /* of the rate's logarithm */
    double seconds;              /* learned from */
    double swing, swing_seconds; /* squared deviations times seconds, while outside the tolerance */
    double lifetime_average;     /* stands in at first; negative if unknown */
    struct alarm alarm;
};

void rate_start(struct rate_baseline *baseline, int64_t count, int64_t age_ns);
void rate_sample(struct rate_baseline *baseline, int64_t count, int64_t span_ns);

/* A second, or UNKNOWN. */
int64_t rate_usual(const struct rate_baseline *baseline);
