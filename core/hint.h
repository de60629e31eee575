/*
 * A hint says that a timer may be due at some monotonic time. Hints may be stale or repeated: the
 * slot has the last word. They sort in the order of delivery.
 */
#pragma once

#include "core/nanos.h"
#include "core/shared.h"

struct hint {
    int64_t at;
    uint64_t order;
    uint64_t id; /* the two top bits hold an enum late_cause */
};

/* Why an event was badly late. A hint that was on time when it was made carries LATE_BACKLOG. */
enum late_cause { LATE_BACKLOG, LATE_ARMED, LATE_STAGED, LATE_NOT_POLLING };

enum { HINT_CAUSE_SHIFT = 62 };

#define NO_HINT ((struct hint){NEVER, UINT64_MAX, 0})

static inline uint64_t hint_id(const struct hint *hint)
{
    return hint->id & ((UINT64_C(1) << HINT_CAUSE_SHIFT) - 1);
}

HOT_INLINE bool hint_before(const struct hint *a, const struct hint *b)
{
    /* One subtraction with borrow, and no branch to mispredict. */
    __extension__ typedef __int128 wide;
    __extension__ typedef unsigned __int128 bits;
    return (wide)((bits)a->at << 64 | a->order) < (wide)((bits)b->at << 64 | b->order);
}

enum { MOST_SORTED = 1024 };

/* `spare` has room for `count` hints, which is at most MOST_SORTED. */
void hints_sort(struct hint *hints, struct hint *spare, uint32_t count);

/* A binary heap, earliest first. Its owner provides the memory and checks for room. */
struct heap {
    struct hint *hints;
    uint32_t count;
};

HOT_INLINE void heap_push(struct heap *heap, struct hint hint)
{
    struct hint *hints = heap->hints;
    uint32_t hole = heap->count++;
    for (; hole && hint_before(&hint, &hints[(hole - 1) / 2]); hole = (hole - 1) / 2)
        hints[hole] = hints[(hole - 1) / 2];
    hints[hole] = hint;
}

HOT_INLINE void heap_replace_first(struct heap *heap, struct hint hint)
{
    struct hint *hints = heap->hints;
    uint32_t hole = 0;
    for (uint32_t child = 1, count = heap->count; child < count; child = 2 * hole + 1) {
        if (child + 1 < count)
            child += hint_before(&hints[child + 1], &hints[child]);
        if (!hint_before(&hints[child], &hint))
            break;
        hints[hole] = hints[child];
        hole = child;
    }
    hints[hole] = hint;
}

static inline void heap_pop(struct heap *heap)
{
    if (--heap->count)
        heap_replace_first(heap, heap->hints[heap->count]);
}
