/*
 * The timer ring: a hierarchical wheel of slot numbers, written by the firing thread alone.
 *
 * A slot has at most one entry, in a bucket that starts no later than its deadline, so the wheel
 * cannot overflow. It stores no times: the caller reads each slot that it is handed, and files it
 * again if need be. A bucket is half as wide as the whole level below, so it can be emptied into
 * that level in slices, a full bucket ahead of its time.
 *
 * Its memory is shared, so every number read from it is checked. Nonsense sets `damaged`.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    WHEEL_LEVELS = 5,
    WHEEL_BUCKETS = 2048,
    WHEEL_TICK_BITS = 17,  /* 131 us */
    WHEEL_LEVEL_BITS = 10, /* then 134 ms, 137 s, 39 h and 4.6 years */
    WHEEL_CHUNK_SLOTS = 60,
};

struct wheel_chunk {
    uint32_t next, previous, bucket, count;
    uint32_t slots[WHEEL_CHUNK_SLOTS];
};

struct wheel_bucket {
    uint32_t head, tail; /* chunk numbers; 0 is none */
};

struct wheel {
    struct wheel_bucket *buckets;
    struct wheel_chunk *chunks;
    uint32_t *positions; /* for each slot: chunk * 64 + offset, or 0 */
    uint32_t slots, chunk_count, touched_chunks, returned_chunks;
    int64_t time;        /* every entry for a deadline before this has been handed out */
    int64_t open_from;   /* `time`, or the end of the lowest bucket that is being handed out */
    uint32_t near_count; /* entries in the lowest level */
    bool damaged;
    uint64_t occupied[WHEEL_LEVELS][WHEEL_BUCKETS / 64];
    uint32_t occupied_words[WHEEL_LEVELS];
};

size_t wheel_size(uint32_t slots);

/* Empties the wheel. `now` is not negative. */
void wheel_reset(struct wheel *wheel, void *memory, uint32_t slots, int64_t now);

/* `at` is wheel->open_from or later. An entry that will come up sooner stays where it is. */
void wheel_file(struct wheel *wheel, uint32_t slot, int64_t at);
void wheel_remove(struct wheel *wheel, uint32_t slot);

/*
 * Hands out slots that may be due by `until`, or that should move down a level. Returns 0 when
 * none is left, and wheel->time has then passed `until`.
 */
uint32_t wheel_take(struct wheel *wheel, int64_t until, uint32_t out[WHEEL_CHUNK_SLOTS]);

/* No entry is due before this. */
int64_t wheel_next(const struct wheel *wheel);
