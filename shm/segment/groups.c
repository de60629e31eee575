#include "shm/segment/groups.h"

#include "core/mix.h"

static struct group_record *window_of(const struct segment *segment, uint64_t group)
{
    size_t window = mix_into((uint32_t)mix(group), segment->group_records / GROUP_WINDOW);
    return segment->groups + window * GROUP_WINDOW;
}

/* The record's state if it is this group's, or 0. */
static uint64_t state_for(struct group_record *record, uint64_t group)
{
    /* All three pair with swap_pair. No state comes twice, so equal ones enclose the group. */
    while (LOAD_ACQUIRE(record->group) == group) {
        uint64_t state = LOAD_ACQUIRE(record->state);
        if (LOAD_ACQUIRE(record->group) == group && LOAD(record->state) == state)
            return state;
    }
    return 0;
}

struct group_status group_status(const struct segment *segment, uint64_t group)
{
    struct group_record *window = window_of(segment, group);
    struct group_status status = {0};
    for (int i = 0; i < GROUP_WINDOW; i++) {
        uint64_t state = state_for(&window[i], group);
        status.closed |= state & GROUP_CLOSED;
        if (state >> GROUP_EPOCH_SHIFT > status.epoch)
            status.epoch = state >> GROUP_EPOCH_SHIFT;
    }
    return status;
}

static bool renew(const struct segment *segment, struct group_record *record,
                  struct group_record seen, uint64_t group, uint64_t closed)
{
    uint64_t epoch = FETCH_ADD(*segment->group_epoch, 1) + 1;
    if (!swap_pair(&record->group, seen.group, seen.state, group,
                   epoch << GROUP_EPOCH_SHIFT | closed))
        return false;
    FETCH_ADD(*segment->group_epoch, 1); /* again, for those who watch it to learn of new records */
    return true;
}

static struct group_record *first_record(struct group_record *window, uint64_t group)
{
    for (int i = 0; i < GROUP_WINDOW; i++)
        if (LOAD(window[i].group) == group)
            return &window[i];
    return NULL;
}

bool group_cancel(const struct segment *segment, uint64_t group, bool close)
{
    struct group_record *window = window_of(segment, group);
    for (;;) {
        struct group_record *record = first_record(window, group), seen = {group, 0};
        if (!record) {
            seen.group = 0;
            if (!(record = first_record(window, 0)))
                return false;
        }
        seen.state = LOAD(record->state);
        if (renew(segment, record, seen, group, close | (seen.state & GROUP_CLOSED)))
            return true;
    }
}

void group_reopen(const struct segment *segment, uint64_t group)
{
    struct group_record *window = window_of(segment, group);
    for (int i = 0; i < GROUP_WINDOW; i++)
        for (uint64_t state; (state = state_for(&window[i], group)) & GROUP_CLOSED;)
            if (renew(segment, &window[i], (struct group_record){group, state}, group, 0))
                break;
}

/* A cancel during the scan clears the flag again, and so keeps its record for the next one. */
void groups_begin_sweep(const struct segment *segment)
{
    for (uint32_t i = 0; i < segment->group_records; i++) {
        uint64_t state = LOAD(segment->groups[i].state);
        if (state && !(state & GROUP_CLOSED))
            SWAP(segment->groups[i].state, state, state | GROUP_SWEPT);
    }
}

void groups_end_sweep(const struct segment *segment)
{
    for (uint32_t i = 0; i < segment->group_records; i++) {
        struct group_record *record = &segment->groups[i];
        uint64_t state = LOAD(record->state);
        if (state & GROUP_SWEPT)
            swap_pair(&record->group, LOAD(record->group), state, 0, 0);
    }
}
