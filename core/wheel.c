#include "core/wheel.h"

#include <string.h>

#include "core/nanos.h"
#include "core/shared.h"

enum { ALL_BUCKETS = WHEEL_LEVELS * WHEEL_BUCKETS, BUCKET_MASK = WHEEL_BUCKETS - 1 };

/* Only a bucket's last chunk is ever part full. Chunk 0 is a dummy that soaks up nonsense. */
static uint32_t chunks_needed(uint32_t slots)
{
    return 2 + slots / WHEEL_CHUNK_SLOTS + (uint32_t)earlier(slots, ALL_BUCKETS);
}

size_t wheel_size(uint32_t slots)
{
    return ALL_BUCKETS * sizeof(struct wheel_bucket) +
           chunks_needed(slots) * sizeof(struct wheel_chunk) + slots * sizeof(uint32_t);
}

void wheel_reset(struct wheel *wheel, void *memory, uint32_t slots, int64_t now)
{
    *wheel = (struct wheel){.buckets = memory,
                            .slots = slots,
                            .chunk_count = chunks_needed(slots),
                            .touched_chunks = 1,
                            .time = now >> WHEEL_TICK_BITS << WHEEL_TICK_BITS};
    wheel->open_from = wheel->time;
    wheel->chunks = (struct wheel_chunk *)(wheel->buckets + ALL_BUCKETS);
    wheel->positions = (uint32_t *)(wheel->chunks + wheel->chunk_count);
    memset(wheel->buckets, 0, ALL_BUCKETS * sizeof *wheel->buckets);
    memset(wheel->chunks, 0, sizeof *wheel->chunks); /* the dummy, whose count is read too */
    memset(wheel->positions, 0, slots * sizeof *wheel->positions);
}

static inline uint32_t checked(struct wheel *wheel, const uint32_t *number, uint32_t limit)
{
    uint32_t value = __atomic_load_n(number, __ATOMIC_RELAXED); /* read once: check, then use */
    if (LIKELY(value < limit))
        return value;
    wheel->damaged = true;
    return 0;
}

static inline int level_shift(uint32_t level)
{
    return WHEEL_TICK_BITS + (int)level * WHEEL_LEVEL_BITS;
}

static inline uint32_t bucket_for(const struct wheel *wheel, int64_t at)
{
    uint32_t level = 0;
    while (level + 1 < WHEEL_LEVELS &&
           (at >> level_shift(level + 1)) - (wheel->time >> level_shift(level + 1)) > 1)
        level++;
    return level * WHEEL_BUCKETS + (uint32_t)(at >> level_shift(level) & BUCKET_MASK);
}

static inline int64_t bucket_start(const struct wheel *wheel, uint32_t bucket)
{
    int shift = level_shift(bucket / WHEEL_BUCKETS);
    uint64_t current = (uint64_t)wheel->time >> shift;
    return (int64_t)((current + ((bucket - current) & BUCKET_MASK)) << shift);
}

static void set_occupied(struct wheel *wheel, uint32_t bucket, bool occupied)
{
    uint32_t level = bucket / WHEEL_BUCKETS, word = (bucket & BUCKET_MASK) / 64;
    uint64_t *bits = &wheel->occupied[level][word], bit = UINT64_C(1) << bucket % 64;
    *bits = occupied ? *bits | bit : *bits & ~bit;
    wheel->occupied_words[level] &= ~(1U << word);
    wheel->occupied_words[level] |= (uint32_t)(*bits != 0) << word;
}

/* The level's earliest bucket. The level is not empty. */
static uint32_t first_occupied(const struct wheel *wheel, uint32_t level)
{
    uint32_t from = wheel->time >> level_shift(level) & BUCKET_MASK, word = from / 64;
    uint64_t bits = wheel->occupied[level][word] & UINT64_MAX << from % 64;
    if (!bits) {
        uint32_t words = wheel->occupied_words[level], ahead = words & (UINT32_MAX - 1) << word;
        word = __builtin_ctz(ahead ? ahead : words);
        bits = wheel->occupied[level][word];
    }
    return level * WHEEL_BUCKETS + word * 64 + __builtin_ctzll(bits);
}

static uint32_t append_chunk(struct wheel *wheel, uint32_t bucket, uint32_t tail)
{
    uint32_t number = wheel->returned_chunks;
    if (number)
        wheel->returned_chunks = checked(wheel, &wheel->chunks[number].next, wheel->chunk_count);
    else if (wheel->touched_chunks < wheel->chunk_count)
        number = wheel->touched_chunks++;
    else
        wheel->damaged = true;
    struct wheel_chunk *chunk = &wheel->chunks[number];
    chunk->next = chunk->count = 0;
    chunk->previous = tail;
    chunk->bucket = bucket;
    *(tail ? &wheel->chunks[tail].next : &wheel->buckets[bucket].head) = number;
    wheel->buckets[bucket].tail = number;
    set_occupied(wheel, bucket, true);
    return number;
}

