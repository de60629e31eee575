/* An observer and a detector together: what stat, metrics and top are built on. */
#pragma once

#include "io/cli/flags.h"
#include "io/monitor/detector.h"
#include "io/monitor/observer.h"

struct monitor {
    const char *name;
    int64_t sample_ns;   /* how long monitor_glance watches */
    int64_t interval_ns; /* between the samples of monitor_tick */
    int64_t next_sample_at;
    int status; /* of the last sample: 0 or a DUE_E* code */
    struct observer observer;
    struct detector detector;
};

#define SCOPED_MONITOR(variable)                                        \
    __attribute__((cleanup(monitor_close))) struct monitor variable = { \
        .sample_ns = 150 * MILLISECOND,                                 \
        .interval_ns = SECOND,                                          \
        .observer.instance.directory = -1,                              \
        .detector.limits = DEFAULT_LIMITS}

/* clang-format off */
#define MONITOR_FLAGS(monitor) \
    {"overdue-limit", FLAG_DURATION, &(monitor).detector.limits.overdue_ns, "DURATION", \
     "report a timer overdue for longer (default: 1s)", .positive = true}, \
    {"held-limit", FLAG_DURATION, &(monitor).detector.limits.held_ns, "DURATION", \
     "report an event held for longer (default: 30s)", .positive = true}, \
    NAME_FLAG(&(monitor).name)
#define SAMPLE_FLAG(monitor) \
    {"sample", FLAG_DURATION, &(monitor).sample_ns, "DURATION", \
     "watch this long for rates and anomalies (default: 150ms)"}
/* clang-format on */

/* Takes the first sample, in which the instance may be missing. Returns an exit status. */
int monitor_start(struct monitor *monitor);
void monitor_close(struct monitor *monitor);

/* For a command that reports once: the further samples that rates and anomalies need. */
void monitor_glance(struct monitor *monitor);

/* Takes a sample if one is due, and says whether it did. */
bool monitor_tick(struct monitor *monitor);
int monitor_wait_ms(const struct monitor *monitor);

/* The exit status of a command that has reported once. */
int monitor_require_daemon(const struct monitor *monitor);
