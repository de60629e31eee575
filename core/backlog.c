#include "core/backlog.h"

#include <string.h>

void backlog_init(struct backlog *backlog, struct block_pool *pool, struct hint *run_memory)
{
    *backlog = (struct backlog){.pool = pool, .runs.hints = run_memory, .open_first = NO_HINT};
}

/* Returns the next block of its run. */
static struct block *give_back(struct backlog *backlog, struct block *block)
{
    struct block *next = block->next;
    if (backlog->tail == block)
        backlog->tail = NULL;
    block->next = backlog->pool->returned;
    backlog->pool->returned = block;
    backlog->blocks--;
    return next;
}

void backlog_clear(struct backlog *backlog)
{
    if (backlog->open)
        give_back(backlog, backlog->open);
    for (uint32_t run = 0; run < backlog->runs.count; run++)
        for (struct block *block = &backlog->pool->blocks[backlog->runs.hints[run].id]; block;)
            block = give_back(backlog, block);
    backlog_init(backlog, backlog->pool, backlog->runs.hints);
}

static struct hint run_entry(const struct backlog *backlog, const struct block *block)
{
    const struct hint *first = &block->hints[block->first];
    return (struct hint){first->at, first->order, (uint64_t)(block - backlog->pool->blocks)};
}

static void seal(struct backlog *backlog)
{
    struct block *block = backlog->open, *tail = backlog->tail;
    struct hint spare[BLOCK_HINTS];
    hints_sort(block->hints, spare, block->end);
    backlog->open = NULL;
    backlog->open_first = NO_HINT;
    if (!tail || hint_before(block->hints, &tail->hints[tail->end - 1])) {
        heap_push(&backlog->runs, run_entry(backlog, block));
    } else if (tail->end + block->end > BLOCK_HINTS) {
        tail->next = block;
    } else {
        memcpy(tail->hints + tail->end, block->hints, block->end * sizeof *block->hints);
        tail->end += block->end;
        give_back(backlog, block);
        return;
    }
    backlog->tail = block;
}

bool backlog_open_block(struct backlog *backlog)
{
    struct block_pool *pool = backlog->pool;
    if (backlog->open)
        seal(backlog);
    struct block *block = pool->returned;
    if (block)
        pool->returned = block->next;
    else if (pool->touched < pool->capacity)
        block = &pool->blocks[pool->touched++];
    else
        return false;
    block->next = NULL;
    block->first = block->end = 0;
    backlog->open = block;
    backlog->blocks++;
    return true;
}

/* The first run may go on until it passes the runner-up, which is one of the root's children. */
static struct hint first_run_limit(const struct heap *runs, struct hint limit)
{
    for (uint32_t child = 1; child <= 2 && child < runs->count; child++)
        if (hint_before(&runs->hints[child], &limit))
            limit = runs->hints[child];
    return limit;
}

uint32_t backlog_take(struct backlog *backlog, struct hint bound, struct hint *out, uint32_t max)
{
    struct heap *runs = &backlog->runs;
    uint32_t count = 0;
    if (backlog->open && hint_before(&backlog->open_first, &bound))
        seal(backlog);
    while (count < max && runs->count && hint_before(runs->hints, &bound)) {
        struct block *block = &backlog->pool->blocks[runs->hints[0].id];
        struct hint limit = first_run_limit(runs, bound);
        do
            out[count++] = block->hints[block->first++];
        while (count < max && block->first < block->end &&
               hint_before(&block->hints[block->first], &limit));
        if (block->first == block->end)
            block = give_back(backlog, block);
        if (block)
            heap_replace_first(runs, run_entry(backlog, block));
        else
            heap_pop(runs);
    }
    backlog->count -= count;
    return count;
}
