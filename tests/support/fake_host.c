/* A copy of /sys and /proc in the sandbox. */
#include "tests/support/fake_host.h"

#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tuning/plan.h"

const char *fake_root(void)
{
    return sandbox_path("host");
}

void fake_write(const char *path, const char *value)
{
    char *full = text_of("%s%s", fake_root(), path);
    for (char *slash = strchr(full + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(full, 0755);
        *slash = '/';
    }
    if (value)
        sandbox_file(text_of("host%s", path), text_of("%s\n", value));
}

const char *fake_read(const char *path)
{
    char text[HOST_VALUE_MAX];
    cr_assert(host_read(fake_root(), text, "%s", path), "cannot read %s", path);
    return text_of("%s", text);
}

void fake_remove(const char *path)
{
    cr_assert_eq(remove(text_of("%s%s", fake_root(), path)), 0, "cannot remove %s", path);
}

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

char *fake_snapshot(void)
{
    char *snapshot;
    size_t size;
    FILE *out = open_memstream(&snapshot, &size);
    FTS *tree =
        fts_open((char *[]){(char *)fake_root(), NULL}, FTS_NOCHDIR | FTS_PHYSICAL, by_name);
    for (const FTSENT *entry; (entry = fts_read(tree));) {
        char text[HOST_VALUE_MAX] = "";
        if (entry->fts_info == FTS_F)
            host_read("", text, "%s", entry->fts_path);
        fprintf(out, "%s=%s\n", entry->fts_path, text);
    }
    fts_close(tree);
    fclose(out);
    return snapshot;
}

static void fake_cpu(int cpu)
{
    const char *directory = text_of(CPU_DIR "/cpu%d", cpu);
    const char *const files[][2] = {
        {text_of("node%d/", cpu % 4 / 2), NULL},
        {"topology/thread_siblings_list", text_of("%d,%d", cpu % 4, cpu % 4 + 4)},
        {"cpufreq/scaling_governor", "powersave"},
        {"cpufreq/scaling_available_governors", "performance powersave"},
        {"cpuidle/state0/latency", "2"},
        {"cpuidle/state0/disable", "0"},
        {"cpuidle/state1/latency", "133"},
        {"cpuidle/state1/disable", "0"},
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        fake_write(text_of("%s/%s", directory, files[i][0]), files[i][1]);
}

static const char *const FILES[][2] = {
    {CPU_DIR "/online", "0-7"},
    {CPU_DIR "/isolated", ""},
    {CPU_DIR "/nohz_full", "(null)"},
    {NODE_DIR "/online", "0-1"},
    {NODE_DIR "/node1/cpulist", "2-3,6-7"},
    {FAKE_POOL "/nr_hugepages", "10"},
    {FAKE_POOL "/free_hugepages", "4"},
    {FAKE_HOST_POOL "/nr_hugepages", "110"},
    {FAKE_HOST_POOL "/free_hugepages", "104"},
    {FAKE_HOST_POOL "/resv_hugepages", "0"},
    {CLOCKSOURCE_DIR "/current_clocksource", "hpet"},
    {CLOCKSOURCE_DIR "/available_clocksource", "tsc hpet acpi_pm"},
    {WORKQUEUE_MASK, "ff"},
    {"/proc/irq/default_smp_affinity", "ff"},
    {"/proc/irq/10/smp_affinity_list", "0-7"},
    {"/proc/irq/11/smp_affinity_list", "3"},
    {"/proc/irq/12/smp_affinity_list", "1"},
    {"/proc/mounts", "proc /proc proc rw 0 0"},
    {"/proc/self/status", "CapEff:\t0000000000000000\nCpus_allowed_list:\t0-15"},
    {"/proc/self/limits", "Max locked memory         8388608              8388608      bytes"},
    {"/proc/sys/kernel/numa_balancing", "1"},
    {"/proc/sys/kernel/sched_rt_period_us", "1000000"},
    {"/proc/sys/kernel/sched_rt_runtime_us", "950000"},
    {"/proc/sys/kernel/random/boot_id", "7c1f6a52-0b1e-4c53-9d0a-000000000001"},
    {"/run/systemd/system/", NULL},
    {"/var/lib/", NULL},
};

struct host_target fake_host(void)
{
    for (size_t i = 0; i < sizeof FILES / sizeof *FILES; i++)
        fake_write(FILES[i][0], FILES[i][1]);
    for (int cpu = 0; cpu < 8; cpu++)
        fake_cpu(cpu);
    return (struct host_target){
        .root = fake_root(),
        .cpu = 3,
        .segment_bytes = (100 << 20) - 1,
        .uid = geteuid(),
        .gid = getegid(),
    };
}
