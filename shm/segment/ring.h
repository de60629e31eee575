/*
 * The DPDK single-producer, single-consumer rings that carry hints from the firing thread to one
 * reader. Each priority has an `ordered` ring, whose hints are sorted, and a `late` ring for hints
 * that belong before something the ordered one already holds.
 */
#pragma once

#include "shm/segment/layout.h"

struct rte_ring;

struct ring {
    struct rte_ring *shared;
    uint32_t size; /* our own copy: the one in shared memory is not trusted */
};

struct ring_pair {
    struct ring ordered, late;
};

/* A digest of DPDK's struct offsets, which depend on how it was built. */
uint32_t ring_layout(void);
size_t ring_set_size(uint32_t timers);
struct ring_pair ring_pair_of(const struct segment *segment, uint32_t place, int lane);

/* For the daemon. ring_reset needs the consumer to be gone, ring_resume the last producer. */
void ring_reset(const struct ring *ring);
struct hint ring_resume(const struct ring *ring); /* returns the last hint written */
uint32_t ring_room(const struct ring *ring);
uint32_t ring_put(const struct ring *ring, const struct hint *hints, uint32_t count);

/* For the reader. */
uint32_t ring_count(const struct ring *ring);
uint32_t ring_get(const struct ring *ring, struct hint *out, uint32_t max);
