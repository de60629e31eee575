/* Adds up a recording in one pass. It keeps an entry for each slot that a timer has used. */
#pragma once

#include "io/record/reader.h"
#include "io/record/spread.h"

struct peak {
    uint64_t most;
    int64_t utc; /* when it was first reached */
};

/* Counts in each whole second or millisecond of UTC. */
struct rate {
    struct peak peak;
    int64_t window;
    uint64_t count;
};

struct level {
    struct peak peak;
    uint64_t now;
};

/* Of one channel, or of all. */
struct usage_figures {
    char name[DUE_NAME_MAX + 1];
    uint64_t arms, inherited, rearms, cancels, deliveries, acks;
    struct spread delay;    /* from each arm or rearm to its deadline, DUE_NEVER aside */
    struct spread lateness; /* of each delivery */
    struct level pending, slots;
    struct rate arms_a_second, deliveries_a_second, deliveries_a_millisecond;
};

struct audit {
    struct usage_figures total;
    struct usage_figures **channels; /* by name, in the order in which they were met */
    uint32_t channel_count;
    struct level clients;
    struct spread handover; /* the lateness of deliveries that the lead could have helped */
    uint64_t within_lead;   /* arms and rearms that were too near for it */
    int64_t lead_ns;
    uint32_t channels_declared;

    /* The rest begins again at each RECORD_START. */
    struct audit_state {
        struct geometry geometry;
        struct audited *timers; /* [slot] */
        uint32_t timer_count;   /* one past the highest in use */
        uint32_t snapshot;
        bool in_snapshot;
        int64_t utc, tai_offset;
        uint32_t group_lists[1 << 16]; /* by hash: a slot + 1, or 0 */
        struct usage_figures *by_channel[MAX_CHANNELS + 1];
        struct {
            bool attached;
            int64_t since;
            uint32_t exit_timers;
        } places[MAX_CLIENTS];
    } state;
};

/* A recording's `visit`, with a struct audit as its context. */
bool audit_record(const struct recording *recording, const struct record *record, void *context);
void audit_free(struct audit *audit);

/* Settings for `duering serve` that would carry the recorded load with room to spare. */
struct advice {
    uint64_t timers, clients, channels;
    int64_t lead_ns;
};
struct advice audit_advice(const struct audit *audit);
