/*
 * What a workload asks of a timer system. Each subject is linked with the workloads into a program
 * of its own, with link-time optimisation, so these calls are direct and mostly inlined.
 *
 * A timer is a number below the count given to subject_open. It is pending from its arm until its
 * cancel or its on_timer. Only a pending timer is cancelled or rearmed, and that must succeed.
 */
#pragma once

#include "bench/harness/harness.h"

#define BATCH 64

void subject_open(uint32_t count);

/* `now` is a recent reading of the clock, for subjects that take only a delay. */
void subject_arm_at(uint32_t id, int64_t at_ns, int64_t now);
void subject_cancel(uint32_t id);

/* Calls on_timer for some or all of the timers that are due. Never blocks. */
void subject_poll(void);

/* The workload's handler. */
void on_timer(uint32_t id);

/* ---- A subject overrides these where it has something better than defaults.c ---- */

/* The subject reads its own clock. */
void subject_arm_after(uint32_t id, int64_t delay_ns);
void subject_rearm_after(uint32_t id, int64_t delay_ns);

void subject_rearm_at(uint32_t id, int64_t at_ns, int64_t now);

/* Cancels BATCH different timers and arms them again. */
void subject_replace_batch(const uint32_t *ids, const int64_t *delays_ns, int64_t now);
void subject_prefetch(uint32_t id);

/* Says that many timers will have exactly this delay. */
void subject_expect_delay(int64_t delay_ns);

/* Like subject_poll, but sleeps first if nothing is due. */
void subject_wait(void);

/* CPU time used so far by the subject's daemon, or a negative number if it has none. */
int64_t subject_daemon_cpu_ns(void);
