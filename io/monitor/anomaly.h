/* The kinds of anomaly, and their names and explanations. */
#pragma once

#include "io/monitor/snapshot.h"

enum anomaly {
    /* Of an instance. */
    NO_DAEMON,
    DAEMON_STALLED,
    JOURNAL_FAILING,
    TABLE_FILLING,
    /* Of a channel. */
    NO_READER,
    READER_STALLED,
    READER_BEHIND,
    HELD_TOO_LONG,
    LATENESS_HIGH,
    ARM_RATE_HIGH,
    ARM_RATE_LOW,
    ANOMALY_KINDS,
    FIRST_CHANNEL_ANOMALY = NO_READER,
};

static inline bool has_anomaly(uint32_t anomalies, enum anomaly kind)
{
    return anomalies >> kind & 1;
}

const char *anomaly_name(enum anomaly kind);

struct finding {
    enum anomaly kind;
    const char *channel; /* NULL for the instance */
    char text[160];
    uint32_t cursor;
};

/* Steps through a snapshot's anomalies, the instance's first. `finding` starts zeroed. */
bool next_finding(const struct snapshot *snapshot, struct finding *finding);
