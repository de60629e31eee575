/*
 * Our own baseline: a plain hierarchical wheel inside the reader, with nanosecond ticks and linked
 * buckets. It is private to one thread, survives nothing, and fires a bucket in no set order.
 */
#include "bench/subjects/subject.h"

#include <sys/queue.h>

enum { DIGIT_BITS = 6, BUCKETS = 1 << DIGIT_BITS, LEVELS = 11 };

struct timer {
    LIST_ENTRY(timer) link;
    int64_t at_ns;
} __attribute__((aligned(32)));

static LIST_HEAD(bucket, timer) buckets[LEVELS][BUCKETS];
static uint64_t occupied[LEVELS]; /* a cancel may leave a bit set */
static struct timer *timers;
static int64_t position_ns;
static int64_t quiet_until_ns;

void subject_open(uint32_t count)
{
    timers = allocate(count, sizeof *timers);
    position_ns = now_ns();
}

/* A timer's level is the highest digit in which its deadline differs from the wheel's position. */
static void file(struct timer *timer)
{
    int64_t at_ns = timer->at_ns > position_ns ? timer->at_ns : position_ns;
    unsigned level = (63U - (unsigned)__builtin_clzll((at_ns ^ position_ns) | 1)) / DIGIT_BITS;
    unsigned digit = (at_ns >> (level * DIGIT_BITS)) & (BUCKETS - 1);
    LIST_INSERT_HEAD(&buckets[level][digit], timer, link);
    occupied[level] |= UINT64_C(1) << digit;
}

void subject_arm_at(uint32_t id, int64_t at_ns, int64_t now)
{
    (void)now;
    timers[id].at_ns = at_ns;
    file(&timers[id]);
    quiet_until_ns = 0;
}

void subject_cancel(uint32_t id)
{
    LIST_REMOVE(&timers[id], link);
}

void subject_prefetch(uint32_t id)
{
    __builtin_prefetch(&timers[id]);
}

static void empty_bucket(unsigned level, unsigned digit, int64_t now)
{
    struct timer *next = LIST_FIRST(&buckets[level][digit]);
    LIST_INIT(&buckets[level][digit]);
    occupied[level] &= ~(UINT64_C(1) << digit);
    while (next) {
        struct timer *timer = next;
        next = LIST_NEXT(timer, link);
        if (timer->at_ns <= now) {
            on_timer((uint32_t)(timer - timers));
        } else {
            file(timer);
        }
    }
}

/* Empties the earliest bucket if its time has begun, and else notes when it will. */
static void turn(int64_t now)
{
    unsigned level = 0;
    while (level < LEVELS && occupied[level] == 0) {
        level++;
    }
    if (level == LEVELS) {
        quiet_until_ns = INT64_MAX;
        return;
    }
    unsigned shift = level * DIGIT_BITS;
    unsigned digit = (unsigned)__builtin_ctzll(occupied[level]);
    int64_t start_ns = (((position_ns >> shift) & ~(int64_t)(BUCKETS - 1)) | digit) << shift;
    if (start_ns > now) {
        quiet_until_ns = start_ns;
        return;
    }
    position_ns = start_ns;
    empty_bucket(level, digit, now);
}

void subject_poll(void)
{
    int64_t now = now_ns();
    while (quiet_until_ns <= now) {
        turn(now);
    }
}
