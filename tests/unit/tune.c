/* Planning, applying and undoing a host's tuning, on a fake /sys and /proc. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/fake_host.h"
#include "tuning/apply.h"
#include "tuning/hugepages.h"

#define GOVERNOR CPU_DIR "/cpu3/cpufreq/scaling_governor"
#define BASE_MOUNTS "proc /proc proc rw 0 0\n"
#define OUR_MOUNT "hugetlbfs " HUGEPAGE_MOUNT " hugetlbfs rw,pagesize=2M 0 0\n"

static struct host_target target;
static char mounts_file[PATH_MAX];
static char *untouched;

static void set_up(void)
{
    sandbox_open();
    target = fake_host();
    host_path(target.root, "/proc/mounts", mounts_file);
    untouched = fake_snapshot();
}

static void tear_down(void)
{
    free(untouched);
    sandbox_close();
}

TestSuite(tune, .init = set_up, .fini = tear_down, .timeout = 120);

/* Like the real ones, these two take effect in a single system call. */
static int fake_mount(const char *path, const char *options)
{
    (void)options;
    FILE *mounts = access(path, F_OK) == 0 ? fopen(mounts_file, "ae") : NULL;
    return mounts && fputs(OUR_MOUNT, mounts) >= 0 ? fclose(mounts) : -1;
}

static int fake_unmount(const char *path)
{
    (void)path;
    return truncate(mounts_file, strlen(BASE_MOUNTS));
}

static const struct mount_calls FAKE_CALLS = {fake_mount, fake_unmount};
static char failure[256];

/* Returns how many steps failed, or -1 if the run was refused. */
static int run(bool undoing)
{
    struct originals originals;
    struct plan plan = undoing ? (struct plan){0} : plan_for(&target);
    bool ran = originals_open(&originals, target.root) &&
               (undoing ? tune_undo : tune_apply)(&originals, &FAKE_CALLS, &plan);
    snprintf(failure, sizeof failure, "%s", originals.failure);
    int failed = 0;
    for (size_t i = 0; i < plan.count; i++)
        if (plan.changes[i].outcome == OUTCOME_FAILED && failed++ == 0)
            snprintf(failure, sizeof failure, "%s", plan.changes[i].failure);
    originals_close(&originals);
    plan_free(&plan);
    return ran ? failed : -1;
}

static int apply(void)
{
    return run(false);
}

static int undo(void)
{
    return run(true);
}

static bool is_untouched(void)
{
    char *now = fake_snapshot();
    bool same = strcmp(now, untouched) == 0;
    free(now);
    return same;
}

static const char *planned(void)
{
    const char *text = "";
    struct plan plan = plan_for(&target);
    for (size_t i = 0; i < plan.count; i++)
        if (plan.changes[i].kind == CHANGE_VALUE)
            text = text_of("%s%s=%s\n", text, plan.changes[i].path, plan.changes[i].to);
    plan_free(&plan);
    return text;
}

/* False if the action ended before it had crossed that many system calls' entries and exits. */
static bool kill_after(int (*action)(void), int stops)
{
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            _exit(2);
        raise(SIGSTOP);
        _exit(action() != 0);
    }
    int status = 0;
    for (int stop = 0; waitpid(child, &status, 0) == child && WIFSTOPPED(status); stop++) {
        if (stop < stops)
            ptrace(PTRACE_SYSCALL, child, NULL, NULL);
        else
            kill(child, SIGKILL);
    }
    cr_assert(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 0);
    return WIFSIGNALED(status);
}

Test(tune, plans_each_setting_and_changes_nothing)
{
    cr_assert_str_eq(planned(), FAKE_POOL "/nr_hugepages=56\n" GOVERNOR "=performance\n" CPU_DIR
                                          "/cpu3/cpuidle/state1/disable=1\n"
                                          "/proc/irq/10/smp_affinity_list=0-2,4-6\n"
                                          "/proc/irq/11/smp_affinity_list=0-2,4-6\n"
                                          "/proc/irq/default_smp_affinity=77\n" WORKQUEUE_MASK
                                          "=77\n" CLOCKSOURCE_DIR "/current_clocksource=tsc\n"
                                          "/proc/sys/kernel/numa_balancing=0\n");
    cr_assert(is_untouched());
}

Test(tune, readers_get_quiet_cores_too)
{
    CPU_SET(2, &target.readers);
    cr_assert(strstr(planned(), "/cpu2/cpufreq/scaling_governor=performance\n"));
    char text[BOOT_PARAMETERS_MAX];
    cr_assert_str_eq(target_boot_parameters(&target, text),
                     "hugepagesz=2M hugepages=100 isolcpus=managed_irq,domain,2-3,6-7 "
                     "nohz_full=2-3,6-7 rcu_nocbs=2-3,6-7 irqaffinity=0-1,4-5");
}

Test(tune, never_takes_the_hosts_last_cpu)
{
    cr_assert(cpus_parse("0-7", &target.readers));
    char text[BOOT_PARAMETERS_MAX];
    cr_assert_null(strstr(planned(), "affinity"));
    cr_assert_null(strstr(target_boot_parameters(&target, text), "isolcpus"));
}

Test(tune, counts_the_pages_that_the_instance_holds_or_others_are_promised)
{
    target.held_bytes = 100 << 20;
    cr_assert_null(strstr(planned(), "nr_hugepages"));
    target.held_bytes = 0;
    fake_write(FAKE_HOST_POOL "/resv_hugepages", "103");
    cr_assert(strstr(planned(), "nr_hugepages=59\n"));
}

