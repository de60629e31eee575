/* What `doctor` and `tune` prepare a host for: one instance, its CPUs and its user. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "tuning/cpus.h"

struct host_target {
    const char *root;  /* "", or a copy of /sys and /proc */
    int cpu;           /* of the firing thread */
    cpu_set_t readers; /* of the threads that poll; may be empty */
    uint64_t segment_bytes;
    uint64_t held_bytes; /* of hugepages that the instance has already */
    uid_t uid;           /* of the daemon */
    gid_t gid;
    bool hugepages_off;
    bool realtime_spin; /* the firing thread spins under SCHED_FIFO */
};

/* The firing thread's and the readers' CPUs. */
cpu_set_t target_cpus(const struct host_target *target);

/* Those, and their SMT siblings unless that leaves the rest of the host no CPU. */
cpu_set_t target_quiet_cpus(const struct host_target *target);

/* The online CPUs that are not quiet. Empty on a host too small to set any aside. */
cpu_set_t target_housekeeping_cpus(const struct host_target *target);

/* How many 2 MiB pages the segment takes, and how many of them it has yet to get. */
long long target_pages(const struct host_target *target);
long long target_missing_pages(const struct host_target *target);

/* What to add to the kernel's command line. Returns `text`. */
enum { BOOT_PARAMETERS_MAX = 5 * HOST_VALUE_MAX };
char *target_boot_parameters(const struct host_target *target, char text[BOOT_PARAMETERS_MAX]);
