/*
 * Lists the pending timers while clients go on changing them. A slice is read twice: at its time,
 * and again once every record before that time is written. What has not changed was true then.
 */
#pragma once

#include "shm/segment/record_ring.h"

enum { SLICE_TIMERS = 4096 };

struct table_slice {
    int64_t time;
    uint32_t next_index; /* where the next slice begins */
    uint32_t count;
    struct sighting {
        uint32_t index;
        uint64_t control;
        int64_t at;
    } sightings[SLICE_TIMERS];
};

void slice_read(struct table_slice *slice, const struct segment *segment);

/* Makes a RECORD_PENDING. False if the timer has ended. */
bool slice_confirm(const struct segment *segment, const struct sighting *sighting,
                   struct record *record);