Test(tune, undo_returns_to_the_state_before_the_first_of_two_applies)
{
    cr_assert_eq(apply(), 0);
    cr_assert_str_eq(fake_read(GOVERNOR), "performance");
    cr_assert(hugepage_is_mounted(target.root, HUGEPAGE_MOUNT));
    target.cpu = 2;
    cr_assert_eq(apply(), 0);
    cr_assert_str_eq(fake_read("/proc/irq/11/smp_affinity_list"), "0-1,4-5");
    cr_assert_eq(undo(), 0);
    cr_assert(is_untouched());
    cr_assert_eq(undo(), 0);
    cr_assert(is_untouched());
}

Test(tune, undo_restores_after_an_apply_killed_at_every_system_call)
{
    int changed = 0;
    for (int stops = 0; kill_after(apply, stops); stops += 2) {
        changed += strcmp(fake_read(GOVERNOR), "performance") == 0;
        cr_assert_eq(undo(), 0, "%s", failure);
        cr_assert(is_untouched(), "killed after %d stops", stops);
    }
    cr_assert(changed > 10);
}

Test(tune, undo_finishes_an_undo_killed_at_every_system_call)
{
    bool killed = true;
    for (int stops = 0; killed; stops += 2) {
        cr_assert_eq(apply(), 0);
        killed = kill_after(undo, stops);
        cr_assert_eq(undo(), 0, "%s", failure);
        cr_assert(is_untouched(), "killed after %d stops", stops);
    }
}

Test(tune, changes_nothing_if_it_cannot_save_the_originals)
{
    fake_write(ORIGINALS_FILE ".new/", NULL);
    cr_assert_eq(apply(), -1);
    cr_assert(strstr(failure, "cannot write " ORIGINALS_FILE));
    cr_assert_str_eq(fake_read(GOVERNOR), "powersave");
}

Test(tune, keeps_a_mount_that_holds_a_segment_for_the_next_undo)
{
    cr_assert_eq(apply(), 0);
    fake_write(HUGEPAGE_MOUNT "/duering.default", "timers");
    cr_assert(undo() > 0);
    cr_assert(strstr(failure, "duering.default"));
    cr_assert(hugepage_is_mounted(target.root, HUGEPAGE_MOUNT));
    cr_assert_str_eq(fake_read(GOVERNOR), "powersave");
    fake_remove(HUGEPAGE_MOUNT "/duering.default");
    cr_assert_eq(undo(), 0);
    cr_assert(is_untouched());
}

Test(tune, undo_passes_over_a_device_that_has_gone)
{
    cr_assert_eq(apply(), 0);
    fake_remove("/proc/irq/11/smp_affinity_list");
    cr_assert_eq(undo(), 0);
    cr_assert_not(host_has(target.root, "/proc/irq/11/smp_affinity_list"));
}

Test(tune, originals_from_before_a_reboot_are_dropped)
{
    cr_assert_eq(apply(), 0);
    fake_write("/proc/sys/kernel/random/boot_id", "7c1f6a52-0b1e-4c53-9d0a-000000000002");
    fake_write(GOVERNOR, "schedutil");
    cr_assert_eq(undo(), 0);
    cr_assert_str_eq(fake_read(GOVERNOR), "schedutil");
    cr_assert_not(host_has(target.root, ORIGINALS_DIR));
}

Test(tune, damaged_originals_are_refused_and_kept)
{
    const char *boot_id = fake_read("/proc/sys/kernel/random/boot_id");
    const char *const lines[] = {"value", "value\t/x", "value\t/x\t", "valve\t/x\t1",
                                 "value\tx\t1"};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        fake_write(ORIGINALS_FILE, text_of("%s\n%s", boot_id, lines[i]));
        cr_assert_eq(apply(), -1, "%s", lines[i]);
        cr_assert_eq(undo(), -1);
        cr_assert(strstr(failure, "damaged") && host_has(target.root, ORIGINALS_FILE));
    }
}

Test(tune, a_second_run_at_the_same_time_is_refused)
{
    struct originals first;
    cr_assert(originals_open(&first, target.root));
    cr_assert_eq(apply(), -1);
    cr_assert(strstr(failure, "another"));
    originals_close(&first);
    cr_assert(is_untouched());
}

/* Applies one change to a file that answers a write as `device` does. */
static enum change_outcome outcome_of_writing(const char *device, enum change_topic topic)
{
    const char *link = text_of("/setting%d", topic);
    cr_assert_eq(symlink(device, text_of("%s%s", target.root, link)), 0);
    struct originals originals;
    struct plan plan = {0};
    plan_add(&plan, CHANGE_VALUE, topic, link, "0", "56");
    cr_assert(originals_open(&originals, target.root) &&
              tune_apply(&originals, &FAKE_CALLS, &plan));
    enum change_outcome outcome = plan.changes[0].outcome;
    originals_close(&originals);
    plan_free(&plan);
    return outcome;
}

Test(tune, a_refused_write_or_a_short_pool_is_a_failure)
{
    cr_assert_eq(outcome_of_writing("/dev/null", TOPIC_IDLE), OUTCOME_DONE);
    cr_assert_eq(outcome_of_writing("/dev/null", TOPIC_HUGEPAGES), OUTCOME_FAILED);
    cr_assert_eq(outcome_of_writing("/dev/full", TOPIC_IRQ), OUTCOME_FAILED);
}
