/*
 * Does to a simulation what each record did, and compares the outcomes. It checks only what the
 * promises decide: not a race between processes, and not a timer whose history has a gap.
 */
#pragma once

#include "io/record/mirror.h"

enum difference_kind {
    DIFFERENCE_MISSING,
    DIFFERENCE_EXTRA,
    DIFFERENCE_EARLY,
    DIFFERENCE_OUT_OF_ORDER,
    DIFFERENCE_RESULT,
    DIFFERENCE_KINDS,
};

struct difference {
    enum difference_kind kind;
    uint64_t timer;
    const char *channel, *what;
    int64_t utc; /* when it showed */
};

struct replay {
    void (*report)(const struct difference *difference, void *context);
    void *context;
    uint64_t differences[DIFFERENCE_KINDS];
    uint64_t checked, unchecked; /* changes and deliveries */
    uint64_t order_checked;      /* deliveries */

    /* The rest begins again at each RECORD_START. */
    struct replay_state {
        const struct recording *recording;
        const struct record *record;
        struct mirror mirror;
        struct twin *twins;  /* [recorded slot] */
        uint32_t *twin_of;   /* [simulated slot] */
        uint32_t twin_count; /* one past the highest in use */
        uint32_t epoch;      /* each gap begins one, and so does the snapshot that ends it */
        uint32_t snapshot;   /* the number of the last one begun */
        uint32_t clock_steps;
        bool in_gap, in_snapshot, knows_all;
        uint32_t closing; /* clients between their own record of it and the daemon's */
        bool is_closing[MAX_CLIENTS];
        int64_t
            voiding_until; /* a call that began by then raced with a group's or a client's end */
        struct channel_progress {
            int64_t poll_time;
            int64_t staged_until, delivered_until; /* deadlines: before that poll, and with it */
        } progress[MAX_CHANNELS + 1];
    } state;
};

/* A recording's `visit`, with a struct replay as its context. */
bool replay_record(const struct recording *recording, const struct record *record, void *context);

/* After the last record. */
void replay_finish(struct replay *replay);
