#include "io/journal/tracker.h"

#include <stdlib.h>
#include <string.h>

#include "core/mix.h"
#include "shm/segment/carver.h"
#include "shm/segment/error.h"
#include "shm/segment/groups.h"
#include "shm/segment/keys.h"
#include "shm/segment/timer.h"

enum { BATCH = 512, PREFETCH_AHEAD = 8, HEIR_TRIES = 64 };

static void lay_out(struct tracker *tracker, struct carver *carver)
{
    struct geometry geometry = tracker->segment.geometry;
    size_t lines = marks_lines(geometry.timers);
    tracker->slots = carve(carver, geometry.timers, sizeof *tracker->slots);
    tracker->occupied = carve(carver, lines, sizeof(uint64_t));
    tracker->grouped = carve(carver, lines, sizeof(uint64_t));
    tracker->sweep.lines = carve(carver, lines / 64, sizeof(uint64_t));
    tracker->channels = carve(carver, geometry.channels + 1, 1);
    tracker->scratch = carve(carver, 1, LARGEST_RECORD);
}

int tracker_open(struct tracker *tracker, const struct segment *segment, struct writer *journal,
                 struct writer *draft)
{
    struct carver carver = {0};
    *tracker = (struct tracker){
        .segment = *segment,
        .journal = journal,
        .draft = draft,
        .sweep = {.marks = segment->changed, .slots = segment->geometry.timers},
    };
    lay_out(tracker, &carver);
    tracker->memory_size = carver.used;
    if (!(tracker->memory = map_private(carver.used)))
        return fail_errno("reserving %zu MiB for the journal", carver.used >> 20);
    lay_out(tracker, &(struct carver){tracker->memory, 0});
    return 0;
}

void tracker_close(struct tracker *tracker)
{
    if (tracker->memory)
        munmap(tracker->memory, tracker->memory_size);
    free(tracker->lost);
    *tracker = (struct tracker){0};
}

static void emit(struct tracker *tracker, const struct record *record)
{
    writer_add(tracker->journal, record);
    writer_add(tracker->draft, record);
    tracker->records++;
}

static void set_bit(uint64_t *bits, uint32_t index, bool on)
{
    bits[index / 64] = (bits[index / 64] & ~(UINT64_C(1) << index % 64)) | (uint64_t)on
                                                                               << index % 64;
}

/* The first set bit at or after `index`, or `end`. */
static uint32_t next_bit(const uint64_t *bits, uint32_t index, uint32_t end)
{
    for (; index < end; index = (index | 63) + 1)
        if (bits[index / 64] >> index % 64)
            return index + __builtin_ctzll(bits[index / 64] >> index % 64);
    return end;
}

static void lose_key(struct tracker *tracker, uint64_t key, uint32_t channel)
{
    if (tracker->lost_count == tracker->lost_room) {
        size_t room = 2 * tracker->lost_room + BATCH;
        struct lost_key *lost = reallocarray(tracker->lost, room, sizeof *lost);
        if (!lost) {
            tracker->out_of_memory = true;
            return;
        }
        tracker->lost = lost;
        tracker->lost_room = room;
    }
    tracker->lost[tracker->lost_count++] = (struct lost_key){key, channel};
}

static void track(struct tracker *tracker, uint32_t index, struct tracked now, bool grouped)
{
    struct tracked *before = &tracker->slots[index];
    if (before->key && (before->key != now.key || before->channel != now.channel))
        lose_key(tracker, before->key, before->channel);
    tracker->timers += (uint64_t)(!!now.control - !!before->control);
    tracker->timer_bytes += (uint64_t)now.size - before->size;
    *before = now;
    set_bit(tracker->occupied, index, now.control);
    set_bit(tracker->grouped, index, grouped);
}

void tracker_inherit(struct tracker *tracker, const struct contents *contents)
{
    size_t cursor = 0;
    for (const struct timer_record *record; (record = contents_next(contents, &cursor));) {
        uint32_t index = id_index(record->id);
        if (!record->key)
            continue;
        if (record->head.kind == RECORD_HEIR || index >= tracker->segment.geometry.timers)
            lose_key(tracker, record->key, record->channel);
        else
            track(tracker, index,
                  (struct tracked){1, .key = record->key, .channel = record->channel}, false);
    }
}

