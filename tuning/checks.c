/* Runs the doctor's checks in order, and words their findings. */
#include "tuning/examination.h"

#include <stdarg.h>

static const struct {
    const char *name;
    host_check *run;
} CHECKS[] = {
    {"hugepages", check_hugepages},
    {"hugepage-mount", check_mount},
    {"isolation", check_isolation},
    {"nohz_full", check_nohz_full},
    {"smt", check_siblings},
    {"irq-affinity", check_interrupts},
    {"workqueues", check_workqueues},
    {"governor", check_governor},
    {"idle-states", check_idle_states},
    {"clocksource", check_clocksource},
    {"numa", check_numa},
    {"rt-throttling", check_throttling},
    {"memlock", check_memlock},
    {"io_uring", check_uring},
    {"clock-sync", check_synchronisation},
    {"remove-ipc", check_remove_ipc},
};

_Static_assert(sizeof CHECKS / sizeof *CHECKS == CHECK_COUNT, "one finding for each check");

#define FORMAT_INTO(text, format)                             \
    do {                                                      \
        va_list arguments;                                    \
        va_start(arguments, format);                          \
        vsnprintf(text, FINDING_TEXT_MAX, format, arguments); \
        va_end(arguments);                                    \
    } while (0)

void found(struct finding *finding, const char *format, ...)
{
    FORMAT_INTO(finding->found, format);
}

void wanted(struct finding *finding, const char *format, ...)
{
    FORMAT_INTO(finding->wanted, format);
}

void needs_fix(struct finding *finding, const char *format, ...)
{
    FORMAT_INTO(finding->fix, format);
    finding->verdict = VERDICT_FIX;
}

void absent(struct finding *finding, const char *format, ...)
{
    FORMAT_INTO(finding->found, format);
    finding->verdict = VERDICT_ABSENT;
}

size_t fix_by_tuning(const struct examination *exam, enum change_topic topic,
                     struct finding *finding)
{
    size_t changes = 0;
    for (size_t i = 0; i < exam->plan.count; i++)
        changes += exam->plan.changes[i].topic == topic;
    if (changes > 0)
        needs_fix(finding, "%s", exam->tune_command);
    return changes;
}

void examine_host(const struct host_target *target, const struct kernel_answers *kernel,
                  const char *tune_command, struct finding findings[CHECK_COUNT])
{
    struct examination exam = {
        .target = target,
        .root = target->root,
        .kernel = kernel,
        .tune_command = tune_command,
        .plan = plan_for(target),
        .cpus = target_cpus(target),
    };
    cpus_as_list(&exam.cpus, exam.cpu_list);
    for (size_t i = 0; i < CHECK_COUNT; i++) {
        findings[i] = (struct finding){.check = CHECKS[i].name};
        CHECKS[i].run(&exam, &findings[i]);
    }
    plan_free(&exam.plan);
}
