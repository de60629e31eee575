/* Measures how long this host keeps a thread from running, and which lead would hide that. */
#include "tuning/measure.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum { SAMPLE_BYTES = DELAY_SAMPLES_MAX * sizeof(int64_t) };

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Populated, or our own page faults would be measured. */
static int64_t *map_samples(void)
{
    void *samples = mmap(NULL, SAMPLE_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return samples == MAP_FAILED ? NULL : samples;
}

static void record(struct delays *delays, int64_t *samples, int64_t delay_ns)
{
    if (delays->count < DELAY_SAMPLES_MAX)
        samples[delays->count] = delay_ns;
    delays->count++;
    delays->total_ns += delay_ns;
    if (delay_ns > delays->max_ns)
        delays->max_ns = delay_ns;
}

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void summarise_and_unmap(struct delays *delays, int64_t *samples)
{
    size_t kept = delays->count < DELAY_SAMPLES_MAX ? delays->count : DELAY_SAMPLES_MAX;
    qsort(samples, kept, sizeof *samples, ascending);
    delays->p50_ns = samples[kept / 2];
    delays->p99_ns = samples[kept * 99 / 100];
    munmap(samples, SAMPLE_BYTES);
}

bool measure_hiccups(int64_t duration_ns, struct delays *out)
{
    *out = (struct delays){0};
    int64_t *samples = map_samples();
    if (!samples)
        return false;
    int64_t start = now_ns();
    for (int64_t before = start; before - start < duration_ns;) {
        int64_t now = now_ns();
        if (now - before >= HICCUP_NS)
            record(out, samples, now - before);
        before = now;
    }
    summarise_and_unmap(out, samples);
    return true;
}

/* The deadlines are a fixed grid, so a stall counts against every wake-up that it delays. */
bool measure_wakeups(sleep_until *sleep, void *context, int64_t period_ns, int64_t duration_ns,
                     struct delays *out)
{
    *out = (struct delays){0};
    int64_t *samples = map_samples();
    if (!samples)
        return false;
    int64_t start = now_ns();
    for (int64_t due = start + period_ns; due - start <= duration_ns; due += period_ns) {
        int64_t now;
        while ((now = now_ns()) < due)
            sleep(context, due);
        record(out, samples, now - due);
    }
    summarise_and_unmap(out, samples);
    return true;
}

int64_t lead_to_cover(int64_t worst_delay_ns, int64_t period_ns)
{
    int64_t needed_ns = 2 * (worst_delay_ns + period_ns);
    for (int64_t decade_ns = 1000000;; decade_ns *= 10) {
        if (needed_ns <= 2 * decade_ns)
            return 2 * decade_ns;
        if (needed_ns <= 5 * decade_ns)
            return 5 * decade_ns;
        if (needed_ns <= 10 * decade_ns)
            return 10 * decade_ns;
    }
}
