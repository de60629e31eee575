#include "shm/client/reader.h"

#include <string.h>

#include "shm/client/client.h"

enum { MOST_NEAR_HINTS = 1 << 18, PREFAULTED_HINTS = 4096 };

/* Long enough to sort a full inbox before its first timer is due. */
#define INBOX_MARGIN_NS (20 * MICROSECOND)

void reader_lay_out(struct reader *reader, struct carver *carver, uint32_t timers)
{
    reader->heap_capacity = (uint32_t)earlier(2 * (int64_t)timers + 4096, MOST_NEAR_HINTS);
    reader->event_bytes = carve(carver, 1, EVENT_BYTES);
    reader->orders_at_attach = carve(carver, PLACE_MASK + 1, sizeof *reader->orders_at_attach);
    for (int lane = 0; lane < LANES; lane++)
        reader->lanes[lane].near.hints = carve(carver, reader->heap_capacity, sizeof(struct hint));
}

void reader_join(due_client *client)
{
    const struct segment *segment = &client->holder.segment;
    struct reader *reader = &client->reader;
    reader->doorbell = &client->place->daemon.doorbell;
    reader->inbox_margin_ns = client->host ? 0 : INBOX_MARGIN_NS;
    reader->inbox_due = NEVER;
    reader->counters = &segment->counters[client->channel];
    for (uint32_t place = 0; place <= PLACE_MASK; place++) {
        uint64_t order =
            place < segment->geometry.clients ? LOAD(segment->places[place].client.order) : 0;
        bool attached = LOAD(segment->born[place]) != UINT64_MAX;
        reader->orders_at_attach[place] = attached || order > client->order ? order : client->order;
    }
    for (int lane = 0; lane < LANES; lane++) {
        reader->lanes[lane].rings = ring_pair_of(segment, client->holder.place, lane);
        memset(reader->lanes[lane].near.hints, 0, PREFAULTED_HINTS * sizeof(struct hint));
    }
    memset(reader->event_bytes, 0, DUE_PAYLOAD_MAX);
    reader_answer_doorbell(client);
}

static void read_held_back(const due_client *client, struct lane *lane)
{
    struct hint *shared = &client->place->daemon.held_back[lane - client->reader.lanes];
    /* These pair with publish: whatever sorts before them is in the rings by now. */
    lane->held_back.at = LOAD_ACQUIRE(shared->at);
    lane->held_back.order = LOAD_ACQUIRE(shared->order);
}

/* Stops short of the heap's end, which is left for hints that a claim puts back. */
static void empty_late_ring(const struct reader *reader, struct lane *lane)
{
    struct hint hints[TAKEN_HINTS];
    uint32_t count = TAKEN_HINTS;
    for (uint32_t got = 0; count == TAKEN_HINTS && got < lane->rings.late.size; got += count) {
        lane->overflowing = lane->near.count + TAKEN_HINTS >= reader->heap_capacity;
        count = lane->overflowing ? 0 : ring_get(&lane->rings.late, hints, TAKEN_HINTS);
        for (uint32_t i = 0; i < count; i++)
            heap_push(&lane->near, hints[i]);
    }
}

static void top_up(const struct segment *segment, struct lane *lane)
{
    uint32_t left = lane->count - lane->next;
    memmove(lane->taken, lane->taken + lane->next, left * sizeof *lane->taken);
    lane->next = 0;
    lane->count = left + ring_get(&lane->rings.ordered, lane->taken + left, TAKEN_HINTS - left);
    lane->ring_has_more = lane->count == TAKEN_HINTS;
    for (uint32_t i = left; i < lane->count && i < SLOTS_PREFETCHED; i++)
        prefetch_hinted(segment, &lane->taken[i]);
}

static void read_rings(due_client *client, struct lane *lane)
{
    read_held_back(client, lane);
    lane->ring_has_more = true;
    /* Early, or the poll that takes the last hint would keep its event waiting for the ring. */
    if (lane->count - lane->next < TAKEN_HINTS / 2)
        top_up(&client->holder.segment, lane);
    /* Second, because the daemon fills this one first. */
    empty_late_ring(&client->reader, lane);
}

/* A late hint may belong after ordered ones that came since we looked there, so look again. */
void lane_refill(due_client *client, struct lane *lane)
{
    uint32_t before;
    do {
        before = lane->near.count;
        read_rings(client, lane);
    } while (lane->near.count != before && lane->next == lane->count);
    lane->ring_has_more |= lane->near.count != before;
}

void reader_answer_doorbell(due_client *client)
{
    struct reader *reader = &client->reader;
    reader->doorbell_seen = LOAD_ACQUIRE(*reader->doorbell); /* pairs with publish */
    reader->look_at = LONG_AGO;
    for (int lane = 0; lane < LANES; lane++) {
        lane_refill(client, &reader->lanes[lane]);
        reader->doorbell_seen -= reader->lanes[lane].overflowing; /* so that we come back */
    }
}

static bool has_room(const struct reader *reader, int lane)
{
    return reader->lanes[lane].near.count < reader->heap_capacity / 2;
}

static uint32_t drop_cancelled(const struct segment *segment, struct hint *hints, uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t id = hint_id(&hints[i]);
        if (id_is_pending(id, LOAD(segment->slots[id_index(id)].control)))
            hints[kept++] = hints[i];
    }
    return kept;
}

void reader_sort_inbox(due_client *client, int64_t until)
{
    const struct segment *segment = &client->holder.segment;
    struct reader *reader = &client->reader;
    struct heap *near = &reader->lanes[LANE_NORMAL].near;
    uint32_t pending = drop_cancelled(segment, reader->inbox, reader->inbox_count);
    /* If most were cancelled the rest will be too, and are not worth a place in the heap yet. */
    if (pending > reader->inbox_count / 2)
        until = NEVER;
    reader->inbox_count = 0;
    reader->inbox_due = NEVER;
    for (uint32_t i = 0; i < pending; i++) {
        struct hint hint = reader->inbox[i];
        if (later(hint.at, 0) - reader->inbox_margin_ns > until)
            reader_add_to_inbox(reader, hint);
        else if (near->count + 1 < reader->heap_capacity)
            heap_push(near, hint);
        else
            marks_set(&segment->soon, id_index(hint.id));
    }
}

bool reader_accept_slowly(due_client *client, struct hint hint, bool urgent)
{
    struct reader *reader = &client->reader;
    if (!has_room(reader, urgent ? LANE_URGENT : LANE_NORMAL))
        return false;
    reader->look_at = LONG_AGO;
    if (urgent) {
        heap_push(&reader->lanes[LANE_URGENT].near, hint);
    } else {
        reader_sort_inbox(client, LONG_AGO);
        reader_add_to_inbox(reader, hint);
    }
    return true;
}

uint64_t reader_backlog(const due_client *client)
{
    uint64_t count = client->reader.inbox_count + LOAD(client->place->daemon.waiting);
    for (const struct lane *lane = client->reader.lanes; lane < client->reader.lanes + LANES;
         lane++)
        count += lane->count - lane->next + lane->near.count + ring_count(&lane->rings.ordered) +
                 ring_count(&lane->rings.late);
    return count;
}
