#include "core/hint.h"

#include <string.h>

enum { FEW = 12 };

static void insertion_sort(const struct hint *from, struct hint *to, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        struct hint hint = from[i];
        uint32_t hole = i;
        for (; hole && hint_before(&hint, &to[hole - 1]); hole--)
            to[hole] = to[hole - 1];
        to[hole] = hint;
    }
}

static bool is_sorted(const struct hint *hints, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++)
        if (hint_before(&hints[i], &hints[i - 1]))
            return false;
    return true;
}

static inline uint64_t key_of(const struct hint *hint, bool by_order)
{
    return by_order ? hint->order : (uint64_t)hint->at ^ UINT64_C(1) << 63;
}

struct spread {
    uint64_t least, range;
};

HOT_INLINE struct spread spread_of(const struct hint *hints, uint32_t count, bool by_order)
{
    uint64_t least = UINT64_MAX, most = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t key = key_of(&hints[i], by_order);
        least = key < least ? key : least;
        most = key > most ? key : most;
    }
    return (struct spread){least, most - least};
}

/* Deals the hints into about as many bins as there are hints, and sorts only the crowded bins. */
HOT_INLINE void deal(struct hint *hints, struct hint *spare, uint32_t count, struct spread spread,
                     bool by_order)
{
    uint16_t starts[2 * MOST_SORTED + 1];
    int shift = (int)later(__builtin_clzll(count) - __builtin_clzll(spread.range), 0);
    uint32_t bins = (uint32_t)(spread.range >> shift) + 1, most = 0;
    memset(starts, 0, (bins + 1) * sizeof *starts);
    for (uint32_t i = 0; i < count; i++)
        starts[(key_of(&hints[i], by_order) - spread.least) >> shift]++;
    for (uint32_t bin = 0, end = 0; bin <= bins; bin++) {
        most = (uint32_t)later(most, starts[bin]);
        starts[bin] = (uint16_t)(end += starts[bin]);
    }
    for (uint32_t i = count; i--;)
        spare[--starts[(key_of(&hints[i], by_order) - spread.least) >> shift]] = hints[i];
    for (uint32_t bin = 0; most > FEW && bin < bins; bin++)
        if (starts[bin + 1] - starts[bin] > FEW)
            hints_sort(spare + starts[bin], hints + starts[bin], starts[bin + 1] - starts[bin]);
    insertion_sort(spare, hints, count);
}

/* Each level of recursion uses up at least three of the key's 128 bits. */
void hints_sort(struct hint *hints, struct hint *spare, uint32_t count)
{
    if (is_sorted(hints, count))
        return;
    if (count <= FEW) {
        insertion_sort(hints, hints, count);
        return;
    }
    struct spread times = spread_of(hints, count, false);
    if (times.range)
        deal(hints, spare, count, times, false);
    else
        deal(hints, spare, count, spread_of(hints, count, true), true);
}
