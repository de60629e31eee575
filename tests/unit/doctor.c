/* The doctor's checks and measurements, and the daemon's choice of a CPU and a mount. */
#include <errno.h>
#include <time.h>

#include "shm/segment/clock.h"
#include "tests/support/fake_host.h"
#include "tuning/checks.h"
#include "tuning/hugepages.h"
#include "tuning/measure.h"

static struct host_target target;
static struct kernel_answers kernel;

static void set_up(void)
{
    sandbox_open();
    target = fake_host();
}

TestSuite(doctor, .init = set_up, .fini = sandbox_close, .timeout = 60);

static const struct finding *finding_of(const char *check)
{
    static struct finding findings[CHECK_COUNT];
    examine_host(&target, &kernel, "TUNE", findings);
    int i = 0;
    while (strcmp(findings[i].check, check) != 0)
        cr_assert(++i < CHECK_COUNT, "no check %s", check);
    cr_assert(findings[i].found[0] && findings[i].wanted[0], "%s is silent", check);
    return &findings[i];
}

static void expect_fix(const char *check, const char *fix)
{
    const struct finding *finding = finding_of(check);
    cr_assert(finding->verdict == VERDICT_FIX && strstr(finding->fix, fix),
              "%s: found '%s', fix '%s'", check, finding->found, finding->fix);
}

static void expect_cured(const char *check, const char *fix, const char *path, const char *value)
{
    expect_fix(check, fix);
    fake_write(path, value);
    const struct finding *finding = finding_of(check);
    cr_assert(finding->verdict == VERDICT_OK && !finding->fix[0], "%s: %s", check, finding->found);
}

Test(doctor, each_fault_is_found_until_it_is_cured)
{
    target.realtime_spin = true;
    fake_write("/huge/", NULL);
    expect_cured("hugepages", "TUNE", FAKE_POOL "/free_hugepages", "50");
    expect_cured("hugepage-mount", "TUNE", "/proc/mounts", "x /huge hugetlbfs rw,pagesize=2M 0 0");
    expect_cured("isolation", "isolcpus=managed_irq,domain,3,7", CPU_DIR "/isolated", "3");
    expect_cured("smt", "add 7 to isolcpus", CPU_DIR "/isolated", "3,7");
    expect_cured("nohz_full", "nohz_full=3,7", CPU_DIR "/nohz_full", "3,7");
    expect_cured("workqueues", "TUNE", WORKQUEUE_MASK, "00000000,00000003");
    expect_cured("governor", "TUNE", CPU_DIR "/cpu3/cpufreq/scaling_governor", "performance");
    expect_cured("idle-states", "TUNE", CPU_DIR "/cpu3/cpuidle/state1/disable", "1");
    expect_cured("clocksource", "TUNE", CLOCKSOURCE_DIR "/current_clocksource", "tsc");
    expect_cured("numa", "TUNE", "/proc/sys/kernel/numa_balancing", "0");
    expect_cured("rt-throttling", "runtime_us=-1", "/proc/sys/kernel/sched_rt_runtime_us", "-1");
    expect_cured("memlock", "memlock unlimited", "/proc/self/limits",
                 "Max locked memory unlimited");
}

Test(doctor, irqbalance_matters_until_the_cpu_is_isolated)
{
    fake_write("/proc/irq/10/smp_affinity_list", "0");
    fake_write("/proc/irq/11/smp_affinity_list", "0");
    expect_cured("irq-affinity", "TUNE", "/proc/irq/default_smp_affinity", "01");
    fake_write("/proc/77/comm", "irqbalance");
    expect_cured("irq-affinity", "disable --now irqbalance", CPU_DIR "/isolated", "3");
}

Test(doctor, finds_a_reader_on_the_daemons_core_or_on_another_node)
{
    fake_write(CPU_DIR "/isolated", "1-3,5-7");
    CPU_SET(7, &target.readers);
    expect_fix("smt", "one CPU of each core");
    CPU_SET(1, &target.readers);
    expect_fix("numa", "CPU 1 to one of CPU 2-3,6-7");
}

Test(doctor, the_last_logind_drop_in_wins_and_system_users_are_spared)
{
    target.uid = 1000;
    expect_cured("remove-ipc", "RemoveIPC=no", "/etc/systemd/logind.conf", "[Login]\nRemoveIPC=no");
    fake_write("/etc/systemd/logind.conf.d/10-a.conf", "RemoveIPC=yes\n#RemoveIPC=no");
    expect_cured("remove-ipc", "logind", "/usr/lib/systemd/logind.conf.d/20-b.conf", "RemoveIPC=0");
    fake_write("/etc/systemd/logind.conf.d/20-b.conf", "RemoveIPC=true");
    expect_fix("remove-ipc", "logind");
    target.uid = 999;
    cr_assert_eq(finding_of("remove-ipc")->verdict, VERDICT_OK);
}

