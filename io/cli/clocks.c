/* Moves times between the three clocks. */
#include "io/cli/clocks.h"

#include <duering.h>
#include <stddef.h>

#include "core/nanos.h"

const char *clock_name(uint32_t clock)
{
    return clock == DUE_UTC ? "utc" : clock == DUE_TAI ? "tai" : "monotonic";
}

int64_t clock_offset(uint32_t clock)
{
    if (clock == DUE_UTC)
        return 0;
    /* UTC is read first, so the gap between the readings can make a deadline late but not early. */
    int64_t utc_ns = due_now_on(NULL, DUE_UTC);
    int64_t offset_ns = due_now_on(NULL, clock) - utc_ns;
    return clock == DUE_TAI ? offset_ns - offset_ns % SECOND : offset_ns;
}

int64_t shift_time(int64_t ns, int64_t by_ns)
{
    return ns == DUE_NEVER ? ns : nanos_add(ns, by_ns);
}

int64_t utc_to_clock(int64_t utc_ns, int64_t offset_ns)
{
    int64_t ns = shift_time(utc_ns, offset_ns);
    return ns > 0 ? ns : 1;
}
