#include "shm/segment/table.h"

#include "core/mix.h"
#include "shm/segment/error.h"
#include "shm/segment/keys.h"

enum { TAKEN_TOGETHER = 16, PREFETCH_SLOTS = 2 * TAKEN_TOGETHER, LEAST_LEAP = 1 << 27 };

static uint32_t common_lines(const struct segment *segment)
{
    return (segment->common + LINE_SLOTS - 1) / LINE_SLOTS;
}

static uint32_t returns_to(const struct segment *segment, uint32_t place)
{
    uint32_t sum = 0, clients = segment->geometry.clients;
    for (uint32_t by = 0; by <= clients; by++)
        sum += LOAD(segment->returned[by * clients + place]);
    return sum;
}

void holder_init(struct holder *holder, const struct segment *segment, uint32_t place)
{
    *holder = (struct holder){.segment = *segment, .place = place, .allowance = INT64_MAX / 2};
    holder->traffic = place_traffic(segment, place);
    if (place == segment->geometry.clients)
        return;
    holder->cache_limit = (uint32_t)earlier(segment->reserve, HOLDER_CACHE);
    holder->allowance = LOAD(segment->status->quota);
    holder->returns_seen = returns_to(segment, place);
    holder->born = LOAD(segment->born[place]);
    holder->line = mix_into((uint32_t)mix(place), common_lines(segment)); /* apart from others */
}

void holder_empty_cache(struct holder *holder)
{
    while (holder->cached) {
        uint32_t index = holder->cache[--holder->cached];
        table_free(&holder->segment, index, LOAD(holder->segment.slots[index].control));
    }
}

bool table_take_at(struct holder *holder, uint32_t index)
{
    const struct segment *segment = &holder->segment;
    struct slot *slot = &segment->slots[index];
    uint64_t control = LOAD(slot->control);
    bool taken =
        control_usable(control) &&
        SWAP(slot->control, control, control_become(control, SLOT_RESERVED, holder->place));
    STORE(segment->free.slots[index], 0);
    if (LIKELY(taken))
        return true;
    /* The mark was stale, unless the slot has been freed since we looked. */
    FENCE(); /* pairs with table_free: if our store undid its mark, we see its control word */
    if (control_usable(LOAD(slot->control)))
        marks_set(&segment->free, index);
    return false;
}

/* The common slots that a line offers. Unmarks a line that has none of any kind. */
static uint64_t line_candidates(const struct segment *segment, uint32_t line)
{
    uint8_t *marks = segment->free.slots + (size_t)line * LINE_SLOTS;
    uint64_t bits = marks_peek(marks);
    if (!bits) {
        STORE(segment->free.lines[line], 0);
        FENCE(); /* pairs with marks_set: if our store undid one, we see its slot's byte */
        bits = marks_peek(marks);
        if (bits)
            STORE(segment->free.lines[line], 1);
    }
    uint32_t common = segment->common - line * LINE_SLOTS;
    return common < LINE_SLOTS ? bits & ((UINT64_C(1) << common) - 1) : bits;
}

/* Moves on to the next line with candidates, at most once round the table. */
static bool next_line(struct holder *holder)
{
    const struct segment *segment = &holder->segment;
    uint32_t lines = common_lines(segment), line = holder->line + 1;
    for (uint32_t passed = 0; passed <= lines + 64;) {
        if (line >= lines)
            line = 0;
        uint32_t next = line;
        if (!LOAD(segment->free.lines[line])) {
            uint64_t ahead = marks_peek(segment->free.lines + (line & ~63U)) >> line % 64;
            next = ahead ? line + __builtin_ctzll(ahead) : (line | 63) + 1;
        }
        if (next == line && (holder->candidates = line_candidates(segment, line))) {
            holder->line = line;
            return true;
        }
        next = (uint32_t)earlier(later(next, line + 1), lines);
        passed += next - line;
        line = next;
    }
    return false;
}

static int take_common(struct holder *holder)
{
    /* Each miss clears a stale mark, or means that another holder got a slot. */
    for (uint32_t tries = holder->segment.common + LINE_SLOTS; tries; tries--) {
        if (!holder->candidates && !next_line(holder))
            break;
        uint32_t index = holder->line * LINE_SLOTS + __builtin_ctzll(holder->candidates);
        holder->candidates &= holder->candidates - 1;
        uint32_t ahead = index + PREFETCH_SLOTS; /* the marks are longer than the table */
        if (ahead < holder->segment.common && LOAD(holder->segment.free.slots[ahead]))
            prefetch_to_write(&holder->segment.slots[ahead]);
        if (table_take_at(holder, index))
            return (int)index;
    }
    return -1;
}

