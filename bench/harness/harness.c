/* A benchmark program's command line, its figures, and its clock, memory and random numbers. */
#include "bench/harness/harness.h"

#include <errno.h>
#include <json-c/json.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGEPAGE_BYTES ((size_t)2 << 20)
#define CURVE_POINTS 31 /* ten for each nine, up to p99.9 */

static char **settings;
static json_object *figures;
static uint64_t random_state;

int run_workload(int argc, char **argv, const struct workload *workloads, size_t count)
{
    require(argc >= 2, "usage: WORKLOAD name=value... (bench/run.py --verbose shows examples)");
    settings = argv + 2;
    figures = json_object_new_object();
    random_state = (uint64_t)setting("seed");
    pin_to(setting("reader_cpu"));
    for (size_t i = 0; i < count; i++) {
        if (strcmp(workloads[i].name, argv[1]) == 0) {
            workloads[i].run();
            puts(json_object_to_json_string(figures));
            return 0;
        }
    }
    errx(2, "no workload is named %s", argv[1]);
}

const char *setting_text(const char *name)
{
    size_t length = strlen(name);
    for (char **pair = settings; *pair; pair++) {
        if (strncmp(*pair, name, length) == 0 && (*pair)[length] == '=') {
            return *pair + length + 1;
        }
    }
    errx(2, "the setting %s is missing", name);
}

int64_t setting(const char *name)
{
    const char *text = setting_text(name);
    char *end;
    int64_t value = strtoll(text, &end, 10);
    require(end != text && *end == '\0', "%s=%s is not a whole number", name, text);
    return value;
}

bool setting_is(const char *name, const char *value)
{
    return strcmp(setting_text(name), value) == 0;
}

void report(const char *name, double value)
{
    json_object_object_add(figures, name, json_object_new_double(value));
}

struct samples samples_make(size_t capacity)
{
    return (struct samples){.ns = allocate(capacity, sizeof(int64_t)), .capacity = capacity};
}

void samples_add(struct samples *samples, int64_t ns)
{
    require(samples->count < samples->capacity, "more samples than were planned");
    samples->ns[samples->count++] = ns;
}

static int compare_ns(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static int64_t percentile_of_sorted(const struct samples *samples, double percent)
{
    return samples->ns[lround(percent / 100 * (double)(samples->count - 1))];
}

int64_t samples_percentile(struct samples *samples, double percent)
{
    require(samples->count > 0, "nothing was measured");
    qsort(samples->ns, samples->count, sizeof *samples->ns, compare_ns);
    return percentile_of_sorted(samples, percent);
}

static void report_curve(const struct samples *sorted)
{
    json_object *curve = json_object_new_array();
    for (int point = 0; point < CURVE_POINTS; point++) {
        double percent = 100 - 100 * pow(10, -point / 10.0);
        json_object_array_add(curve, json_object_new_int64(percentile_of_sorted(sorted, percent)));
    }
    json_object_object_add(figures, "curve_ns", curve);
}

void report_lateness(struct samples *samples)
{
    report("p50_ns", (double)samples_percentile(samples, 50));
    report("p90_ns", (double)percentile_of_sorted(samples, 90));
    report("p99_ns", (double)percentile_of_sorted(samples, 99));
    report("p99.9_ns", (double)percentile_of_sorted(samples, 99.9));
    report("max_ns", (double)percentile_of_sorted(samples, 100));
    size_t early = 0;
    while (early < samples->count && samples->ns[early] < 0) {
        early++;
    }
    report("early", (double)early);
    report("samples", (double)samples->count);
    report_curve(samples);
}

void sleep_until(int64_t at_ns)
{
    struct timespec time = to_timespec(at_ns);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR) {
    }
}

void spin_until(int64_t at_ns)
{
    while (now_ns() < at_ns) {
    }
}

void pin_to(int64_t cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t)cpu, &set);
    require(sched_setaffinity(0, sizeof set, &set) == 0, "cannot run on CPU %d: %m", (int)cpu);
}

void *allocate(size_t count, size_t size)
{
    size_t bytes = (count * size / HUGEPAGE_BYTES + 1) * HUGEPAGE_BYTES;
    void *memory = aligned_alloc(HUGEPAGE_BYTES, bytes);
    require(memory, "cannot allocate %zu bytes", bytes);
    madvise(memory, bytes, MADV_HUGEPAGE);
    explicit_bzero(memory, bytes);
    return memory;
}

/* Knuth's 64-bit linear congruential generator, whose upper bits alone are used. */
static uint64_t random_bits(void)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return random_state;
}

int64_t random_between(int64_t low, int64_t high)
{
    return low + (int64_t)(((unsigned __int128)random_bits() * (uint64_t)(high - low + 1)) >> 64);
}

double random_fraction(void)
{
    return (double)((random_bits() >> 11) + 1) * 0x1p-53;
}

uint32_t *shuffled_ids(uint32_t count)
{
    uint32_t *ids = allocate(count, sizeof *ids);
    for (uint32_t id = 0; id < count; id++) {
        int64_t place = random_between(0, id);
        ids[id] = ids[place];
        ids[place] = id;
    }
    return ids;
}
