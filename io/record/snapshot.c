#include "io/record/snapshot.h"

#include "shm/segment/clock.h"

enum { SLICE_SLOTS = 65536 };

void slice_read(struct table_slice *slice, const struct segment *segment)
{
    uint32_t end = (uint32_t)earlier(slice->next_index + SLICE_SLOTS, segment->geometry.timers);
    for (slice->count = 0; slice->next_index < end && slice->count < SLICE_TIMERS;) {
        struct slot *slot = &segment->slots[slice->next_index++];
        uint64_t control = LOAD_ACQUIRE(slot->control); /* pairs with the arm's release */
        if (control_pending(control))
            slice->sightings[slice->count++] =
                (struct sighting){slice->next_index - 1, control, LOAD(slot->at)};
    }
    slice->time = read_clock(CLOCK_MONOTONIC) + 1;
}

bool slice_confirm(const struct segment *segment, const struct sighting *sighting,
                   struct record *record)
{
    struct timer timer;
    do {
        if (!timer_find(segment, make_id(sighting->control, sighting->index), &timer))
            return false;
    } while (!timer_read_bytes(segment, &timer, record->bytes, NULL));
    record_init(record, RECORD_PENDING, 0);
    record_describe(record, &timer, true);
    if (timer.control != sighting->control || timer.at != sighting->at)
        record->flags |= RECORD_UNSURE;
    if (armer_is_attached(segment, timer.order))
        record->client = (uint16_t)order_place(timer.order);
    return true;
}
