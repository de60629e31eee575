/* What the files of checks share. */
#pragma once

#include "tuning/checks.h"

struct examination {
    const struct host_target *target;
    const char *root;
    const struct kernel_answers *kernel;
    const char *tune_command;
    struct plan plan;
    cpu_set_t cpus; /* the target's */
    char cpu_list[HOST_VALUE_MAX];
};

typedef void host_check(const struct examination *exam, struct finding *finding);

/* Each sets one text of a finding. The last two also set its verdict. */
#define FINDING_TEXT __attribute__((format(printf, 2, 3)))
FINDING_TEXT void found(struct finding *finding, const char *format, ...);
FINDING_TEXT void wanted(struct finding *finding, const char *format, ...);
FINDING_TEXT void needs_fix(struct finding *finding, const char *format, ...);
FINDING_TEXT void absent(struct finding *finding, const char *format, ...);

/* Makes `duering tune` the fix if the plan has changes on this topic. Returns how many. */
size_t fix_by_tuning(const struct examination *exam, enum change_topic topic,
                     struct finding *finding);

/* checks_cpu.c */
host_check check_isolation, check_nohz_full, check_siblings, check_interrupts, check_workqueues,
    check_governor, check_idle_states, check_throttling;

/* checks_memory.c */
host_check check_hugepages, check_mount, check_numa, check_memlock, check_remove_ipc;

/* checks_time.c */
host_check check_clocksource, check_uring, check_synchronisation;
