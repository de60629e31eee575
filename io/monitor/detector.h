/* Finds anomalies in a series of snapshots. It reads no clock and no shared memory. */
#pragma once

#include "io/monitor/anomaly.h"
#include "io/monitor/baseline.h"

struct detector_limits {
    int64_t overdue_ns, held_ns;
};

#define DEFAULT_LIMITS ((struct detector_limits){.overdue_ns = SECOND, .held_ns = 30 * SECOND})

enum { GROWTH_WALKS = 5 };

/* An activity's counters at the last sample, and its histogram at two moments some seconds apart.
 */
struct activity_history {
    int64_t arms, cancels, deliveries;
    int64_t older[HISTOGRAM_BUCKETS], newer[HISTOGRAM_BUCKETS];
    int64_t newer_at;
};

struct channel_history {
    struct activity_history activity;
    struct lateness_baseline lateness;
    struct rate_baseline arm_rate;
    int64_t delivered_at; /* the last sample that showed a delivery */
    int overdue_walks;    /* in a row, on which its reader had left a timer overdue too long */
};

/* Starts zeroed but for the limits. */
struct detector {
    struct detector_limits limits;
    uint64_t identity;
    int64_t sampled_at, walked_at;
    int64_t cpu_ns, starts, slots_used;
    double growth[GROWTH_WALKS]; /* slots a nanosecond, newest first */
    struct activity_history total;
    uint32_t channel_count;
    struct channel_history *channels;
};

/* Takes the snapshot as its next sample, and fills in the detector's parts of it. */
void detector_sample(struct detector *detector, struct snapshot *snapshot);

/* Whether a reader is under a suspicion that only another walk can settle. */
bool detector_wants_walk(const struct detector *detector);

void detector_close(struct detector *detector);
