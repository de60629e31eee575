/*
 * What every benchmark program shares. A program is run as `PROGRAM WORKLOAD name=value...`, does
 * one measurement, and prints one JSON object. bench/run.py supplies the settings and directories.
 */
#pragma once

#include <err.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define PATIENCE_NS (30 * SECOND) /* after this long, what has not come counts as lost */

#define require(condition, ...)                  \
    do {                                         \
        if (__builtin_expect(!(condition), 0)) { \
            errx(1, __VA_ARGS__);                \
        }                                        \
    } while (0)

struct workload {
    const char *name;
    void (*run)(void);
};

/* Pins to the reader's CPU, runs the workload that argv names, and prints its figures. */
int run_workload(int argc, char **argv, const struct workload *workloads, size_t count);

/* ---- Settings and figures ---- */

const char *setting_text(const char *name); /* a missing setting ends the program */
int64_t setting(const char *name);
bool setting_is(const char *name, const char *value);

void report(const char *name, double value);

struct samples {
    int64_t *ns;
    size_t count;
    size_t capacity;
};

struct samples samples_make(size_t capacity);
void samples_add(struct samples *samples, int64_t ns);
int64_t samples_percentile(struct samples *samples, double percent);

/* Reports percentiles, the count of negative samples as `early`, and the curve for the plot. */
void report_lateness(struct samples *samples);

/* ---- Time, memory and chance ---- */

static inline int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static inline struct timespec to_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

void sleep_until(int64_t at_ns);
void spin_until(int64_t at_ns);
void pin_to(int64_t cpu);

/* Zeroed, already touched, and on transparent hugepages if the host allows. Never freed. */
void *allocate(size_t count, size_t size);

/* All draw on one stream, which the `seed` setting starts. */
int64_t random_between(int64_t low, int64_t high);
double random_fraction(void); /* in (0, 1] */
uint32_t *shuffled_ids(uint32_t count);
