#include "io/journal/restore.h"

#include <stdio.h>
#include <string.h>

#include "shm/segment/error.h"
#include "shm/segment/groups.h"
#include "shm/segment/keys.h"
#include "shm/segment/timer.h"

/* Above what two offsets can err by together: a reading of the clock, and CLOCK_TOLERANCE_NS. */
#define OFFSET_ERROR_NS (5 * MICROSECOND)

/* Ids name slots, so the table needs the highest of them as well as room for all the pieces. */
static uint32_t slots_needed(const struct contents *contents)
{
    int64_t end = 0, used = 0;
    size_t cursor = 0;
    struct timer timer;
    for (const struct timer_record *record; (record = contents_next(contents, &cursor));) {
        timer_from_record(record, &timer);
        end = later(end, timer.index + 1);
        used += timer_slots(&timer);
    }
    return (uint32_t)earlier(later(end, used), MAX_TIMERS);
}

static uint32_t size_within(uint32_t recorded, uint32_t otherwise, uint32_t least, uint32_t most)
{
    return (uint32_t)earlier(later(recorded ? recorded : otherwise, least), most);
}

struct geometry restore_geometry(const struct contents *contents, struct geometry defaults)
{
    const struct file_header *header = &contents->header;
    return (struct geometry){
        size_within(header->timers, defaults.timers,
                    (uint32_t)later(slots_needed(contents), MIN_TIMERS), MAX_TIMERS),
        size_within(header->clients, defaults.clients, 1, MAX_CLIENTS),
        size_within(header->channels, defaults.channels, contents->channel_count, MAX_CHANNELS),
        defaults.page_size,
    };
}

static int too_small(const char *flag, uint32_t needed)
{
    return failf(DUE_EINVAL,
                 "the journal needs --%s %u or more: give that, or leave --%s out to take the size "
                 "that it recorded",
                 flag, needed, flag);
}

int restore_check_room(const struct contents *contents, struct geometry geometry)
{
    uint32_t slots = slots_needed(contents);
    if (geometry.timers < slots)
        return too_small("timers", slots);
    return geometry.channels < contents->channel_count
               ? too_small("channels", contents->channel_count)
               : 0;
}

static void restore_channels(const struct contents *contents, const struct segment *segment)
{
    for (uint32_t number = 1; number <= contents->channel_count; number++) {
        const struct channel_record *record = contents->channels[number];
        struct channel *channel = &segment->channels[number];
        if (record && check_name("channel", record->name) == 0) {
            memcpy(channel->name, record->name, sizeof channel->name);
            channel->read_by_application = record->read_by_application != 0;
        } else {
            snprintf(channel->name, sizeof channel->name, "salvaged-%u", number);
        }
    }
    segment->status->channel_count = contents->channel_count;
}

static int restore_groups(const struct record *closed, const struct segment *segment)
{
    for (size_t i = 0; closed && i < closed->size / sizeof(uint64_t) - 1; i++) {
        uint64_t group = ((const uint64_t *)(closed + 1))[i];
        if (group && !group_cancel(segment, group, true))
            return fail(DUE_EFULL, "the journal's closed groups do not fit into this table: leave "
                                   "--timers out to take the size that it recorded");
    }
    return 0;
}

/* Errs late. Offsets this close are one boot's, whose deadlines stay as they are. */
static int64_t clock_shift(int64_t old_offset, int64_t new_offset)
{
    int64_t shift = nanos_sub(old_offset, new_offset);
    return -OFFSET_ERROR_NS < shift && shift < OFFSET_ERROR_NS ? 0
                                                               : nanos_add(shift, OFFSET_ERROR_NS);
}

/* NEVER stays itself, and an `until` must not become the 0 that means none. */
static void shift_times(struct timer *timer, int64_t shift)
{
    if (timer->at != NEVER)
        timer->at = nanos_add(timer->at, shift);
    if (timer->series.until && timer->series.until != NEVER) {
        int64_t until = nanos_add(timer->series.until, shift);
        timer->series.until = until ? until : 1;
    }
    if (control_deliveries(timer->control))
        timer->limits.held_since = nanos_add(timer->limits.held_since, shift);
}

/* An heir's slot may be another timer's. Its arm was never synced, so a new id will do. */
static int seat_heir(struct holder *holder, struct timer *timer)
{
    int index = table_take(holder);
    if (index < 0)
        return index;
    uint64_t generation = control_generation(holder->segment.slots[index].control) + 1;
    timer->index = (uint32_t)index;
    timer->control = make_control(generation, SLOT_ARMED, control_detail(timer->control));
    return 0;
}

/* Of two timers with one key, the one that was written later had taken the other's place. */
static void evict_rival(struct holder *holder, const struct timer *timer)
{
    uint64_t rival = key_find(&holder->segment, shape_channel(timer->shape), timer->key);
    if (rival)
        table_cancel(holder, id_index(rival), holder->segment.slots[id_index(rival)].control,
                     timer->shape);
}

static int restore_timer(struct holder *holder, const struct timer_record *record, bool has_slot,
                         int64_t shift)
{
    const struct segment *segment = &holder->segment;
    struct timer timer;
    const char *calendar = timer_from_record(record, &timer);
    timer.shape |= SHAPE_RESTORED;
    if (record->clock == DUE_MONOTONIC)
        shift_times(&timer, shift);
    if (timer.key)
        evict_rival(holder, &timer);
    int status = has_slot ? 0 : seat_heir(holder, &timer);
    if (status < 0 ||
        (status = timer_write(holder, &timer, calendar, calendar + timer.calendar_size)) < 0 ||
        (timer.key && (status = key_insert(segment, timer.index)) < 0))
        return status;
    segment->slots[timer.index].control = timer.control;
    holder->traffic[record->channel].arms++;
    uint64_t *highest_order = &segment->places[holder->place].client.order;
    *highest_order = (uint64_t)later((int64_t)*highest_order, (int64_t)timer.order);
    return 0;
}

/* Before any piece is placed. A slot's tag says, until it is written, whose it is to be. */
static void reserve_slots(struct holder *holder, const struct contents *contents, uint32_t kind)
{
    size_t cursor = 0;
    for (const struct timer_record *record; (record = contents_next(contents, &cursor));)
        if (record->head.kind == kind && table_take_at(holder, id_index(record->id)))
            holder->segment.slots[id_index(record->id)].tag = cursor;
}

int restore(const struct contents *contents, const struct segment *segment, int64_t utc_offset)
{
    struct holder holder;
    int status = restore_check_room(contents, segment->geometry);
    if (status < 0)
        return status;
    holder_init(&holder, segment, segment->geometry.clients);
    holder.segment.common = segment->geometry.timers; /* timers used the clients' reserves too */
    restore_channels(contents, segment);
    reserve_slots(&holder, contents, RECORD_TIMER);
    reserve_slots(&holder, contents, RECORD_HEIR);
    int64_t shift = clock_shift(contents->utc_offset, utc_offset);
    size_t cursor = 0;
    for (const struct timer_record *record;
         status == 0 && (record = contents_next(contents, &cursor));) {
        const struct slot *slot = &segment->slots[id_index(record->id)];
        bool has_slot = control_state(slot->control) == SLOT_RESERVED && slot->tag == cursor;
        status = restore_timer(&holder, record, has_slot, shift);
    }
    return status < 0 ? status : restore_groups(contents->closed_groups, segment);
}
