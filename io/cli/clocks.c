/* Reads the three clocks, and moves times between them. */
#include "io/cli/clocks.h"

#include <duering.h>
#include <time.h>

const char *clock_name(uint32_t clock)
{
    return clock == DUE_UTC ? "utc" : clock == DUE_TAI ? "tai" : "monotonic";
}

int64_t read_due_clock(uint32_t clock)
{
    struct timespec now;
    clock_gettime(clock == DUE_UTC   ? CLOCK_REALTIME
                  : clock == DUE_TAI ? CLOCK_TAI
                                     : CLOCK_MONOTONIC,
                  &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t clock_offset(uint32_t clock)
{
    if (clock == DUE_UTC)
        return 0;
    /* UTC is read first, so the gap between the readings can make a deadline late but not early. */
    int64_t utc_ns = read_due_clock(DUE_UTC);
    int64_t offset_ns = read_due_clock(clock) - utc_ns;
    return clock == DUE_TAI ? offset_ns - offset_ns % 1000000000 : offset_ns;
}

int64_t shift_time(int64_t ns, int64_t by_ns)
{
    int64_t shifted;
    if (ns == DUE_NEVER)
        return ns;
    if (__builtin_add_overflow(ns, by_ns, &shifted))
        return by_ns > 0 ? DUE_NEVER : INT64_MIN;
    return shifted;
}

int64_t utc_to_clock(int64_t utc_ns, uint32_t clock)
{
    int64_t ns = shift_time(utc_ns, clock_offset(clock));
    return ns > 0 ? ns : 1;
}
