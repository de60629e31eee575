/*
 * The learned retry policy. A task's age is the time since its first failure. The model estimates
 * the age from which an attempt would succeed, and plans the attempts that minimise the expected
 * waiting plus a cost for each attempt.
 */
#pragma once

#include <stdint.h>

enum {
    RECOVERY_BINS = 96,
    RECOVERY_DEPTH = 32, /* a task with more attempts left is planned as if it had this many */
};

/* What all kinds of task under one policy share. Bin i is the ages from edge i to edge i + 1. */
typedef struct recovery_scale {
    double edge_ns[RECOVERY_BINS + 1];
    double min_delay_ns;
    double max_delay_ns;
    double attempt_cost_ns;
} recovery_scale;

/* One kind of task. All zero is a model that has seen nothing. */
typedef struct recovery_model {
    double weight[RECOVERY_BINS + 1];                 /* the last is for "never" */
    uint8_t next_edge[RECOVERY_DEPTH][RECOVERY_BINS]; /* by attempts left - 1, then by age */
    uint64_t outcomes;
} recovery_model;

void recovery_scale_init(recovery_scale *scale, int64_t min_delay_ns, int64_t max_delay_ns,
                         int64_t attempt_cost_ns, uint32_t max_attempts);

/* A task still failed at one age and succeeded at the other; INT64_MAX if it gave up. */
void recovery_observe(recovery_model *model, const recovery_scale *scale, int64_t failed_age_ns,
                      int64_t succeeded_age_ns);

/* The delay before jitter and bounds, or 0 while the model has seen too little to plan. */
double recovery_delay_ns(const recovery_model *model, const recovery_scale *scale, int64_t age_ns,
                         uint32_t attempts_left);
