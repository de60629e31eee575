#include "shm/segment/timer.h"

#include <string.h>

#include "core/calendar.h"
#include "core/occurrence.h"
#include "shm/segment/groups.h"

_Static_assert(sizeof(struct series) == PIECE_BYTES && sizeof(struct limits) == PIECE_BYTES,
               "each is one piece");

/* Copies `count` pieces to `out`, or skips them. Moves `*next` along, and fails off the table. */
static bool read_pieces(const struct segment *segment, uint32_t *next, uint32_t count, char *out)
{
    for (; count; count--) {
        if (*next >= segment->geometry.timers)
            return false;
        struct slot *slot = &segment->slots[*next];
        for (int i = 0; out && i < PIECE_BYTES / 8; i++, out += 8) {
            uint64_t word = LOAD(slot->piece.words[i]);
            memcpy(out, &word, 8);
        }
        *next = LOAD(slot->piece.next) & INDEX_MASK;
    }
    return true;
}

static bool read_options(const struct segment *segment, uint32_t *next, void *out,
                         struct cell *cell)
{
    uint32_t piece = *next;
    if (!read_pieces(segment, next, 1, out))
        return false;
    *cell = (struct cell){&segment->slots[piece], LOAD(segment->slots[piece].control), 0};
    memcpy(&cell->value, out, sizeof cell->value);
    return true;
}

static bool read_chain(const struct segment *segment, struct timer *timer)
{
    uint32_t next = shape_piece(timer->shape);
    if (timer->shape & SHAPE_SERIES &&
        !read_options(segment, &next, &timer->series, &timer->occurrence_cell))
        return false;
    if (timer->shape & SHAPE_LIMITS &&
        !read_options(segment, &next, &timer->limits, &timer->held_cell))
        return false;
    if (timer->shape & SHAPE_BYTES) {
        if (timer->inline_payload[0] > DUE_PAYLOAD_MAX ||
            timer->inline_payload[1] > CALENDAR_MAX_SIZE)
            return false;
        timer->payload_size = (uint32_t)timer->inline_payload[0];
        timer->calendar_size = (uint32_t)timer->inline_payload[1];
        timer->bytes_piece = next;
    }
    if (timer_repeats(timer))
        timer->series.occurrence = occurrence_of(timer->series.occurrence, timer->control);
    return true;
}

static bool is_unchanged(const struct segment *segment, const struct timer *timer)
{
    FENCE_ACQUIRE(); /* pairs with the swap that precedes any new holder's writes */
    return LOAD(segment->slots[timer->index].control) == timer->control;
}

static bool is_replacing(uint64_t control)
{
    return control_state(control) == SLOT_KEYING && control & DETAIL_REPLACING;
}

HOT_INLINE bool read_timer(const struct segment *segment, uint32_t index, struct timer *timer,
                           bool or_replacing)
{
    struct slot *slot = &segment->slots[index];
    for (;;) {
        timer->index = index;
        timer->control = LOAD_ACQUIRE(slot->control); /* pairs with the arm's release */
        if (!control_pending(timer->control) && !(or_replacing && is_replacing(timer->control)))
            return false;
        timer->at = LOAD(slot->at);
        timer->tag = LOAD(slot->tag);
        timer->order = LOAD(slot->order);
        timer->key = LOAD(slot->key);
        timer->shape = LOAD(slot->shape);
        timer->inline_payload[0] = LOAD(slot->payload[0]);
        timer->inline_payload[1] = LOAD(slot->payload[1]);
        timer->payload_size = shape_inline_size(timer->shape);
        timer->calendar_size = 0;
        timer->series = (struct series){0};
        timer->limits = (struct limits){0};
        timer->occurrence_cell.piece = timer->held_cell.piece = NULL;
        bool whole = !(timer->shape & SHAPE_PIECES) || read_chain(segment, timer);
        if (is_unchanged(segment, timer))
            return whole;
    }
}

bool timer_read(const struct segment *segment, uint32_t index, struct timer *timer)
{
    return read_timer(segment, index, timer, false);
}

bool timer_read_arriving(const struct segment *segment, uint32_t index, struct timer *timer)
{
    bool found = read_timer(segment, index, timer, true);
    if (found && is_replacing(timer->control))
        timer->series.occurrence = 0; /* its detail is a place, and no occurrence */
    return found;
}

bool timer_read_bytes(const struct segment *segment, const struct timer *timer, void *calendar,
                      void *payload)
{
    if (!(timer->shape & SHAPE_BYTES)) {
        if (payload)
            memcpy(payload, timer->inline_payload, sizeof timer->inline_payload);
        return true;
    }
    uint32_t next = timer->bytes_piece;
    /* A chain that is broken yet unchanged is damage; retrying would not mend it. */
    (void)(read_pieces(segment, &next, pieces_for(timer->calendar_size), calendar) && payload &&
           read_pieces(segment, &next, pieces_for(timer->payload_size), payload));
    return is_unchanged(segment, timer);
}

