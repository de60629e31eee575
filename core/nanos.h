/* Arithmetic on times that may come from a caller or from damaged memory: it saturates. */
#pragma once

#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX
#define LONG_AGO INT64_MIN

static inline int64_t nanos_add(int64_t time, int64_t span)
{
    int64_t sum;
    return __builtin_add_overflow(time, span, &sum) ? (span < 0 ? LONG_AGO : NEVER) : sum;
}

static inline int64_t nanos_sub(int64_t time, int64_t span)
{
    int64_t rest;
    return __builtin_sub_overflow(time, span, &rest) ? (span < 0 ? NEVER : LONG_AGO) : rest;
}

static inline int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}