static int take_reserve(struct holder *holder)
{
    const struct segment *segment = &holder->segment;
    uint32_t first = segment->common + holder->place * segment->reserve;
    uint32_t end = (uint32_t)earlier(first + segment->reserve, segment->geometry.timers);
    for (uint32_t index = first; index < end; index++)
        if (LOAD(segment->free.slots[index]) && table_take_at(holder, index))
            return (int)index;
    return -1;
}

/* Several at a time: each swap makes the caller wait for all its stores that missed the cache. */
static void fill_cache(struct holder *holder)
{
    uint32_t taken[TAKEN_TOGETHER], count = 0;
    for (int index; count < earlier(TAKEN_TOGETHER, holder->cache_limit) && holder->candidates &&
                    (index = take_common(holder)) >= 0;)
        taken[count++] = (uint32_t)index;
    while (count)
        holder->cache[holder->cached++] = taken[--count];
}

int table_search(struct holder *holder)
{
    if (UNLIKELY(holder->allowance <= 0)) {
        uint32_t returns = returns_to(&holder->segment, holder->place);
        holder->allowance += returns - holder->returns_seen;
        holder->returns_seen = returns;
        if (holder->allowance <= 0)
            return fail(DUE_EFULL, "the table is full for this client, which has used its quota "
                                   "of slots: see --timers and --quota of duering serve");
    }
    if (!holder->cached)
        fill_cache(holder);
    int index = holder->cached ? (int)holder->cache[--holder->cached] : take_common(holder);
    if (UNLIKELY(index < 0) && (index = take_reserve(holder)) < 0)
        return fail(DUE_EFULL, "the table is full: see --timers of duering serve and duering grow");
    holder->allowance--;
    return index;
}

static bool is_piece_of(const struct segment *segment, uint64_t piece, uint32_t index)
{
    if (piece >= segment->geometry.timers)
        return false;
    uint64_t control = LOAD(segment->slots[piece].control);
    return control_state(control) == SLOT_PIECE && control_detail(control) == index;
}

/*
 * The slot always names the piece being freed and, in its dead tag, the one after. Wherever this
 * is cut short, one of the two leads to all that is left.
 */
static uint32_t free_pieces(const struct segment *segment, uint32_t index, uint64_t shape)
{
    struct slot *slot = &segment->slots[index];
    uint64_t piece = shape_piece(shape);
    uint32_t count = 0;
    if (!is_piece_of(segment, piece, index))
        piece = LOAD(slot->tag);
    for (; is_piece_of(segment, piece, index); count++) {
        uint64_t next = LOAD(segment->slots[piece].piece.next);
        STORE(slot->shape, shape_with_piece(shape, (uint32_t)piece));
        STORE_RELEASE(slot->tag, next);        /* for the daemon's table_strip, should we die */
        STORE(segment->slots[piece].shape, 0); /* or a repair would read payload as flags */
        table_free(segment, (uint32_t)piece, LOAD(segment->slots[piece].control));
        piece = next;
    }
    return count;
}

/*
 * Before the reboot, the ids after a restored timer's may have gone to timers that the journal
 * never saw. The leap differs by segment, since the same timer can be restored again.
 */
static void skip_used_ids(const struct segment *segment, struct slot *slot)
{
    uint64_t control = LOAD(slot->control);
    uint64_t leap = LEAST_LEAP + LOAD(segment->header->identity) % LEAST_LEAP;
    uint64_t generation = earlier((int64_t)(control_generation(control) + leap), LAST_GENERATION);
    STORE(slot->control, make_control(generation, SLOT_RESERVED, control_detail(control)));
}

uint32_t table_strip(const struct segment *segment, uint32_t index)
{
    struct slot *slot = &segment->slots[index];
    uint64_t shape = LOAD(slot->shape);
    if (shape & SHAPE_DURABLE)
        marks_set(&segment->changed, index);
    if (shape & SHAPE_KEYED)
        key_remove(segment, index);
    if (shape & SHAPE_RESTORED) {
        skip_used_ids(segment, slot);
        shape &= ~(uint64_t)SHAPE_RESTORED; /* or each holder that died with it would leap again */
        STORE_RELEASE(slot->shape, shape);  /* for the daemon's table_strip, should we die */
    }
    return shape & SHAPE_PIECES ? free_pieces(segment, index, shape) : 0;
}
