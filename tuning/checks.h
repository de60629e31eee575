/* The doctor's checks: what a host has, what a target wants, and the fix. They only read. */
#pragma once

#include "tuning/plan.h"

enum verdict {
    VERDICT_OK,
    VERDICT_FIX,
    VERDICT_ABSENT, /* the host does not have, or does not show, this setting */
};

enum { FINDING_TEXT_MAX = 2048, CHECK_COUNT = 16 };

struct finding {
    const char *check;
    enum verdict verdict;
    char found[FINDING_TEXT_MAX];
    char wanted[FINDING_TEXT_MAX];
    char fix[FINDING_TEXT_MAX]; /* empty unless VERDICT_FIX */
};

/* What only a system call can tell. */
struct kernel_answers {
    int uring_errno; /* 0 if a ring can be made */
    bool clock_synchronised;
    long clock_error_us;
    int tai_offset_s;
};

struct kernel_answers ask_kernel(void);

/* `tune_command` is the line that applies this target's plan. */
void examine_host(const struct host_target *target, const struct kernel_answers *kernel,
                  const char *tune_command, struct finding findings[CHECK_COUNT]);
