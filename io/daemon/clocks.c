#include "io/daemon/clocks.h"

#include "shm/segment/clock.h"

struct bounds {
    int64_t low, high;
};

static struct bounds offset_of(clockid_t clock)
{
    int64_t before = read_clock(CLOCK_MONOTONIC), time = read_clock(clock);
    return (struct bounds){time - read_clock(CLOCK_MONOTONIC), time - before};
}

static int64_t best_high_bound(clockid_t clock)
{
    struct bounds best = offset_of(clock);
    for (int i = 0; i < 16; i++) {
        struct bounds next = offset_of(clock);
        best = next.high - next.low < best.high - best.low ? next : best;
    }
    return best.high;
}

struct clock_offsets clocks_measure(void)
{
    return (struct clock_offsets){best_high_bound(CLOCK_REALTIME), best_high_bound(CLOCK_TAI)};
}

static bool has_stepped(clockid_t clock, int64_t offset)
{
    struct bounds now = offset_of(clock);
    return now.high < offset - CLOCK_TOLERANCE_NS / 2 || now.low > offset + CLOCK_TOLERANCE_NS / 2;
}

bool clocks_have_stepped(const struct clock_offsets *offsets)
{
    return has_stepped(CLOCK_REALTIME, offsets->utc) || has_stepped(CLOCK_TAI, offsets->tai);
}
