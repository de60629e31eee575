/* Counts the timers of each channel by walking the slots, so that no arm has to count them. */
#pragma once

#include "io/monitor/snapshot.h"

/* Fills each channel's census, the total one, slots_used and quota_used. */
void take_census(const struct segment *segment, struct snapshot *snapshot);