bool timer_is_void(const struct segment *segment, const struct timer *timer)
{
    if (timer->shape & SHAPE_CANCEL_ON_EXIT && !armer_is_attached(segment, timer->order))
        return true;
    if (!timer->series.group)
        return false;
    struct group_status group = group_status(segment, timer->series.group);
    /* The daemon may have ended the timer, and forgotten its group, since the caller read it. */
    uint64_t control = LOAD(segment->slots[timer->index].control);
    return group.closed || group.epoch > timer->series.group_epoch ||
           (control != timer->control && !id_is_pending(make_id(timer->control, 0), control));
}

bool timer_find(const struct segment *segment, uint64_t id, struct timer *timer)
{
    return id_index(id) < segment->geometry.timers && timer_read(segment, id_index(id), timer) &&
           id_is_pending(id, timer->control) && !timer_is_void(segment, timer);
}

/* The end of a chain that is being written. */
struct chain {
    struct holder *holder;
    const struct timer *timer;
    struct slot *last;
};

/*
 * A piece is linked before it becomes one. If we die, it is either reachable from the timer's slot
 * or still RESERVED in our name, and the daemon frees both kinds.
 */
static int append_piece(struct chain *chain, const uint64_t *words)
{
    int index = table_take(chain->holder);
    if (index < 0)
        return index;
    struct slot *slots = chain->holder->segment.slots, *piece = &slots[index];
    uint64_t control = LOAD(piece->control);
    /* Or the daemon, should we die, would take the words below for a timer that we had ended. */
    STORE(piece->control, control & ~(uint64_t)DETAIL_UNCREDITED);
    FENCE_RELEASE(); /* for the daemon's repair_held_slot, should we die */
    for (int i = 0; i < PIECE_BYTES / 8; i++)
        STORE(piece->piece.words[i], words[i]);
    STORE(piece->piece.next, NO_SLOT);
    if (chain->last)
        STORE(chain->last->piece.next, (uint64_t)index);
    else
        STORE(slots[chain->timer->index].shape, shape_with_piece(chain->timer->shape, index));
    /* A new generation, so that a late cell_write fails. Released to table_strip, should we die. */
    uint64_t generation = control_generation(control) + 1;
    STORE_RELEASE(piece->control, make_control(generation, SLOT_PIECE, chain->timer->index));
    chain->last = piece;
    return 0;
}

static int append_bytes(struct chain *chain, const void *bytes, uint32_t size)
{
    int status = 0;
    for (uint32_t done = 0; done < size && status == 0; done += PIECE_BYTES) {
        uint64_t words[PIECE_BYTES / 8] = {0};
        memcpy(words, (const char *)bytes + done, earlier(size - done, PIECE_BYTES));
        status = append_piece(chain, words);
    }
    return status;
}

static void complete_shape(struct timer *timer, const void *payload)
{
    uint32_t flags = timer->shape & (SHAPE_CALLER_FLAGS | SHAPE_WALL_CLOCK | SHAPE_RESTORED);
    uint32_t inline_size = 0;
    flags |= timer->key ? SHAPE_KEYED : 0;
    flags |= timer_repeats(timer) || timer->series.group ? SHAPE_SERIES : 0;
    flags |= flags & SHAPE_ACK || timer->limits.late_limit ? SHAPE_LIMITS : 0;
    uint64_t words[2] = {0};
    if (timer->calendar_size || timer->payload_size > DUE_PAYLOAD_INLINE) {
        flags |= SHAPE_BYTES;
        words[0] = timer->payload_size;
        words[1] = timer->calendar_size;
    } else if ((inline_size = timer->payload_size)) {
        memcpy(words, payload, inline_size);
    }
    memcpy(timer->inline_payload, words, sizeof words);
    timer->shape = make_shape(flags, inline_size, shape_channel(timer->shape));
}

int timer_write(struct holder *holder, struct timer *timer, const void *calendar,
                const void *payload)
{
    struct slot *slot = &holder->segment.slots[timer->index];
    complete_shape(timer, payload);
    STORE(slot->at, timer->at);
    STORE(slot->tag, timer->tag);
    STORE(slot->order, timer->order);
    STORE(slot->key, timer->key);
    STORE(slot->shape, timer->shape);
    STORE(slot->payload[0], timer->inline_payload[0]);
    STORE(slot->payload[1], timer->inline_payload[1]);

    struct chain chain = {holder, timer, NULL};
    struct series series = timer->series;
    series.occurrence = occurrence_cell(series.occurrence);
    int status = 0;
    if (timer->shape & SHAPE_SERIES)
        status = append_bytes(&chain, &series, PIECE_BYTES);
    if (timer->shape & SHAPE_LIMITS && status == 0)
        status = append_bytes(&chain, &timer->limits, PIECE_BYTES);
    if (timer->shape & SHAPE_BYTES && status == 0)
        status = append_bytes(&chain, calendar, timer->calendar_size);
    if (timer->shape & SHAPE_BYTES && status == 0)
        status = append_bytes(&chain, payload, timer->payload_size);
    return status;
}
