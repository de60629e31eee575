/* The workloads that run through every subject. */
#include "bench/workloads/ledger.h"

int main(int argc, char **argv)
{
    static const struct workload workloads[] = {
        {"lateness", run_lateness},   {"mixed", run_mixed},
        {"sleeping", run_sleeping},   {"churn", run_churn},
        {"burst", run_burst},         {"throughput", run_throughput},
        {"lifecycle", run_lifecycle}, {"empty-poll", run_empty_poll},
    };
    return run_workload(argc, argv, workloads, sizeof workloads / sizeof *workloads);
}
