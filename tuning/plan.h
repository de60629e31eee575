/* The run-time settings in which a host differs from what a target wants. Only reads. */
#pragma once

#include <stddef.h>

#include "tuning/target.h"

#define CLOCKSOURCE_DIR "/sys/devices/system/clocksource/clocksource0"
#define WORKQUEUE_MASK "/sys/devices/virtual/workqueue/cpumask"

/* Idle states that take longer than this to leave are turned off. */
enum { IDLE_EXIT_LIMIT_US = 10 };

enum change_kind { CHANGE_VALUE, CHANGE_DIRECTORY, CHANGE_MOUNT, CHANGE_KINDS };

enum change_topic {
    TOPIC_NONE, /* an entry read back from the originals */
    TOPIC_HUGEPAGES,
    TOPIC_MOUNT,
    TOPIC_GOVERNOR,
    TOPIC_IDLE,
    TOPIC_IRQ,
    TOPIC_WORKQUEUE,
    TOPIC_CLOCKSOURCE,
    TOPIC_NUMA,
};

enum change_outcome {
    OUTCOME_PLANNED,
    OUTCOME_DONE,
    OUTCOME_KEPT, /* an interrupt that only the kernel may move */
    OUTCOME_FAILED,
};

struct change {
    enum change_kind kind;
    enum change_topic topic;
    char *path; /* without the root */
    char *from;
    char *to; /* for a mount, its options */
    enum change_outcome outcome;
    char failure[160];
};

struct plan {
    struct change *changes;
    size_t count;
};

struct plan plan_for(const struct host_target *target);

/* Copies the strings. Aborts if memory runs out. */
void plan_add(struct plan *plan, enum change_kind kind, enum change_topic topic, const char *path,
              const char *from, const char *to);

/* Drops every change but the pages and their mount. */
void plan_keep_hugepages(struct plan *plan);

void plan_free(struct plan *plan);

/* Whether clock_gettime reads this source without a system call. */
bool clocksource_is_fast(const char *name);

/* Whether `word` is in a list that spaces divide. */
bool list_has_word(const char *list, const char *word);
