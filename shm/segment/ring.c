#include "shm/segment/ring.h"

#include <rte_ring.h>
#include <string.h>

#include "core/mix.h"

/* The largest lets a reader run flat out for 150 us before it needs the daemon again. */
static const uint32_t full_sizes[LANES][2] = {{2048, 1024}, {16384, 2048}};

uint32_t ring_layout(void)
{
    uint64_t digest = sizeof(struct rte_ring);
    const size_t offsets[] = {
        offsetof(struct rte_ring, size),      offsetof(struct rte_ring, mask),
        offsetof(struct rte_ring, capacity),  offsetof(struct rte_ring, prod.head),
        offsetof(struct rte_ring, prod.tail), offsetof(struct rte_ring, prod.sync_type),
        offsetof(struct rte_ring, cons.head), offsetof(struct rte_ring, cons.tail),
    };
    for (size_t i = 0; i < sizeof offsets / sizeof *offsets; i++)
        digest = mix(digest + offsets[i]);
    return (uint32_t)digest;
}

static uint32_t entries_for(uint32_t timers, int lane, int late)
{
    uint32_t size = full_sizes[lane][late];
    while (size > 16 && size * 4 > timers)
        size /= 2;
    return size;
}

static size_t bytes_for(uint32_t entries)
{
    return sizeof(struct rte_ring) + entries * sizeof(struct hint);
}

static size_t pair_size(uint32_t timers, int lane)
{
    return bytes_for(entries_for(timers, lane, 0)) + bytes_for(entries_for(timers, lane, 1));
}

size_t ring_set_size(uint32_t timers)
{
    return pair_size(timers, LANE_URGENT) + pair_size(timers, LANE_NORMAL);
}

struct ring_pair ring_pair_of(const struct segment *segment, uint32_t place, int lane)
{
    uint32_t timers = segment->geometry.timers, ordered = entries_for(timers, lane, 0);
    char *memory = segment->rings + place * ring_set_size(timers) +
                   (lane == LANE_NORMAL ? pair_size(timers, LANE_URGENT) : 0);
    return (struct ring_pair){
        {(struct rte_ring *)memory, ordered},
        {(struct rte_ring *)(memory + bytes_for(ordered)), entries_for(timers, lane, 1)}};
}

static struct hint *entries_of(const struct ring *ring)
{
    return (struct hint *)(ring->shared + 1);
}

/* What rte_ring_init would do: the simulated clock needs it in a library that links libc alone. */
static void write_ring_header(const struct ring *ring)
{
    struct rte_ring *shared = ring->shared;
    shared->flags = RING_F_SP_ENQ | RING_F_SC_DEQ;
    shared->size = ring->size;
    shared->mask = shared->capacity = ring->size - 1;
    shared->prod.sync_type = shared->cons.sync_type = RTE_RING_SYNC_ST;
}

void ring_reset(const struct ring *ring)
{
    struct rte_ring *shared = ring->shared;
    memset(shared, 0, sizeof *shared);
    write_ring_header(ring);
    /* Just short of the wrap, so that every run crosses it. */
    shared->prod.head = shared->prod.tail = shared->cons.head = shared->cons.tail = UINT32_MAX - 40;
    entries_of(ring)[(shared->prod.tail - 1) & (ring->size - 1)] = (struct hint){LONG_AGO, 0, 0};
}

struct hint ring_resume(const struct ring *ring)
{
    uint32_t tail = LOAD(ring->shared->prod.tail);
    STORE(ring->shared->prod.head, tail); /* forgets a burst that was cut short */
    return entries_of(ring)[(tail - 1) & (ring->size - 1)];
}

uint32_t ring_count(const struct ring *ring)
{
    uint32_t count = LOAD(ring->shared->prod.tail) - LOAD(ring->shared->cons.tail);
    return count < ring->size ? count : ring->size - 1;
}

uint32_t ring_room(const struct ring *ring)
{
    return ring->size - 1 - ring_count(ring);
}

static bool span_is_inside(const struct ring *ring, const void *start, uint32_t count)
{
    uintptr_t offset = (uintptr_t)start - (uintptr_t)entries_of(ring);
    return count <= ring->size && offset <= (ring->size - count) * sizeof(struct hint);
}

/* DPDK works the addresses out from shared memory; the zero-copy calls let us check them. */
static bool spans_are_inside(const struct ring *ring, const struct rte_ring_zc_data *spans,
                             uint32_t count)
{
    return spans->n1 <= count && span_is_inside(ring, spans->ptr1, spans->n1) &&
           (spans->n1 == count || span_is_inside(ring, spans->ptr2, count - spans->n1));
}

/*
 * Room is reserved in a private copy of the header. In the shared one, a stray write could send
 * DPDK out of bounds, or into a mode in which it waits for ever for another producer.
 */
uint32_t ring_put(const struct ring *ring, const struct hint *hints, uint32_t count)
{
    struct rte_ring *shared = ring->shared, own;
    struct rte_ring_zc_data spans = {0};
    write_ring_header(&(struct ring){&own, ring->size});
    own.prod.head = own.prod.tail = LOAD(shared->prod.tail);
    own.cons.tail = LOAD_ACQUIRE(shared->cons.tail); /* pairs with ring_get's finish */
    if (own.prod.tail - own.cons.tail >= ring->size)
        return 0;
    count = rte_ring_enqueue_zc_burst_elem_start(&own, sizeof *hints, count, &spans, NULL);
    if (!count)
        return 0;
    STEP();
    size_t offset = (uintptr_t)spans.ptr1 - (uintptr_t)&own;
    memcpy((char *)shared + offset, hints, spans.n1 * sizeof *hints);
    memcpy(entries_of(ring), hints + spans.n1, (count - spans.n1) * sizeof *hints);
    STORE(shared->prod.head, own.prod.head);
    STEP();
    rte_ring_enqueue_zc_elem_finish(shared, count); /* releases them to ring_get's start */
    return count;
}

uint32_t ring_get(const struct ring *ring, struct hint *out, uint32_t max)
{
    struct rte_ring *shared = ring->shared;
    struct rte_ring_zc_data spans = {0};
    STEP();
    uint32_t count = rte_ring_dequeue_zc_burst_elem_start(shared, sizeof *out, max, &spans, NULL);
    if (!count || !spans_are_inside(ring, &spans, count))
        return 0;
    memcpy(out, spans.ptr1, spans.n1 * sizeof *out);
    if (spans.n1 < count)
        memcpy(out + spans.n1, spans.ptr2, (count - spans.n1) * sizeof *out);
    STEP();
    rte_ring_dequeue_zc_elem_finish(shared, count); /* releases their room to ring_put's start */
    return count;
}
