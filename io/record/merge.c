#include "io/record/merge.h"

#include <string.h>

#include "shm/segment/clock.h"

/* For a client that is stopped in the middle of a call. The others' rings fill meanwhile. */
#define PATIENCE_NS (2 * SECOND)
#define CROWDED_PATIENCE_NS (20 * MILLISECOND)
#define LONG_CALL_NS (100 * MICROSECOND)

void merge_open(struct merge *merge, struct record_rings *rings, struct geometry geometry)
{
    *merge = (struct merge){.rings = rings, .geometry = geometry, .next.hints = merge->firsts};
    for (uint32_t place = 0; place <= geometry.clients; place++)
        merge->places[place].tail = LOAD(rings->rings[place].recorder.tail);
}

static uint64_t waiting_in(const struct merge *merge, uint32_t place)
{
    return merge->places[place].head - merge->places[place].tail;
}

static void copy_first(const struct merge *merge, uint32_t place, struct record *record,
                       size_t size)
{
    record_ring_copy((const char *)merge->rings + record_ring_offset(merge->geometry, place),
                     merge->places[place].tail, record, size);
}

static void queue_first(struct merge *merge, uint32_t place)
{
    struct record first;
    if (!waiting_in(merge, place))
        return;
    copy_first(merge, place, &first, RECORD_LEAST);
    /* A time in the future is damage, and would block the ring. */
    bool future = first.time > merge->until && first.time > read_clock(CLOCK_MONOTONIC);
    heap_push(&merge->next, (struct hint){future ? LONG_AGO : first.time, place, 0});
}

void merge_look(struct merge *merge)
{
    int64_t now = read_clock(CLOCK_MONOTONIC);
    int64_t patience = merge->crowded ? CROWDED_PATIENCE_NS : PATIENCE_NS;
    FENCE(); /* pairs with record_writer_begin */
    merge->until = now;
    merge->crowded = merge->has_stalled = merge->is_stalled = false;
    merge->lost = merge->next.count = 0;
    for (uint32_t place = 0; place <= merge->geometry.clients; place++) {
        struct record_ring *ring = &merge->rings->rings[place];
        int64_t since = LOAD_ACQUIRE(ring->writer.busy_since); /* pairs with record_writer_end */
        merge->places[place].head = LOAD_ACQUIRE(ring->writer.head); /* pairs with append */
        merge->lost += LOAD(ring->writer.lost);
        merge->crowded |= waiting_in(merge, place) > RECORD_RING_BYTES / 2;
        if (since && since != merge->places[place].given_up && nanos_sub(now, since) > patience) {
            merge->places[place].given_up = since;
            merge->has_stalled = true;
        }
        if (since && since == merge->places[place].given_up)
            merge->is_stalled = true;
        else if (since)
            merge->until = earlier(merge->until, since);
    }
    merge->is_waiting = nanos_sub(now, merge->until) > LONG_CALL_NS;
    for (uint32_t place = 0; place <= merge->geometry.clients; place++)
        queue_first(merge, place);
}

static bool read_first(const struct merge *merge, uint32_t place, struct record *record)
{
    uint64_t waiting = waiting_in(merge, place);
    record_init(record, 0, 0);
    copy_first(merge, place, record, sizeof record->size);
    size_t size = record->size;
    if (waiting > RECORD_RING_BYTES || size > waiting || size > sizeof *record)
        return false;
    copy_first(merge, place, record, size);
    return record->size == size && record_is_sane(record, merge->geometry);
}

bool merge_take(struct merge *merge, int64_t before, struct record *record)
{
    if (!merge->next.count || merge->firsts[0].at >= before)
        return false;
    struct hint first = merge->firsts[0];
    uint32_t place = (uint32_t)first.order;
    heap_pop(&merge->next);
    if (read_first(merge, place, record) && record->time == first.at) {
        merge->places[place].tail += record->size;
    } else {
        merge->places[place].tail = merge->places[place].head;
        record_init(record, RECORD_GAP, GAP_OVERFLOW);
        record->client = (uint16_t)place;
        record_trim(record);
    }
    /* Pairs with has_room. */
    STORE_RELEASE(merge->rings->rings[place].recorder.tail, merge->places[place].tail);
    queue_first(merge, place);
    return true;
}
