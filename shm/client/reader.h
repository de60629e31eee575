/*
 * A reader's hints, in its own memory. For each priority it merges the daemon's ordered ring with a
 * heap of near timers: the daemon's late ring, and what it has armed for itself within the lead.
 * Most of those are cancelled at once, so they first wait unsorted in an inbox.
 */
#pragma once

#include "shm/segment/carver.h"
#include "shm/segment/ring.h"

enum { TAKEN_HINTS = 512, INBOX_HINTS = 512, EVENT_BYTES = 5 * DUE_PAYLOAD_MAX };
enum { SLOTS_PREFETCHED = 48, PIECES_PREFETCHED = 4 };

struct lane {
    uint32_t next, count; /* of `taken` */
    bool ring_has_more;
    bool overflowing; /* the heap is too full to empty the late ring */
    struct heap near;
    struct hint held_back; /* nothing that sorts after it may be delivered yet */
    struct ring_pair rings;
    struct hint taken[TAKEN_HINTS]; /* from the ordered ring */
};

struct reader {
    const uint64_t *doorbell;
    uint64_t doorbell_seen;
    int64_t look_at;       /* unless the doorbell rings, a poll has nothing to do before this */
    const void *next_slot; /* only ever prefetched */
    int64_t inbox_margin_ns;
    int64_t inbox_due; /* when the inbox has to be sorted: the margin before its earliest hint */
    uint32_t inbox_count, heap_capacity;
    char *event_bytes; /* payloads of the events since the last poll began */
    size_t event_bytes_used;
    int64_t last_delivery;
    struct channel_counters *counters;
    uint64_t *orders_at_attach; /* [any order_place] */
    struct lane lanes[LANES];
    struct hint inbox[INBOX_HINTS];
};

void reader_lay_out(struct reader *reader, struct carver *carver, uint32_t timers);
void reader_join(due_client *client);

/* Takes in what the daemon has staged. */
void reader_answer_doorbell(due_client *client);

/* Afterwards the inbox is at most half full, and holds nothing that is due by `until`. */
void reader_sort_inbox(due_client *client, int64_t until);
void lane_refill(due_client *client, struct lane *lane);

HOT_INLINE void reader_add_to_inbox(struct reader *reader, struct hint hint)
{
    int64_t sort_at = later(hint.at, 0) - reader->inbox_margin_ns;
    reader->inbox[reader->inbox_count++] = hint;
    if (sort_at < reader->inbox_due) {
        reader->inbox_due = sort_at;
        reader->look_at = earlier(reader->look_at, sort_at);
    }
}

/* These are false if there is no room, and the timer has to go through the daemon. */
bool reader_accept_slowly(due_client *client, struct hint hint, bool urgent);

HOT_INLINE bool reader_accept(due_client *client, struct reader *reader, struct hint hint,
                              bool urgent)
{
    if (UNLIKELY(urgent || reader->inbox_count == INBOX_HINTS))
        return reader_accept_slowly(client, hint, urgent);
    reader_add_to_inbox(reader, hint);
    return true;
}

HOT_INLINE bool doorbell_has_rung(const struct reader *reader)
{
    return LOAD(*reader->doorbell) != reader->doorbell_seen;
}

/* The lane's next hint, or NULL if it has none or must wait for one that the daemon holds back. */
HOT_INLINE const struct hint *lane_first(due_client *client, struct lane *lane)
{
    if (lane->next == lane->count && lane->ring_has_more)
        lane_refill(client, lane);
    const struct hint *first = lane->next < lane->count ? &lane->taken[lane->next] : NULL;
    if (lane->near.count && (!first || hint_before(lane->near.hints, first)))
        first = lane->near.hints;
    if (UNLIKELY(first && lane->held_back.at <= first->at) &&
        hint_before(&lane->held_back, first) && !lane->overflowing)
        return NULL;
    return first;
}

HOT_INLINE void prefetch_hinted(const struct segment *segment, const struct hint *hint)
{
    if (LIKELY(id_index(hint->id) < segment->geometry.timers))
        prefetch_to_write(&segment->slots[id_index(hint->id)]);
}

/* For a hint whose slot was prefetched a while ago. */
HOT_INLINE void prefetch_first_piece(const struct segment *segment, const struct hint *hint)
{
    if (UNLIKELY(id_index(hint->id) >= segment->geometry.timers))
        return;
    uint32_t piece = shape_piece(LOAD(segment->slots[id_index(hint->id)].shape));
    if (piece < segment->geometry.timers)
        __builtin_prefetch(&segment->slots[piece]);
}

HOT_INLINE void lane_drop(const struct segment *segment, struct lane *lane,
                          const struct hint *first)
{
    if (first == lane->near.hints) {
        heap_pop(&lane->near);
        return;
    }
    uint32_t behind = lane->count - ++lane->next;
    if (behind >= SLOTS_PREFETCHED)
        prefetch_hinted(segment, first + SLOTS_PREFETCHED);
    if (behind >= PIECES_PREFETCHED)
        prefetch_first_piece(segment, first + PIECES_PREFETCHED);
}

/* True if an event is due, but a full ring has kept it in the daemon. */
static inline bool reader_is_starved(const struct reader *reader, int64_t now)
{
    return reader->lanes[LANE_URGENT].held_back.at <= now ||
           reader->lanes[LANE_NORMAL].held_back.at <= now;
}

uint64_t reader_backlog(const due_client *client);
