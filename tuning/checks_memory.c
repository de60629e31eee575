/* Checks that the segment gets the right memory, and keeps it. */
#include "tuning/examination.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>

#include "tuning/hugepages.h"

enum { MIB = 1 << 20, LAST_SYSTEM_UID = 999 };

static bool lacks_hugepages(const struct examination *exam, struct finding *finding)
{
    if (exam->target->hugepages_off)
        absent(finding, "the settings turn hugepages off");
    else if (hugepage_pool(exam->root, -1).total < 0)
        absent(finding, "the kernel has no 2 MiB pages");
    return finding->verdict == VERDICT_ABSENT;
}

void check_hugepages(const struct examination *exam, struct finding *finding)
{
    const struct host_target *target = exam->target;
    wanted(finding, "%lld pages of 2 MiB, on the node of CPU %d", target_pages(target),
           target->cpu);
    if (lacks_hugepages(exam, finding))
        return;
    struct hugepage_pool pool = hugepage_pool(exam->root, cpu_node(exam->root, target->cpu));
    found(finding, "%lld free, and %lld held by the instance", pool.available,
          (long long)(target->held_bytes / HUGEPAGE_BYTES));
    if (pool.total < 0)
        needs_fix(finding, "choose a --cpu on a node that has memory: see `numactl -H`");
    fix_by_tuning(exam, TOPIC_HUGEPAGES, finding);
}

void check_mount(const struct examination *exam, struct finding *finding)
{
    const struct host_target *target = exam->target;
    wanted(finding, "a hugetlbfs of 2 MiB pages that uid %u can write to", target->uid);
    if (lacks_hugepages(exam, finding))
        return;
    char path[PATH_MAX];
    if (hugepage_mount_for(exam->root, target->uid, target->gid, path)) {
        found(finding, "%s", path + strlen(exam->root));
    } else if (fix_by_tuning(exam, TOPIC_MOUNT, finding) > 0) {
        found(finding, "none");
    } else {
        found(finding, HUGEPAGE_MOUNT " is another user's");
        needs_fix(finding,
                  "serve as that user, or: sudo mount -t hugetlbfs -o pagesize=2M,uid=%u "
                  "hugetlbfs DIRECTORY",
                  target->uid);
    }
}

static int reader_on_other_node(const struct examination *exam, int node)
{
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &exam->cpus) && cpu_node(exam->root, cpu) != node)
            return cpu;
    return -1;
}

void check_numa(const struct examination *exam, struct finding *finding)
{
    wanted(finding, "the daemon and its readers on one node, and no automatic balancing");
    cpu_set_t nodes = cpus_read(exam->root, NODE_DIR "/online");
    if (CPU_COUNT(&nodes) <= 1) {
        found(finding, "one node");
        return;
    }
    int node = cpu_node(exam->root, exam->target->cpu);
    bool balancing = fix_by_tuning(exam, TOPIC_NUMA, finding) > 0;
    found(finding, "CPU %d is on node %d of %d; balancing is %s", exam->target->cpu, node,
          CPU_COUNT(&nodes), balancing ? "on" : "off");
    int stray = reader_on_other_node(exam, node);
    if (stray < 0)
        return;
    char list[HOST_VALUE_MAX];
    host_read(exam->root, list, NODE_DIR "/node%d/cpulist", node);
    needs_fix(finding, "move the reader on CPU %d to one of CPU %s", stray, list);
}

static bool may_lock_anything(const char *root)
{
    char capabilities[HOST_VALUE_MAX];
    return host_field(root, "/proc/self/status", "CapEff:", capabilities) &&
           (strtoull(capabilities, NULL, 16) >> CAP_IPC_LOCK & 1);
}

void check_memlock(const struct examination *exam, struct finding *finding)
{
    unsigned long long needed_mib = (exam->target->segment_bytes + MIB - 1) / MIB;
    wanted(finding, "%llu MiB, to keep a segment on ordinary pages out of swap", needed_mib);
    char limit[HOST_VALUE_MAX];
    if (host_field(exam->root, "/proc/meminfo", "SwapTotal:", limit) && limit[0] == '0') {
        found(finding, "no need: the host has no swap");
    } else if (!host_field(exam->root, "/proc/self/limits", "Max locked memory", limit)) {
        absent(finding, "the kernel shows no limits");
    } else if (limit[0] == 'u' || may_lock_anything(exam->root)) {
        found(finding, "unlimited for this process");
    } else {
        unsigned long long limit_mib = strtoull(limit, NULL, 10) / MIB;
        found(finding, "%llu MiB for this process", limit_mib);
        if (limit_mib < needed_mib && exam->target->held_bytes == 0)
            needs_fix(finding,
                      "use the systemd unit, or: echo '%u:%u - memlock unlimited' | "
                      "sudo tee /etc/security/limits.d/duering.conf, and log in again",
                      exam->target->uid, exam->target->uid);
    }
}

static int by_file_name(const void *left, const void *right)
{
    const char *a = *(char *const *)left;
    const char *b = *(char *const *)right;
    int order = strcmp(strrchr(a, '/'), strrchr(b, '/'));
    return order != 0 ? order : strcmp(b, a); /* /etc after /run after /usr, so that it wins */
}

/* As logind reads it: the main file, then the drop-ins by name. The default is yes. */
static bool logind_removes_ipc(const char *root)
{
    char value[HOST_VALUE_MAX] = "yes";
    host_field(root, "/etc/systemd/logind.conf", "RemoveIPC=", value);
    glob_t files = host_glob(root, "/{usr/lib,run,etc}/systemd/logind.conf.d/*.conf");
    if (files.gl_pathc > 1)
        qsort(files.gl_pathv, files.gl_pathc, sizeof *files.gl_pathv, by_file_name);
    for (size_t i = 0; i < files.gl_pathc; i++)
        host_field("", files.gl_pathv[i], "RemoveIPC=", value);
    globfree(&files);
    return !list_has_word("no false off 0", value);
}

void check_remove_ipc(const struct examination *exam, struct finding *finding)
{
    wanted(finding, "/dev/shm survives a logout of the daemon's user");
    if (!host_has(exam->root, "/run/systemd/system")) {
        absent(finding, "systemd is not running");
    } else if (exam->target->uid <= LAST_SYSTEM_UID) {
        found(finding, "uid %u is a system user, whom logind spares", exam->target->uid);
    } else if (!logind_removes_ipc(exam->root)) {
        found(finding, "RemoveIPC=no");
    } else {
        found(finding, "RemoveIPC=yes");
        needs_fix(finding, "use the systemd unit, or set RemoveIPC=no in /etc/systemd/logind.conf "
                           "and: sudo systemctl restart systemd-logind");
    }
}
