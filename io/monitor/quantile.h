/* Reads quantiles from a lateness histogram. */
#pragma once

#include "io/monitor/snapshot.h"

int64_t histogram_count(const int64_t histogram[HISTOGRAM_BUCKETS]);

/* What has been counted since `then`. */
void histogram_since(int64_t out[HISTOGRAM_BUCKETS], const int64_t now[HISTOGRAM_BUCKETS],
                     const int64_t then[HISTOGRAM_BUCKETS]);

/* The top of the quantile's bucket, so at most an eighth too high. UNKNOWN if it is empty. */
int64_t histogram_quantile(const int64_t histogram[HISTOGRAM_BUCKETS], double share);

struct lateness histogram_summary(const int64_t histogram[HISTOGRAM_BUCKETS]);
