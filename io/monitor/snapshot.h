/*
 * An instance at one moment, as plain numbers. The observer takes it, the detector adds what needs
 * history, and every report is drawn from it.
 */
#pragma once

#include "shm/segment/layout.h"

#define UNKNOWN INT64_MIN /* a figure without a value */

struct lateness {
    int64_t p50_ns, p90_ns, p99_ns, p999_ns, max_ns;
};

/* What a walk over the slots found. Ages are as of that walk. */
struct census {
    int64_t pending, held, overdue, memory_bytes;
    int64_t oldest_overdue_ns, oldest_held_ns;
};

/* What the detector adds: rates a second since its last sample, and the last 10 to 20 seconds. */
struct recent {
    int64_t arm_rate, cancel_rate, delivery_rate;
    int64_t histogram[HISTOGRAM_BUCKETS];
    struct lateness lateness;
};

#define NO_LATENESS ((struct lateness){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN})
#define NOTHING_RECENT ((struct recent){UNKNOWN, UNKNOWN, UNKNOWN, {0}, NO_LATENESS})

/* Of one channel, or of all together. */
struct activity {
    int64_t arms, cancels, deliveries;
    struct census census;
    int64_t histogram[HISTOGRAM_BUCKETS];
    struct lateness lateness;
    struct recent recent;
};

struct channel_snapshot {
    char name[DUE_NAME_MAX + 1];
    int64_t has_reader, reader_pid;
    int64_t age_ns; /* since it was declared */
    struct activity activity;

    /* From the detector. */
    uint32_t anomalies; /* a bit for each enum anomaly */
    int64_t usual_arm_rate;
    struct lateness usual_lateness, judged_lateness;
};

/* UNKNOWN and empty without a state directory. */
struct journal_snapshot {
    int64_t failing, lag_ns, commit_ns, bytes, timers, commits, compactions, failures;
    char error[80];
    char directory[sizeof((struct journal_status *)0)->directory]; /* escaped for a terminal */
};

/* UNKNOWN and empty unless the instance records. */
struct recording_snapshot {
    int64_t failing, records, bytes, gaps, lost, unrecorded_clients;
    char error[80];
};

struct snapshot {
    char name[DUE_NAME_MAX + 1];
    char pacing[sizeof((struct daemon_status *)0)->pacing + 1];
    uint64_t identity; /* of the segment; 0 if there is none */
    int64_t taken_at, walked_at;

    int64_t serving, standby, pid, cpu;
    int64_t uptime_ns, heartbeat_age_ns, lead_ns, recovery_ns, cpu_ns, worst_pass_ns;
    int64_t passes, staged, missed_leads, rebuilds, starts;
    int64_t clients, max_clients, client_deaths;
    int64_t slots, slots_used, segment_bytes, page_bytes, durable;
    int64_t quota, quota_used; /* in slots; by the attached client that has most */
    struct journal_snapshot journal;
    struct recording_snapshot recording;

    struct activity total;
    uint32_t channel_count;
    struct channel_snapshot *channels; /* channel n is at n - 1 */

    /* From the detector. */
    uint32_t anomalies;
    int64_t load_permille; /* of a core, by the firing thread */
    int64_t full_in_ns;    /* at the table's present growth */
};

/* As near as a lone client is to the default quota when the table is 80% full. */
static inline bool quota_is_nearly_used(const struct snapshot *snapshot)
{
    return snapshot->quota && snapshot->quota_used * 9 >= snapshot->quota * 8;
}
