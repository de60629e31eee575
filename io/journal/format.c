#include "io/journal/format.h"

#include <isa-l/crc.h>
#include <string.h>

#include "shm/segment/timer.h"

/* Far above any count of arms, and low enough to count on from. */
#define HIGHEST_ORDER (UINT64_C(1) << 62)

static uint32_t crc32c(const void *from, const void *to, uint32_t start)
{
    return crc32_iscsi((unsigned char *)from, (int)((const char *)to - (const char *)from), start);
}

uint32_t header_checksum(const struct file_header *header)
{
    return crc32c(&header->version, header + 1, UINT32_MAX);
}

uint32_t frame_checksum(const struct frame *frame, uint64_t offset)
{
    return crc32c(&frame->salt, (const char *)(frame + 1) + frame->size, (uint32_t)offset);
}

static size_t timer_record_size(const struct timer_record *record)
{
    size_t size = sizeof *record + record->calendar_size + record->payload_size;
    size += record->parts & HAS_SERIES ? sizeof(struct series_part) : 0;
    size += record->parts & HAS_LIMITS ? sizeof(struct limits_part) : 0;
    return (size + 7) & ~(size_t)7;
}

static bool timer_is_sound(const struct timer_record *record)
{
    return record->head.size >= sizeof *record && record->head.size == timer_record_size(record) &&
           record->id && record->id >> INDEX_BITS <= LAST_GENERATION &&
           id_index(record->id) < MAX_TIMERS && record->order < HIGHEST_ORDER &&
           record->payload_size <= DUE_PAYLOAD_MAX && record->calendar_size <= CALENDAR_MAX_SIZE &&
           record->channel && record->channel <= MAX_CHANNELS &&
           !(record->flags & ~RECORDED_FLAGS) && record->parts <= (HAS_SERIES | HAS_LIMITS) &&
           record->clock <= DUE_TAI && record->reason <= DUE_REASON_CLOSED;
}

bool record_is_sound(const struct record *record)
{
    const struct gone_record *gone = (const void *)record;
    const struct channel_record *channel = (const void *)record;
    switch (record->kind) {
    case RECORD_TIMER:
    case RECORD_HEIR:
        return timer_is_sound((const void *)record);
    case RECORD_GONE:
        return record->size == sizeof *gone && gone->slot < MAX_TIMERS;
    case RECORD_CHANNEL:
        return record->size == sizeof *channel && channel->number - 1 < MAX_CHANNELS &&
               !channel->name[DUE_NAME_MAX];
    case RECORD_CLOSED:
        return record->size <= LARGEST_RECORD;
    default:
        return record->kind == RECORD_NO_HEIRS && record->size == sizeof *record;
    }
}

static char *write_parts(const struct timer *timer, char *out)
{
    const struct series *series = &timer->series;
    const struct limits *limits = &timer->limits;
    struct series_part series_part = {series->occurrence, series->every, series->until,
                                      series->count, series->group};
    struct limits_part limits_part = {limits->held_since, limits->late_limit, limits->lease};
    if (timer->shape & SHAPE_SERIES)
        out = mempcpy(out, &series_part, sizeof series_part);
    if (timer->shape & SHAPE_LIMITS)
        out = mempcpy(out, &limits_part, sizeof limits_part);
    return out;
}

/* Its bytes never change, so a timer that has only moved or been delivered still has them. */
static bool still_lives(const struct segment *segment, const struct timer *timer)
{
    uint64_t control = LOAD(segment->slots[timer->index].control);
    return id_is_pending(make_id(timer->control, timer->index), control);
}

bool timer_to_record(const struct segment *segment, const struct timer *timer,
                     struct timer_record *record)
{
    bool pending = control_pending(timer->control); /* else its detail is a holder's place */
    *record = (struct timer_record){
        .id = make_id(timer->control, timer->index),
        .at = timer->at,
        .tag = timer->tag,
        .order = timer->order,
        .key = timer->key,
        .payload_size = timer->payload_size,
        .calendar_size = (uint16_t)timer->calendar_size,
        .channel = (uint16_t)shape_channel(timer->shape),
        .flags = (timer->shape & RECORDED_FLAGS & SHAPE_CALLER_FLAGS) |
                 (timer->control & DETAIL_URGENT ? DUE_URGENT : 0),
        .parts = (timer->shape & SHAPE_SERIES ? HAS_SERIES : 0) |
                 (timer->shape & SHAPE_LIMITS ? HAS_LIMITS : 0),
        .clock = (uint8_t)shape_clock(timer->shape),
        .deliveries = pending ? (uint8_t)control_deliveries(timer->control) : 0,
        .reason = pending && !timer_repeats(timer) ? timer->control & DETAIL_TURN_MASK : 0,
    };
    record->head = (struct record){RECORD_TIMER, (uint32_t)timer_record_size(record)};
    char *calendar = write_parts(timer, (char *)(record + 1));
    char *payload = calendar + timer->calendar_size, *padding = payload + timer->payload_size;
    bool whole = timer_read_bytes(segment, timer, calendar, payload) || still_lives(segment, timer);
    memset(padding, 0, (size_t)((char *)record + record->head.size - padding));
    return whole && timer_is_sound(record); /* a stray write must not make the file unreadable */
}

const char *timer_from_record(const struct timer_record *record, struct timer *timer)
{
    const char *next = (const char *)(record + 1);
    uint32_t flags = (record->flags & SHAPE_CALLER_FLAGS) | SHAPE_DURABLE;
    flags |= record->parts & HAS_SERIES ? SHAPE_SERIES : 0;
    flags |= record->parts & HAS_LIMITS ? SHAPE_LIMITS : 0;
    flags |= record->calendar_size || record->payload_size > DUE_PAYLOAD_INLINE ? SHAPE_BYTES : 0;
    *timer = (struct timer){
        .index = id_index(record->id),
        .payload_size = record->payload_size,
        .calendar_size = record->calendar_size,
        .at = record->at,
        .tag = record->tag,
        .order = record->order,
        .key = record->key,
        .shape = make_shape(flags | record->clock << SHAPE_CLOCK_SHIFT, 0, record->channel),
    };
    if (record->parts & HAS_SERIES) {
        const struct series_part *part = (const void *)next;
        timer->series =
            (struct series){part->occurrence, part->every, part->until, part->count, part->group};
        next += sizeof *part;
    }
    if (record->parts & HAS_LIMITS) {
        const struct limits_part *part = (const void *)next;
        timer->limits = (struct limits){part->held_since, part->late_limit, part->lease};
        next += sizeof *part;
    }
    uint32_t turn =
        timer_repeats(timer) ? timer->series.occurrence & DETAIL_TURN_MASK : record->reason;
    timer->control = make_control(record->id >> INDEX_BITS, SLOT_ARMED,
                                  DETAIL_RESTORED | turn | record->deliveries * DETAIL_DELIVERY |
                                      (record->flags & DUE_URGENT ? DETAIL_URGENT : 0));
    return next;
}
