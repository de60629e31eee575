/* Checks for whatever else could take, or slow, the target's CPUs. */
#include "tuning/examination.h"

#include <string.h>

static bool lacks_housekeeping(const struct examination *exam, struct finding *finding)
{
    cpu_set_t rest = target_housekeeping_cpus(exam->target);
    if (CPU_COUNT(&rest) == 0)
        absent(finding, "no other CPU is online to take the host's own work");
    return CPU_COUNT(&rest) == 0;
}

static void check_boot_list(const struct examination *exam, struct finding *finding,
                            const char *path, const char *parameter)
{
    wanted(finding, "CPU %s", exam->cpu_list);
    if (lacks_housekeeping(exam, finding))
        return;
    char list[HOST_VALUE_MAX];
    cpu_set_t listed = cpus_read(exam->root, path);
    if (CPU_COUNT(&listed) == 0)
        found(finding, "no CPU");
    else
        found(finding, "CPU %s", cpus_as_list(&listed, list));
    cpu_set_t missing = cpus_without(&exam->cpus, &listed);
    cpu_set_t all = target_quiet_cpus(exam->target);
    CPU_OR(&all, &all, &listed);
    if (CPU_COUNT(&missing) > 0)
        needs_fix(finding, "boot with %s%s", parameter, cpus_as_list(&all, list));
}

void check_isolation(const struct examination *exam, struct finding *finding)
{
    check_boot_list(exam, finding, CPU_DIR "/isolated", "isolcpus=managed_irq,domain,");
}

void check_nohz_full(const struct examination *exam, struct finding *finding)
{
    check_boot_list(exam, finding, CPU_DIR "/nohz_full", "nohz_full=");
    if (!host_has(exam->root, CPU_DIR "/nohz_full"))
        *finding = (struct finding){
            .check = finding->check,
            .verdict = VERDICT_ABSENT,
            .found = "the kernel was built without CONFIG_NO_HZ_FULL",
            .wanted = "no scheduler tick on a polling CPU",
        };
}

/* A sibling is harmless if nothing runs there: it is isolated, and not one of ours. */
static cpu_set_t busy_siblings(const struct examination *exam)
{
    cpu_set_t isolated = cpus_read(exam->root, CPU_DIR "/isolated");
    cpu_set_t idle = cpus_without(&isolated, &exam->cpus);
    cpu_set_t busy;
    CPU_ZERO(&busy);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &exam->cpus))
            continue;
        cpu_set_t siblings = cpus_of_core(exam->root, cpu);
        CPU_CLR(cpu, &siblings);
        CPU_OR(&busy, &busy, &siblings);
    }
    return cpus_without(&busy, &idle);
}

void check_siblings(const struct examination *exam, struct finding *finding)
{
    char list[HOST_VALUE_MAX];
    cpu_set_t busy = busy_siblings(exam);
    cpu_set_t foreign = cpus_without(&busy, &exam->cpus);
    wanted(finding, "a whole core for each of CPU %s", exam->cpu_list);
    if (CPU_COUNT(&busy) == 0) {
        found(finding, "no sibling in use");
        return;
    }
    found(finding, "sibling CPU %s in use", cpus_as_list(&busy, list));
    if (CPU_COUNT(&foreign) == 0)
        needs_fix(finding, "give --cpu and --readers one CPU of each core: see `lscpu -e`");
    else
        needs_fix(finding, "add %s to isolcpus and leave it idle, or boot with nosmt",
                  cpus_as_list(&foreign, list));
}

static bool is_running(const char *root, const char *program)
{
    glob_t names = host_glob(root, "/proc/[0-9]*/comm");
    bool running = false;
    for (size_t i = 0; i < names.gl_pathc && !running; i++) {
        char name[HOST_VALUE_MAX];
        running = host_read("", name, "%s", names.gl_pathv[i]) && strcmp(name, program) == 0;
    }
    globfree(&names);
    return running;
}

