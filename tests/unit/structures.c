/* The structures in core/, each against a slow and obvious equivalent. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "core/backlog.h"
#include "core/histogram.h"
#include "core/marks.h"
#include "core/wheel.h"
#include "tests/support/dice.h"

TestSuite(structures, .timeout = 60);

enum { SLOTS = 3000 };

/* Does what the engine does. False if a slot was handed out that the wheel did not hold. */
static bool turn(struct wheel *wheel, int64_t until, int64_t *deadlines)
{
    uint32_t taken[WHEEL_CHUNK_SLOTS];
    for (uint32_t count; (count = wheel_take(wheel, until, taken));)
        for (uint32_t i = 0; i < count; i++) {
            int64_t *at = &deadlines[taken[i]];
            if (*at == NEVER)
                return false;
            if (*at >= wheel->open_from)
                wheel_file(wheel, taken[i], *at);
            else
                *at = NEVER;
        }
    return true;
}

Test(structures, the_wheel_hands_out_every_slot_in_time_and_none_far_ahead)
{
    static int64_t deadlines[SLOTS];
    void *memory = malloc(wheel_size(SLOTS));
    struct wheel wheel;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct dice dice = {seed};
        int64_t now = roll_magnitude(&dice, 58);
        wheel_reset(&wheel, memory, SLOTS, now);
        for (int slot = 0; slot < SLOTS; slot++)
            deadlines[slot] = NEVER;
        bool right = true;
        for (int step = 0; step < 300 && right; step++) {
            for (int i = 0; i < 200; i++) {
                uint32_t slot = (uint32_t)roll(&dice, SLOTS);
                bool removes = !roll(&dice, 5);
                deadlines[slot] = removes ? NEVER : wheel.open_from + roll_magnitude(&dice, 61);
                removes ? wheel_remove(&wheel, slot) : wheel_file(&wheel, slot, deadlines[slot]);
            }
            now += roll_magnitude(&dice, 20 + (int)seed * 17 / 10);
            right = turn(&wheel, now, deadlines) && !wheel.damaged && wheel.time > now &&
                    wheel.open_from <= now + (1 << WHEEL_TICK_BITS);
            for (int slot = 0; slot < SLOTS; slot++)
                right &= deadlines[slot] >= later(wheel.time, wheel_next(&wheel));
        }
        cr_assert(right, "seed %lu", seed);
    }
    free(memory);
}

static int compare_hints(const void *a, const void *b)
{
    const struct hint *left = a, *right = b;
    if (left->at != right->at)
        return left->at < right->at ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

Test(structures, a_backlog_gives_hints_back_in_order)
{
    enum { HINTS = 20000, BLOCKS = 400 };
    static struct block blocks[BLOCKS];
    static struct hint runs[BLOCKS], waiting[HINTS], taken[HINTS];
    struct block_pool pool = {.blocks = blocks, .capacity = BLOCKS};
    struct backlog backlog;
    struct dice dice = {7};
    uint32_t count = 0;
    backlog_init(&backlog, &pool, runs);
    for (uint64_t round = 0, order = 0; round < 100; round++) {
        int64_t spread = roll_magnitude(&dice, 12) + 1;
        for (int64_t more = roll_magnitude(&dice, 13); more && count < HINTS; more--, order++) {
            waiting[count] = (struct hint){(int64_t)roll(&dice, spread) - 5, order, order};
            count += backlog_push(&backlog, waiting[count]);
        }
        qsort(waiting, count, sizeof *waiting, compare_hints);
        struct hint bound = {roll_magnitude(&dice, 12), 0, 0};
        uint32_t max = (uint32_t)roll(&dice, 3000), expected = 0;
        while (expected < count && expected < max && waiting[expected].at < bound.at)
            expected++;
        cr_assert_eq(backlog_take(&backlog, bound, taken, max), expected);
        cr_assert_eq(memcmp(taken, waiting, expected * sizeof *taken), 0);
        count -= expected;
        memmove(waiting, waiting + expected, count * sizeof *waiting);
        cr_assert_eq(backlog_first(&backlog).at, count ? waiting->at : NEVER);
    }
    backlog_clear(&backlog);
    for (count = 0; backlog_push(&backlog, (struct hint){0}); count++)
        ;
    cr_assert_eq(count, BLOCKS * BLOCK_HINTS);
}

Test(structures, a_sweep_takes_each_mark_once_and_a_writer_cannot_prolong_it)
{
    enum { MARKED = 10000 };
    static uint8_t slots[12288] CACHE_ALIGNED, lines[192] CACHE_ALIGNED;
    uint64_t own_lines[3] = {0};
    struct sweep sweep = {{slots, lines}, own_lines, MARKED};
    uint32_t taken[LINE_SLOTS], expected = 0;
    for (uint32_t index = 0; index < 5000; index += 7)
        marks_set(&sweep.marks, index);
    sweep_begin(&sweep);
    marks_set(&sweep.marks, MARKED - 1);
    marks_set(&sweep.marks, MARKED); /* as a stray write might */
    for (uint32_t count; (count = sweep_next(&sweep, taken, LINE_SLOTS));)
        for (uint32_t i = 0; i < count; i++)
            expected += taken[i] == expected ? 7 : 100000;
    cr_assert_eq(expected, 5005);
    sweep_begin(&sweep);
    cr_assert(sweep_next(&sweep, taken, LINE_SLOTS) == 1 && *taken == MARKED - 1);
}

Test(structures, histogram_buckets_meet_without_gaps)
{
    for (uint32_t bucket = 1; bucket < HISTOGRAM_BUCKETS; bucket++)
        cr_assert(histogram_bucket(histogram_floor(bucket)) == bucket &&
                  histogram_bucket(histogram_floor(bucket) - 1) == bucket - 1);
    cr_assert_eq(histogram_bucket(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
}
