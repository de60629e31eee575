/* Reads the readers' logs of badly late events, and looks for timers that are still overdue. */
#include "io/monitor/late_log.h"

#include "io/cli/allocate.h"
#include "shm/segment/timer.h"

static void add_if_wanted(struct late_list *list, struct late_query query,
                          struct late_record record)
{
    if ((query.channel && record.channel != query.channel) ||
        (query.timer && record.timer != query.timer) || (query.by_tag && record.tag != query.tag))
        return;
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + LATE_EVENTS_KEPT;
        list->records = must_allocate(list->records, list->capacity * sizeof record);
    }
    list->records[list->count++] = record;
}

/* The reader may be overwriting the oldest entry, so that one never counts. */
static void read_log(const struct segment *segment, uint32_t channel, struct late_query query,
                     struct late_list *list)
{
    const struct channel_counters *counters = &segment->counters[channel];
    uint64_t count = LOAD_ACQUIRE(counters->late_count); /* pairs with note_badly_late */
    for (uint64_t back = 1; back < LATE_EVENTS_KEPT && back <= count; back++) {
        const struct late_event *entry = &counters->late[(count - back) % LATE_EVENTS_KEPT];
        uint64_t cause = LOAD(entry->cause);
        struct late_record record = {channel, (uint32_t)cause, LOAD(entry->timer), LOAD(entry->tag),
                                     .late_ns = LOAD(entry->late_ns)};
        record.due_at = nanos_sub(LOAD(entry->delivered_at), record.late_ns);
        FENCE_ACQUIRE(); /* pairs with the fence in note_badly_late */
        if (LOAD(counters->late_count) - (count - back) >= LATE_EVENTS_KEPT)
            return;
        if (cause <= LATE_NOT_POLLING)
            add_if_wanted(list, query, record);
    }
}

void find_logged(const struct observer *observer, struct late_query query, struct late_list *list)
{
    for (uint32_t channel = 1; channel <= observer->snapshot.channel_count; channel++)
        read_log(&observer->segment, channel, query, list);
}

void find_undelivered(const struct observer *observer, struct late_query query,
                      struct late_list *list)
{
    const struct segment *segment = &observer->segment;
    const struct snapshot *snapshot = &observer->snapshot;
    for (uint32_t index = 0; index < segment->geometry.timers; index++) {
        struct timer timer;
        if (!timer_read(segment, index, &timer) || timer_is_void(segment, &timer))
            continue;
        uint32_t channel = shape_channel(timer.shape);
        int64_t due = timer_due(segment, &timer), late_ns = nanos_sub(snapshot->taken_at, due);
        if (channel - 1 >= snapshot->channel_count || late_ns < BADLY_LATE_NS)
            continue;
        uint32_t cause = !snapshot->serving                           ? STILL_NO_DAEMON
                         : snapshot->channels[channel - 1].has_reader ? STILL_UNREAD
                                                                      : STILL_NO_READER;
        add_if_wanted(list, query,
                      (struct late_record){channel, cause, make_id(timer.control, index), timer.tag,
                                           due, late_ns});
    }
}
