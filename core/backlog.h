/*
 * The hints that wait in the daemon for one ring, given back in order. They are sorted a block at a
 * time as they arrive and merged as they leave, so no single step is long however many there are.
 */
#pragma once

#include "core/hint.h"

enum { BLOCK_HINTS = MOST_SORTED };

struct block {
    struct block *next; /* in its sorted run, or in the pool */
    uint32_t first, end;
    struct hint hints[BLOCK_HINTS];
};

/* Shared by all backlogs. Blocks are touched only when first needed. */
struct block_pool {
    struct block *blocks, *returned;
    uint32_t capacity, touched;
};

struct backlog {
    struct block_pool *pool;
    struct heap runs;   /* each run's first hint, with its block's number as id; pool-sized */
    struct block *open; /* not sorted yet */
    struct block *tail; /* of the newest run, which the next block extends if it can */
    struct hint open_first;
    uint32_t blocks;
    uint64_t count;
};

void backlog_init(struct backlog *backlog, struct block_pool *pool, struct hint *run_memory);
void backlog_clear(struct backlog *backlog);

/* False if the pool is empty. */
bool backlog_open_block(struct backlog *backlog);

static inline bool backlog_push(struct backlog *backlog, struct hint hint)
{
    if ((!backlog->open || backlog->open->end == BLOCK_HINTS) && !backlog_open_block(backlog))
        return false;
    backlog->open->hints[backlog->open->end++] = hint;
    if (hint_before(&hint, &backlog->open_first))
        backlog->open_first = hint;
    backlog->count++;
    return true;
}

/* The time and order of the earliest hint, or NO_HINT. */
static inline struct hint backlog_first(const struct backlog *backlog)
{
    bool in_run = backlog->runs.count && hint_before(backlog->runs.hints, &backlog->open_first);
    return in_run ? backlog->runs.hints[0] : backlog->open_first;
}

/* Takes up to `max` hints that sort before `bound`. */
uint32_t backlog_take(struct backlog *backlog, struct hint bound, struct hint *out, uint32_t max);
