/* Takes records out of all rings in the order of their times. It trusts nothing in them. */
#pragma once

#include "io/record/format.h"

struct merge {
    struct record_rings *rings;
    struct geometry geometry;
    int64_t until;    /* every record of an earlier time is in its ring */
    bool is_waiting;  /* for a call that has been under way for a while */
    bool crowded;     /* a ring is half full */
    bool has_stalled; /* since the last look, we have stopped waiting for a client */
    bool is_stalled;  /* and such a client's record may be still to come */
    uint64_t lost;    /* by all writers */
    struct heap next; /* each ring's first record: its time, and the ring's place */
    struct hint firsts[MAX_CLIENTS + 1];
    struct {
        uint64_t head, tail;
        int64_t given_up; /* the call that we no longer wait for */
    } places[MAX_CLIENTS + 1];
};

void merge_open(struct merge *merge, struct record_rings *rings, struct geometry geometry);

/* Sees what the rings hold now. */
void merge_look(struct merge *merge);

/* The next record, if its time is before `before`. A ring that makes no sense yields a gap. */
bool merge_take(struct merge *merge, int64_t before, struct record *record);
