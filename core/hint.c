#include "core/hint.h"

#include <string.h>

static void merge(const struct hint *left, const struct hint *middle, const struct hint *end,
                  struct hint *out)
{
    const struct hint *right = middle;
    if (right < end && hint_before(right, right - 1))
        while (left < middle && right < end) {
            bool take_right = hint_before(right, left);
            *out++ = *(take_right ? right : left);
            right += take_right;
            left += !take_right;
        }
    while (left < middle)
        *out++ = *left++;
    while (right < end)
        *out++ = *right++;
}

static bool is_sorted(const struct hint *hints, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++)
        if (hint_before(&hints[i], &hints[i - 1]))
            return false;
    return true;
}

void hints_sort(struct hint *hints, struct hint *spare, uint32_t count)
{
    if (is_sorted(hints, count))
        return;
    struct hint *from = hints, *to = spare;
    for (uint32_t width = 1; width < count; width *= 2) {
        for (uint32_t first = 0; first < count; first += 2 * width)
            merge(from + first, from + earlier(first + width, count),
                  from + earlier(first + 2 * width, count), to + first);
        struct hint *merged = to;
        to = from;
        from = merged;
    }
    if (from != hints)
        memcpy(hints, from, count * sizeof *hints);
}

static inline void rise(struct hint *hints, uint32_t hole, const struct hint *hint)
{
    for (; hole && hint_before(hint, &hints[(hole - 1) / 2]); hole = (hole - 1) / 2)
        hints[hole] = hints[(hole - 1) / 2];
    hints[hole] = *hint;
}

void heap_push(struct heap *heap, struct hint hint)
{
    rise(heap->hints, heap->count++, &hint);
}

/* A replacement mostly belongs near the leaves: go all the way down without asking, then rise. */
void heap_replace_first(struct heap *heap, struct hint hint)
{
    struct hint *hints = heap->hints;
    uint32_t hole = 0;
    for (uint32_t child = 1; child < heap->count; child = 2 * hole + 1) {
        if (child + 1 < heap->count)
            child += hint_before(&hints[child + 1], &hints[child]);
        hints[hole] = hints[child];
        hole = child;
    }
    rise(hints, hole, &hint);
}
