/* The real clocks, in nanoseconds. */
#pragma once

#include <time.h>

#include "core/nanos.h"
#include "core/shared.h"

/* How far the published offset of a wall clock may be from the truth. */
#define CLOCK_TOLERANCE_NS MICROSECOND

HOT_INLINE int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

HOT_INLINE struct timespec to_timespec(int64_t ns)
{
    return (struct timespec){ns / SECOND, ns % SECOND};
}
