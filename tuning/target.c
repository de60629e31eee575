/* Divides the host's CPUs and hugepages between an instance and everything else. */
#include "tuning/target.h"

#include "tuning/hugepages.h"

cpu_set_t target_cpus(const struct host_target *target)
{
    cpu_set_t cpus = target->readers;
    CPU_SET(target->cpu, &cpus);
    return cpus;
}

static cpu_set_t online_without(const char *root, const cpu_set_t *removed)
{
    cpu_set_t online = cpus_read(root, CPU_DIR "/online");
    return cpus_without(&online, removed);
}

cpu_set_t target_quiet_cpus(const struct host_target *target)
{
    cpu_set_t cpus = target_cpus(target);
    cpu_set_t cores = cpus;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &cpus))
            continue;
        cpu_set_t core = cpus_of_core(target->root, cpu);
        CPU_OR(&cores, &cores, &core);
    }
    cpu_set_t rest = online_without(target->root, &cores);
    return CPU_COUNT(&rest) > 0 ? cores : cpus;
}

cpu_set_t target_housekeeping_cpus(const struct host_target *target)
{
    cpu_set_t quiet = target_quiet_cpus(target);
    return online_without(target->root, &quiet);
}

long long target_pages(const struct host_target *target)
{
    return (long long)((target->segment_bytes + HUGEPAGE_BYTES - 1) / HUGEPAGE_BYTES);
}

long long target_missing_pages(const struct host_target *target)
{
    long long missing = target_pages(target) - (long long)(target->held_bytes / HUGEPAGE_BYTES);
    return missing > 0 ? missing : 0;
}

/* Without a node the kernel spreads the pages over all of them, so each must get its share. */
static long long boot_pages(const struct host_target *target)
{
    cpu_set_t nodes = cpus_read(target->root, NODE_DIR "/online");
    return target_pages(target) * (CPU_COUNT(&nodes) > 1 ? CPU_COUNT(&nodes) : 1);
}

char *target_boot_parameters(const struct host_target *target, char text[BOOT_PARAMETERS_MAX])
{
    int length = 0;
    text[0] = '\0';
    if (!target->hugepages_off)
        length = sprintf(text, "hugepagesz=2M hugepages=%lld", boot_pages(target));
    cpu_set_t quiet = target_quiet_cpus(target);
    cpu_set_t rest = target_housekeeping_cpus(target);
    if (CPU_COUNT(&rest) == 0)
        return text;
    char list[HOST_VALUE_MAX];
    char rest_list[HOST_VALUE_MAX];
    cpus_as_list(&quiet, list);
    sprintf(text + length,
            "%sisolcpus=managed_irq,domain,%s nohz_full=%s rcu_nocbs=%s irqaffinity=%s",
            length > 0 ? " " : "", list, list, list, cpus_as_list(&rest, rest_list));
    return text;
}