static void drop_chunk(struct wheel *wheel, uint32_t bucket, uint32_t number)
{
    struct wheel_chunk *chunk = &wheel->chunks[number];
    uint32_t next = checked(wheel, &chunk->next, wheel->chunk_count);
    uint32_t previous = checked(wheel, &chunk->previous, wheel->chunk_count);
    *(previous ? &wheel->chunks[previous].next : &wheel->buckets[bucket].head) = next;
    *(next ? &wheel->chunks[next].previous : &wheel->buckets[bucket].tail) = previous;
    if (!next && !previous)
        set_occupied(wheel, bucket, false);
    chunk->next = wheel->returned_chunks;
    chunk->count = 0;
    wheel->returned_chunks = number;
}

static inline uint32_t position_of(struct wheel *wheel, uint32_t slot)
{
    return checked(wheel, &wheel->positions[slot], wheel->chunk_count * 64);
}

static inline uint32_t bucket_at(struct wheel *wheel, uint32_t position)
{
    return checked(wheel, &wheel->chunks[position / 64].bucket, ALL_BUCKETS);
}

/* The bucket's last entry fills the hole. */
void wheel_remove(struct wheel *wheel, uint32_t slot)
{
    uint32_t position = position_of(wheel, slot);
    if (!position)
        return;
    uint32_t bucket = bucket_at(wheel, position);
    uint32_t number = checked(wheel, &wheel->buckets[bucket].tail, wheel->chunk_count);
    struct wheel_chunk *tail = &wheel->chunks[number];
    uint32_t count = checked(wheel, &tail->count, WHEEL_CHUNK_SLOTS + 1);
    if (!count || position % 64 >= WHEEL_CHUNK_SLOTS) {
        wheel->damaged = true;
        return;
    }
    uint32_t last = checked(wheel, &tail->slots[count - 1], wheel->slots);
    wheel->chunks[position / 64].slots[position % 64] = last;
    wheel->positions[last] = position;
    wheel->positions[slot] = 0;
    wheel->near_count -= bucket < WHEEL_BUCKETS;
    tail->count = count - 1;
    if (count == 1)
        drop_chunk(wheel, bucket, number);
}

void wheel_file(struct wheel *wheel, uint32_t slot, int64_t at)
{
    uint32_t position = position_of(wheel, slot);
    if (position) {
        if (bucket_start(wheel, bucket_at(wheel, position)) <= at)
            return;
        wheel_remove(wheel, slot);
    }
    uint32_t bucket = bucket_for(wheel, at);
    uint32_t number = checked(wheel, &wheel->buckets[bucket].tail, wheel->chunk_count);
    uint32_t count = checked(wheel, &wheel->chunks[number].count, WHEEL_CHUNK_SLOTS + 1);
    if (!number || count == WHEEL_CHUNK_SLOTS) {
        number = append_chunk(wheel, bucket, number);
        count = 0;
    }
    wheel->chunks[number].slots[count] = slot;
    wheel->chunks[number].count = count + 1;
    wheel->positions[slot] = number * 64 + count;
    wheel->near_count += bucket < WHEEL_BUCKETS;
}

static uint32_t take_chunk(struct wheel *wheel, uint32_t bucket, uint32_t *out)
{
    uint32_t number = checked(wheel, &wheel->buckets[bucket].head, wheel->chunk_count);
    struct wheel_chunk *chunk = &wheel->chunks[number];
    uint32_t count = checked(wheel, &chunk->count, WHEEL_CHUNK_SLOTS + 1);
    wheel->damaged |= !number || !count;
    for (uint32_t i = 0; i < count; i++) {
        out[i] = checked(wheel, &chunk->slots[i], wheel->slots);
        wheel->positions[out[i]] = 0;
    }
    wheel->near_count -= bucket < WHEEL_BUCKETS ? count : 0;
    drop_chunk(wheel, bucket, number);
    return count;
}

/* The start of the earliest bucket. On a tie the higher level goes first. */
static int64_t earliest_bucket(const struct wheel *wheel, uint32_t *bucket)
{
    int64_t start = NEVER;
    for (uint32_t level = 0; level < WHEEL_LEVELS; level++) {
        if (!wheel->occupied_words[level])
            continue;
        uint32_t first = first_occupied(wheel, level);
        if (bucket_start(wheel, first) <= start) {
            start = bucket_start(wheel, first);
            *bucket = first;
        }
    }
    return start;
}

uint32_t wheel_take(struct wheel *wheel, int64_t until, uint32_t out[WHEEL_CHUNK_SLOTS])
{
    const int64_t tick = INT64_C(1) << WHEEL_TICK_BITS;
    uint32_t bucket = 0;
    int64_t start = earliest_bucket(wheel, &bucket);
    until = earlier(until, NEVER - 2 * tick);
    if (start <= until) {
        wheel->time = later(wheel->time, start);
        wheel->open_from = later(wheel->open_from, start + (bucket < WHEEL_BUCKETS ? tick : 0));
        return take_chunk(wheel, bucket, out);
    }
    wheel->time = later(wheel->time, (until & -tick) + tick);
    wheel->open_from = later(wheel->open_from, wheel->time);
    for (uint32_t level = 1; level < WHEEL_LEVELS; level++) {
        if (!wheel->occupied_words[level])
            continue;
        bucket = first_occupied(wheel, level);
        if (((bucket - (wheel->time >> level_shift(level))) & BUCKET_MASK) <= 1)
            return take_chunk(wheel, bucket, out);
    }
    return 0;
}

int64_t wheel_next(const struct wheel *wheel)
{
    uint32_t bucket;
    return earliest_bucket(wheel, &bucket);
}
