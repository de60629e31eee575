/* What a replay knows of one recorded timer, and the verdicts that its parts share. */
#pragma once

#include "io/record/replay.h"

enum { FIRST_CHECKED_EPOCH = 1 };

struct twin {
    uint64_t id;        /* recorded */
    due_timer mirrored; /* 0 once it has ended, or if the simulation could not follow it */
    int64_t busy_until; /* when the last call that changed it returned */
    uint32_t epoch;     /* it is checked only in this one; 0: never */
    uint32_t snapshot;  /* the last that had begun when it was armed or listed */
    uint32_t clock_steps;
    uint16_t channel;
    bool in_time;      /* see RECORD_IN_TIME */
    bool in_arm_order; /* a snapshot lists timers in another */
    bool overtaken;    /* an event that belongs after it has been delivered */
};

static inline bool twin_is_checked(const struct replay *replay, const struct twin *twin)
{
    return twin->epoch == replay->state.epoch && !replay->state.in_gap;
}

/* Whether the current record's call overlapped the end of a group or of a client. */
bool raced_with_voiding(const struct replay_state *state);

/* For the current record: an arm or a pending timer, and any other about a timer. */
int replay_arm(struct replay *replay);
void replay_touch(struct replay *replay);

/* The recorded instance no longer has the timer. It is missing if the simulation has. */
void expect_ended(struct replay *replay, struct twin *twin, const char *what);

/* Marks the timers that the simulation would have delivered before this one. */
void replay_check_order(struct replay *replay, due_client *reader, const struct twin *twin,
                        const struct timer *timer);