/* A timer that ends with its client cannot outlive a reboot. */
static bool is_kept(const struct segment *segment, const struct timer *timer)
{
    return (timer->shape & (SHAPE_DURABLE | SHAPE_CANCEL_ON_EXIT)) == SHAPE_DURABLE &&
           shape_channel(timer->shape) <= segment->geometry.channels;
}

static bool is_as_tracked(const struct tracker *tracker, const struct timer *timer)
{
    const struct tracked *tracked = &tracker->slots[timer->index];
    return tracked->control == timer->control && tracked->at == timer->at && !tracked->stale;
}

static bool encode(struct tracker *tracker, const struct timer *timer)
{
    return timer_to_record(&tracker->segment, timer, (struct timer_record *)tracker->scratch);
}

static void look_at(struct tracker *tracker, uint32_t index, bool even_if_unchanged)
{
    struct timer timer;
    bool kept = timer_read(&tracker->segment, index, &timer) &&
                is_kept(&tracker->segment, &timer) && !timer_is_void(&tracker->segment, &timer);
    if (kept && !even_if_unchanged && is_as_tracked(tracker, &timer))
        return;
    if (kept && encode(tracker, &timer)) {
        emit(tracker, tracker->scratch);
        track(tracker, index,
              (struct tracked){timer.control, timer.at, timer.key, tracker->scratch->size,
                               (uint16_t)shape_channel(timer.shape)},
              timer.series.group);
    } else if (tracker->occupied[index / 64] >> index % 64 & 1) {
        emit(tracker, &(struct gone_record){{RECORD_GONE, sizeof(struct gone_record)}, index}.head);
        track(tracker, index, (struct tracked){0}, false);
    }
}

/* A client may be stopped or dead between a change and its mark. True if one was at a group. */
static bool look_at_unmarked(struct tracker *tracker)
{
    const struct segment *segment = &tracker->segment;
    bool at_group = false;
    for (uint32_t place = 0; place < segment->geometry.clients; place++) {
        if (LOAD_ACQUIRE(segment->seats[place].state) == SEAT_VACANT) /* pairs with set_state */
            continue;
        uint32_t touching = LOAD(segment->places[place].client.touching);
        uint32_t ending = LOAD(segment->places[place].client.ending);
        FENCE_ACQUIRE(); /* a client that has moved on has set its marks */
        at_group |= touching == TOUCHING_GROUP;
        if (touching < segment->geometry.timers)
            look_at(tracker, touching, false);
        if (ending < segment->geometry.timers)
            look_at(tracker, ending, false);
    }
    return at_group;
}

static void look_at_marked(struct tracker *tracker)
{
    uint32_t indices[BATCH];
    sweep_begin(&tracker->sweep);
    for (uint32_t count; (count = sweep_next(&tracker->sweep, indices, BATCH));)
        for (uint32_t i = 0; i < count; i++) {
            if (i + PREFETCH_AHEAD < count)
                __builtin_prefetch(&tracker->segment.slots[indices[i + PREFETCH_AHEAD]]);
            look_at(tracker, indices[i], false);
        }
}

static void record_closed_groups(struct tracker *tracker)
{
    const struct segment *segment = &tracker->segment;
    uint64_t *groups = (uint64_t *)(tracker->scratch + 1), digest = 1;
    uint32_t count = 0;
    for (uint32_t i = 0; i < segment->group_records; i++) {
        if (!(LOAD(segment->groups[i].state) & GROUP_CLOSED))
            continue;
        uint64_t group = LOAD(segment->groups[i].group);
        if (group && group_status(segment, group).closed)
            digest = mix(digest + mix(groups[count++] = group)) | 1;
    }
    *tracker->scratch = (struct record){RECORD_CLOSED, (count + 1) * sizeof *groups};
    if (digest != tracker->closed_digest)
        emit(tracker, tracker->scratch);
    tracker->closed_digest = digest;
}