void check_interrupts(const struct examination *exam, struct finding *finding)
{
    wanted(finding, "no interrupt on CPU %s", exam->cpu_list);
    if (lacks_housekeeping(exam, finding))
        return;
    if (!host_has(exam->root, "/proc/irq/default_smp_affinity")) {
        absent(finding, "/proc/irq is hidden");
        return;
    }
    /* irqbalance leaves isolated CPUs alone, and would undo the tuning of any other. */
    cpu_set_t isolated = cpus_read(exam->root, CPU_DIR "/isolated");
    cpu_set_t exposed = cpus_without(&exam->cpus, &isolated);
    bool balanced = CPU_COUNT(&exposed) > 0 && is_running(exam->root, "irqbalance");
    size_t masks = fix_by_tuning(exam, TOPIC_IRQ, finding);
    found(finding, "%zu affinity masks to narrow%s", masks, balanced ? "; irqbalance runs" : "");
    if (balanced)
        needs_fix(finding, "sudo systemctl disable --now irqbalance && %s", exam->tune_command);
}

void check_workqueues(const struct examination *exam, struct finding *finding)
{
    char mask[HOST_VALUE_MAX];
    char list[HOST_VALUE_MAX];
    cpu_set_t cpus;
    wanted(finding, "no unbound kernel work on CPU %s", exam->cpu_list);
    if (lacks_housekeeping(exam, finding))
        return;
    host_read(exam->root, mask, WORKQUEUE_MASK);
    if (cpus_parse_mask(mask, &cpus))
        found(finding, "it may run on CPU %s", cpus_as_list(&cpus, list));
    else
        absent(finding, "the kernel shows no workqueue mask");
    fix_by_tuning(exam, TOPIC_WORKQUEUE, finding);
}

void check_governor(const struct examination *exam, struct finding *finding)
{
    wanted(finding, "performance");
    absent(finding, "no frequency driver: the firmware or hypervisor decides");
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        char governor[HOST_VALUE_MAX];
        if (!CPU_ISSET(cpu, &exam->cpus) ||
            !host_read(exam->root, governor, CPU_DIR "/cpu%d/cpufreq/scaling_governor", cpu))
            continue;
        finding->verdict = VERDICT_OK;
        found(finding, "%s on CPU %d", governor, cpu);
        if (strcmp(governor, "performance") != 0) {
            needs_fix(finding, "sudo modprobe cpufreq_performance && %s", exam->tune_command);
            fix_by_tuning(exam, TOPIC_GOVERNOR, finding);
            return;
        }
    }
}

void check_idle_states(const struct examination *exam, struct finding *finding)
{
    wanted(finding, "none that takes over %d us to leave", IDLE_EXIT_LIMIT_US);
    found(finding, "%zu slow idle states enabled", fix_by_tuning(exam, TOPIC_IDLE, finding));
    if (host_number(exam->root, -1, CPU_DIR "/cpu%d/cpuidle/state0/latency", exam->target->cpu) < 0)
        absent(finding, "no idle driver: the firmware or hypervisor decides");
}

/* `tune` leaves this alone: without throttling a spinner can starve the host. */
void check_throttling(const struct examination *exam, struct finding *finding)
{
    long long runtime_us = host_number(exam->root, -1, "/proc/sys/kernel/sched_rt_runtime_us");
    long long period_us = host_number(exam->root, 0, "/proc/sys/kernel/sched_rt_period_us");
    bool throttled = runtime_us >= 0 && runtime_us < period_us;
    wanted(finding, "off only for a thread that spins under SCHED_FIFO");
    if (throttled)
        found(finding, "real-time threads pause %lld ms in %lld", (period_us - runtime_us) / 1000,
              period_us / 1000);
    else
        found(finding, "off");
    if (throttled && exam->target->realtime_spin)
        needs_fix(finding, "isolate CPU %d, then: sudo sysctl kernel.sched_rt_runtime_us=-1",
                  exam->target->cpu);
}
