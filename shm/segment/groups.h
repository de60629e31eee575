/*
 * Cancelling a group writes one record, with an epoch above all earlier ones. A timer notes its
 * group's epoch at the arm, and is void once the record shows a higher one. The daemon later frees
 * such timers and then forgets the record, so a group costs nothing until it is cancelled.
 *
 * Racing writers may give one group several records. All of them count.
 */
#pragma once

#include "shm/segment/layout.h"

enum { GROUP_WINDOW = 16 }; /* a group's records lie among this many */
enum { GROUP_CLOSED = 1, GROUP_SWEPT = 2, GROUP_EPOCH_SHIFT = 2 };

struct group_status {
    uint64_t epoch;
    bool closed;
};

static inline uint32_t group_records_for(uint32_t timers)
{
    return (uint32_t)earlier(timers / GROUP_WINDOW, 4096) * GROUP_WINDOW;
}

struct group_status group_status(const struct segment *segment, uint64_t group);

/* False, with nothing changed, if there is no room for the record. */
bool group_cancel(const struct segment *segment, uint64_t group, bool close);
void group_reopen(const struct segment *segment, uint64_t group);

/* The daemon calls these before and after a scan that ends every void timer. */
void groups_begin_sweep(const struct segment *segment);
void groups_end_sweep(const struct segment *segment);
