/* Notices steps of the wall clocks. A slew moves the monotonic clock too, and needs no notice. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Each clock minus the monotonic one. They err high by one reading of a clock, which the claim
 * then spends on checking the wall clock itself.
 */
struct clock_offsets {
    int64_t utc, tai;
};

struct clock_offsets clocks_measure(void);

/* Quicker than measuring. */
bool clocks_have_stepped(const struct clock_offsets *offsets);
