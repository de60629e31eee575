/* The daemon and the other operations on a whole instance. Failures are for due_explain. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { DEFAULT_TIMERS = 1000000, DEFAULT_CLIENTS = 64, DEFAULT_CHANNELS = 1024 };
enum { DEFAULT_QUOTA_PERCENT = 90, DEFAULT_LEAD_NS = 10000000 };

enum pace_mode { PACE_URING, PACE_SPIN };
enum hugepage_mode { HUGEPAGES_AUTO, HUGEPAGES_REQUIRE, HUGEPAGES_OFF };

struct daemon_settings {
    const char *name;
    const char *group;      /* NULL: the owner alone */
    const char *state_dir;  /* NULL: no durable timers */
    const char *record_dir; /* NULL: no recording */
    uint64_t record_bytes;  /* cap on all recording files; 0: the default */
    uint32_t timers;        /* sizes: 0 adopts a live segment's, or else the default */
    uint32_t clients;
    uint32_t channels;
    uint32_t quota_percent; /* of the table, for one client */
    int cpu;                /* negative: an isolated CPU, else the last */
    int fifo_priority;      /* 0: not SCHED_FIFO */
    int64_t lead_ns;
    enum pace_mode pace;
    enum hugepage_mode hugepages;
    bool standby;
};

/* Checks the settings' ranges, and changes nothing. */
int daemon_check(const struct daemon_settings *settings);

/* Serves until SIGTERM or SIGINT. */
int daemon_run(const struct daemon_settings *settings);

/* Moves a stopped instance without clients into a segment of the settings' larger sizes. */
int instance_grow(const struct daemon_settings *settings);

int instance_destroy(const char *name, bool force);
