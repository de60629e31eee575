/* The writing end of a ring of shm/segment/record_ring.h. It never waits. */
#pragma once

#include "shm/segment/layout.h"

struct record;
struct record_rings;

/* Private to a ring's one writer. */
struct record_writer {
    struct record_ring *ring; /* NULL: nothing is recorded */
    struct record_rings *rings;
    const struct pulse *pulse;
    char *bytes;
    uint64_t head, tail;
    int64_t began, time;
    bool losing;
};

void record_writer_init(struct record_writer *writer, struct record_rings *rings,
                        const struct segment *segment, uint32_t place);

/* These two enclose a call. Until the second, the recorder writes nothing of a later time. */
void record_writer_begin(struct record_writer *writer);
void record_writer_end(struct record_writer *writer);

/* Adds the times, and never waits: a record that does not fit is counted, and marked by a gap. */
void record_writer_put(struct record_writer *writer, struct record *record);
