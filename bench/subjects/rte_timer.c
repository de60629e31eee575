/* DPDK's rte_timer, a skip list, polled inside the reader. It takes only delays, in TSC cycles. */
#include "bench/subjects/dpdk.h"
#include "bench/subjects/subject.h"

#include <rte_timer.h>

static struct rte_timer *timers;
static double cycles_per_ns;

void subject_open(uint32_t count)
{
    dpdk_start(32, NULL);
    require(rte_timer_subsystem_init() == 0, "rte_timer_subsystem_init failed");
    timers = allocate(count, sizeof *timers);
    for (uint32_t id = 0; id < count; id++) {
        rte_timer_init(&timers[id]);
    }
    cycles_per_ns = dpdk_cycles_per_ns();
}

static void handle(struct rte_timer *timer, void *context)
{
    (void)context;
    on_timer((uint32_t)(timer - timers));
}

void subject_arm_after(uint32_t id, int64_t delay_ns)
{
    int64_t cycles = delay_ns > 0 ? (int64_t)((double)delay_ns * cycles_per_ns) : 0;
    require(rte_timer_reset(&timers[id], (uint64_t)cycles, SINGLE, 0, handle, NULL) == 0,
            "rte_timer_reset failed");
}

void subject_arm_at(uint32_t id, int64_t at_ns, int64_t now)
{
    subject_arm_after(id, at_ns - now);
}

void subject_rearm_after(uint32_t id, int64_t delay_ns)
{
    subject_arm_after(id, delay_ns);
}

void subject_rearm_at(uint32_t id, int64_t at_ns, int64_t now)
{
    subject_arm_after(id, at_ns - now);
}

void subject_cancel(uint32_t id)
{
    require(rte_timer_stop(&timers[id]) == 0, "rte_timer_stop failed");
}

void subject_prefetch(uint32_t id)
{
    __builtin_prefetch(&timers[id]);
    __builtin_prefetch(&timers[id].period);
}

void subject_poll(void)
{
    rte_timer_manage();
}