Test(doctor, reports_what_the_kernel_answers)
{
    kernel.uring_errno = EPERM;
    expect_fix("io_uring", "seccomp");
    fake_write("/proc/sys/kernel/io_uring_disabled", "2");
    expect_fix("io_uring", "io_uring_disabled=0");
    expect_fix("clock-sync", "chronyd");
    kernel = (struct kernel_answers){.clock_synchronised = true};
    expect_fix("clock-sync", "leapsectz");
    kernel.tai_offset_s = 37;
    cr_assert_eq(finding_of("clock-sync")->verdict, VERDICT_OK);
    cr_assert_eq(finding_of("io_uring")->verdict, VERDICT_OK);
}

Test(doctor, only_reads_and_passes_nothing_that_it_cannot_see)
{
    char *before = fake_snapshot();
    finding_of("numa");
    char *after = fake_snapshot();
    cr_assert_str_eq(before, after);
    free(before);
    free(after);
    target.root = sandbox_path("nothing");
    for (const char *const *check = ARGUMENTS("hugepages", "isolation", "irq-affinity", "governor",
                                              "idle-states", "clocksource", "memlock");
         *check; check++)
        cr_assert_eq(finding_of(*check)->verdict, VERDICT_ABSENT, "%s", *check);
}

Test(doctor, the_default_cpu_is_isolated_online_and_permitted)
{
    cr_assert_eq(host_default_cpu(target.root), 7);
    fake_write("/proc/self/status", "Cpus_allowed_list:\t0-1");
    cr_assert_eq(host_default_cpu(target.root), 1);
    fake_write(CPU_DIR "/isolated", "2-3,12");
    cr_assert_eq(host_default_cpu(target.root), 3);
    fake_write("/proc/self/cgroup", "0::/pod/app");
    fake_write("/sys/fs/cgroup/pod/cpuset.cpus.effective", "0-2");
    cr_assert_eq(host_default_cpu(target.root), 2);
}

Test(doctor, prefers_a_writable_mount_of_small_hugepages)
{
    char path[PATH_MAX];
    cr_assert_eq(host_hugepage_mount(target.root, path, sizeof path), -1);
    fake_write("/giant/", NULL);
    fake_write("/frozen/", NULL);
    fake_write("/proc/mounts", "x /gone hugetlbfs rw,pagesize=2M 0 0\n"
                               "x /frozen hugetlbfs ro,pagesize=2M 0 0\n"
                               "x /giant hugetlbfs rw,pagesize=1024M 0 0\n"
                               "x /two\\040mib hugetlbfs rw,pagesize=2M 0 0");
    cr_assert_eq(host_hugepage_mount(target.root, path, sizeof path), 0);
    cr_assert_str_eq(path, text_of("%s/giant", target.root));
    fake_write("/two mib/", NULL);
    cr_assert_eq(host_hugepage_mount(target.root, path, sizeof path), 0);
    cr_assert_str_eq(path, text_of("%s/two mib", target.root));
    cr_assert_eq(host_hugepage_mount(target.root, path, 8), -1);
    cr_assert_not(hugepage_mount_for(target.root, target.uid + 1, target.gid + 1, path));
}

Test(doctor, cpu_lists_and_masks_convert_both_ways)
{
    char text[HOST_VALUE_MAX];
    cpu_set_t cpus;
    cr_assert(cpus_parse("0-3,8,32,1022-1023", &cpus));
    cr_assert(cpus_parse_mask(cpus_as_mask(&cpus, text), &cpus));
    cr_assert_str_eq(cpus_as_list(&cpus, text), "0-3,8,32,1022-1023");
    cr_assert(cpus_parse("0-3,8,32", &cpus));
    cr_assert_str_eq(cpus_as_mask(&cpus, text), "1,0000010f");
    for (const char *const *bad = ARGUMENTS("3-1", "1,", "-1", "1024", "1 2", "1-", "x"); *bad;
         bad++)
        cr_assert(!cpus_parse(*bad, &cpus) && CPU_COUNT(&cpus) == 0, "%s", *bad);
}

static void oversleep_once(void *calls, int64_t until_ns)
{
    if ((*(int *)calls)++ == 0)
        until_ns += 30 * MILLISECOND;
    struct timespec until = to_timespec(until_ns);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

Test(doctor, a_stall_counts_against_every_wake_up_that_it_delays)
{
    int calls = 0;
    struct delays delays;
    while (calls == 0) /* a loaded machine may miss the whole run by itself */
        cr_assert(measure_wakeups(oversleep_once, &calls, 1000000, 20000000, &delays));
    cr_assert_eq(delays.count, 20);
    cr_assert(delays.max_ns >= 30000000);
}

Test(doctor, the_lead_covers_twice_the_worst_delay)
{
    cr_assert_eq(lead_to_cover(0, 1000000), 2000000);
    cr_assert_eq(lead_to_cover(1500000, 1000000), 5000000);
    cr_assert_eq(lead_to_cover(1500001, 1000000), 10000000);
    cr_assert_eq(lead_to_cover(30000000, 1000000), 100000000);
}