/* A group's cancel marks nothing: its timers are void long before the engine frees them. */
static void look_at_groups(struct tracker *tracker, bool suspect)
{
    uint32_t end = tracker->segment.geometry.timers;
    uint64_t epoch = LOAD_ACQUIRE(*tracker->segment.group_epoch); /* pairs with renew's additions */
    if (!suspect && epoch == tracker->group_epoch && tracker->closed_digest)
        return;
    record_closed_groups(tracker);
    if (suspect || epoch != tracker->group_epoch)
        for (uint32_t index = 0; (index = next_bit(tracker->grouped, index, end)) < end; index++)
            look_at(tracker, index, false);
    tracker->group_epoch = epoch;
}

/* False if the key needs no heir: it has no durable timer, or one that is recorded in its slot. */
static bool encode_heir(struct tracker *tracker, struct lost_key lost)
{
    const struct segment *segment = &tracker->segment;
    struct timer timer;
    for (int tries = 0; tries < HEIR_TRIES; tries++) {
        if (!key_heir(segment, (uint32_t)lost.channel, lost.key, &timer) ||
            !is_kept(segment, &timer))
            return false;
        const struct tracked *tracked = &tracker->slots[timer.index];
        if (id_is_pending(make_id(timer.control, timer.index), tracked->control))
            return false;
        if (encode(tracker, &timer))
            return true;
    }
    return false;
}

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct lost_key));
}

static void record_heirs(struct tracker *tracker)
{
    size_t count = 0;
    if (tracker->has_heirs)
        emit(tracker, &(struct record){RECORD_NO_HEIRS, sizeof(struct record)});
    for (size_t i = 0; i < tracker->lost_count; i++) {
        if (!encode_heir(tracker, tracker->lost[i]))
            continue;
        tracker->scratch->kind = RECORD_HEIR;
        emit(tracker, tracker->scratch);
        tracker->lost[count++] = tracker->lost[i];
    }
    tracker->has_heirs = count;
    tracker->lost_count = 0;
    if (count) /* a key that is replaced in every pass must not pile up */
        qsort(tracker->lost, count, sizeof *tracker->lost, compare_keys);
    for (size_t i = 0; i < count; i++)
        if (!i || compare_keys(&tracker->lost[i], &tracker->lost[tracker->lost_count - 1]) != 0)
            tracker->lost[tracker->lost_count++] = tracker->lost[i];
}

static void record_channels(struct tracker *tracker)
{
    const struct segment *segment = &tracker->segment;
    for (uint32_t number = 1, last = segment_channel_count(segment); number <= last; number++) {
        bool read = LOAD(segment->channels[number].read_by_application);
        if (tracker->channels[number] == 1 + read)
            continue;
        struct channel_record record = {{RECORD_CHANNEL, sizeof record}, number, read};
        segment_channel_name(segment, number, record.name);
        emit(tracker, &record.head);
        tracker->channels[number] = 1 + read;
    }
}

void tracker_pass(struct tracker *tracker)
{
    look_at_groups(tracker, look_at_unmarked(tracker));
    look_at_marked(tracker);
    record_heirs(tracker);
    record_channels(tracker); /* last, so that every timer's is there */
}

void tracker_forget_names(struct tracker *tracker)
{
    memset(tracker->channels, 0, tracker->segment.geometry.channels + 1);
    tracker->closed_digest = 0;
}

void tracker_record_all(struct tracker *tracker)
{
    /* Pairs with renew's additions. The scan below sees what has been cancelled up to here. */
    tracker->group_epoch = LOAD_ACQUIRE(*tracker->segment.group_epoch);
    for (uint32_t index = 0; index < tracker->segment.geometry.timers; index++)
        look_at(tracker, index, true);
}

uint32_t tracker_copy(struct tracker *tracker, uint32_t first, uint64_t bytes)
{
    const struct segment *segment = &tracker->segment;
    uint32_t index = first, end = segment->geometry.timers;
    struct timer timer;
    for (uint64_t copied = 0; (index = next_bit(tracker->occupied, index, end)) < end; index++) {
        if (copied >= bytes)
            break;
        copied += tracker->slots[index].size;
        if (timer_read(segment, index, &timer) && is_as_tracked(tracker, &timer) &&
            encode(tracker, &timer)) {
            writer_add(tracker->draft, tracker->scratch);
        } else { /* the next pass tells both files, even if it has changed back by then */
            tracker->slots[index].stale = true;
            marks_set(&segment->changed, index);
        }
    }
    return index;
}
