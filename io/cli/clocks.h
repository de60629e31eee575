/* People give and read times in UTC; a timer's times are on its own clock. */
#pragma once

#include <stdint.h>

#define CLOCK_CHOICES "monotonic|utc|tai" /* in the order of DUE_MONOTONIC, DUE_UTC, DUE_TAI */

const char *clock_name(uint32_t clock);

/* What to add to a UTC time to put it on `clock`, as the clocks stand now. */
int64_t clock_offset(uint32_t clock);

/* Never 0, which a spec would read as "not given". */
int64_t utc_to_clock(int64_t utc_ns, int64_t offset_ns);

/* Stops at DUE_NEVER instead of overflowing. */
int64_t shift_time(int64_t ns, int64_t by_ns);
