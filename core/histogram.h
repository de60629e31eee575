/* Buckets for durations: exact below 16 ns, then eight to each doubling, up to 36 minutes. */
#pragma once

#include <stdint.h>

enum { HISTOGRAM_BUCKETS = 312 };

static inline uint32_t histogram_bucket(uint64_t ns)
{
    uint32_t shift = 60 - __builtin_clzll(ns | 8);
    uint32_t bucket = shift * 8 + (uint32_t)(ns >> shift);
    return bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1;
}

/* The least duration that falls into the bucket. */
static inline uint64_t histogram_floor(uint32_t bucket)
{
    return bucket < 8 ? bucket : (uint64_t)(8 + bucket % 8) << (bucket / 8 - 1);
}
