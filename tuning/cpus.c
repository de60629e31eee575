/* The host's CPUs: the kernel's lists of them, and which one the firing thread should take. */
#include "tuning/cpus.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MASK_WORD_BITS = 32 };

/* Returns CPU_SETSIZE or more for anything but a CPU's number. */
static unsigned long take_number(const char **cursor)
{
    if (!isdigit((unsigned char)**cursor))
        return CPU_SETSIZE;
    char *end;
    unsigned long number = strtoul(*cursor, &end, 10);
    *cursor = end;
    return number;
}

static bool take_range(const char **cursor, cpu_set_t *cpus)
{
    unsigned long first = take_number(cursor);
    unsigned long last = first;
    if (**cursor == '-') {
        ++*cursor;
        last = take_number(cursor);
    }
    if (first > last || last >= CPU_SETSIZE)
        return false;
    for (unsigned long cpu = first; cpu <= last; cpu++)
        CPU_SET(cpu, cpus);
    return true;
}

bool cpus_parse(const char *list, cpu_set_t *out)
{
    CPU_ZERO(out);
    if (*list == '\0')
        return true;
    while (take_range(&list, out)) {
        if (*list == '\0')
            return true;
        if (*list++ != ',')
            break;
    }
    CPU_ZERO(out);
    return false;
}

bool cpus_parse_mask(const char *mask, cpu_set_t *out)
{
    CPU_ZERO(out);
    if (*mask == '\0' || mask[strspn(mask, "0123456789abcdef,")] != '\0')
        return false;
    int cpu = 0;
    for (size_t i = strlen(mask); i-- > 0;) {
        if (mask[i] == ',')
            continue;
        unsigned long digit = strtoul((char[]){mask[i], '\0'}, NULL, 16);
        for (int bit = 0; bit < 4; bit++, cpu++)
            if (digit >> bit & 1)
                CPU_SET(cpu, out);
    }
    return true;
}

cpu_set_t cpus_read(const char *root, const char *path)
{
    char list[HOST_VALUE_MAX];
    cpu_set_t cpus;
    host_read(root, list, "%s", path);
    cpus_parse(list, &cpus);
    return cpus;
}

cpu_set_t cpus_of_core(const char *root, int cpu)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, CPU_DIR "/cpu%d/topology/thread_siblings_list", cpu);
    cpu_set_t core = cpus_read(root, path);
    CPU_SET(cpu, &core);
    return core;
}

cpu_set_t cpus_without(const cpu_set_t *all, const cpu_set_t *removed)
{
    cpu_set_t rest;
    CPU_XOR(&rest, all, removed);
    CPU_AND(&rest, &rest, all);
    return rest;
}

static int last_cpu(const cpu_set_t *cpus)
{
    int cpu = CPU_SETSIZE - 1;
    while (cpu >= 0 && !CPU_ISSET(cpu, cpus))
        cpu--;
    return cpu;
}

char *cpus_as_list(const cpu_set_t *cpus, char text[HOST_VALUE_MAX])
{
    _Static_assert(CPU_SETSIZE <= 1024, "the longest list must fit in HOST_VALUE_MAX");
    char *end = text;
    *end = '\0';
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, cpus))
            continue;
        end += sprintf(end, "%s%d", end == text ? "" : ",", cpu);
        int first = cpu;
        while (CPU_ISSET(cpu + 1, cpus))
            cpu++;
        if (cpu > first)
            end += sprintf(end, "-%d", cpu);
    }
    return text;
}

char *cpus_as_mask(const cpu_set_t *cpus, char text[HOST_VALUE_MAX])
{
    char *end = text;
    for (int word = last_cpu(cpus) / MASK_WORD_BITS; word >= 0; word--) {
        unsigned bits = 0;
        for (int bit = 0; bit < MASK_WORD_BITS; bit++)
            if (CPU_ISSET(word * MASK_WORD_BITS + bit, cpus))
                bits |= 1U << bit;
        end += end == text ? sprintf(end, "%x", bits) : sprintf(end, ",%08x", bits);
    }
    return text;
}

int cpu_node(const char *root, int cpu)
{
    glob_t links = host_glob(root, CPU_DIR "/cpu%d/node[0-9]*", cpu);
    long node = -1;
    if (links.gl_pathc > 0)
        node = strtol(strrchr(links.gl_pathv[0], '/') + strlen("/node"), NULL, 10);
    globfree(&links);
    return (int)node;
}

/* A container sees the host's isolated CPUs even when its cpuset keeps it off them. */
static void keep_within_cpuset(const char *root, cpu_set_t *cpus)
{
    char group[HOST_VALUE_MAX];
    if (!host_field(root, "/proc/self/cgroup", "0::", group))
        return;
    for (char *slash = strchr(group, '\0'); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        char list[HOST_VALUE_MAX];
        cpu_set_t permitted;
        if (host_read(root, list, "/sys/fs/cgroup%s/cpuset.cpus.effective", group) &&
            cpus_parse(list, &permitted)) {
            CPU_AND(cpus, cpus, &permitted);
            return;
        }
    }
}

int host_default_cpu(const char *root)
{
    cpu_set_t online = cpus_read(root, CPU_DIR "/online");
    cpu_set_t cpus = cpus_read(root, CPU_DIR "/isolated");
    CPU_AND(&cpus, &cpus, &online);
    keep_within_cpuset(root, &cpus);
    if (CPU_COUNT(&cpus) > 0)
        return last_cpu(&cpus);

    /* The status file may name CPUs that are possible but offline. */
    char list[HOST_VALUE_MAX];
    if (host_field(root, "/proc/self/status", "Cpus_allowed_list:", list))
        cpus_parse(list, &cpus);
    CPU_AND(&cpus, &cpus, &online);
    if (CPU_COUNT(&cpus) == 0 && sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        return 0;
    return last_cpu(&cpus);
}
