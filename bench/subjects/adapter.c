/*
 * DPDK's event timer adapter on the software event device. A service core on the daemon's CPU runs
 * the timers. The reader runs the device's scheduler and dequeues from a single-link queue: with
 * both services on one core, nothing drains the device during a burst, which then takes seconds.
 */
#include "bench/subjects/dpdk.h"
#include "bench/subjects/subject.h"

#include <rte_cycles.h>
#include <rte_errno.h>
#include <rte_event_timer_adapter.h>
#include <rte_service.h>
#include <rte_timer.h>

enum { DEVICE = 0, QUEUE = 0, READER_PORT = 0, ADAPTER_PORT = 1, SERVICE_CORE = 1 };

/* An event carries its timer's id, and above it a generation that each cancel moves on. */
#define NEXT_GENERATION (UINT64_C(1) << 32)

static struct rte_event_timer_adapter *adapter;
static struct rte_event_timer *timers;
static uint32_t scheduler;
static double ticks_per_ns;

static void start_device(void)
{
    struct rte_event_dev_info limits;
    require(rte_event_dev_info_get(DEVICE, &limits) == 0, "no event device");
    const struct rte_event_dev_config device = {
        .nb_event_queues = 1,
        .nb_event_ports = 2,
        .nb_events_limit = limits.max_num_events,
        .nb_event_queue_flows = limits.max_event_queue_flows,
        .nb_event_port_dequeue_depth = limits.max_event_port_dequeue_depth,
        .nb_event_port_enqueue_depth = limits.max_event_port_enqueue_depth,
    };
    const struct rte_event_queue_conf queue = {.event_queue_cfg = RTE_EVENT_QUEUE_CFG_SINGLE_LINK,
                                               .schedule_type = RTE_SCHED_TYPE_ATOMIC};
    const struct rte_event_port_conf port = {
        .new_event_threshold = limits.max_num_events,
        .dequeue_depth = limits.max_event_port_dequeue_depth,
        .enqueue_depth = (uint16_t)limits.max_event_port_enqueue_depth,
    };
    require(rte_event_dev_configure(DEVICE, &device) == 0 &&
                rte_event_queue_setup(DEVICE, QUEUE, &queue) == 0 &&
                rte_event_port_setup(DEVICE, READER_PORT, &port) == 0 &&
                rte_event_port_setup(DEVICE, ADAPTER_PORT, &port) == 0 &&
                rte_event_port_link(DEVICE, READER_PORT, NULL, NULL, 0) == 1 &&
                rte_event_dev_service_id_get(DEVICE, &scheduler) == 0,
            "cannot configure the event device");
    rte_service_map_lcore_set(scheduler, SERVICE_CORE, 0);
    rte_service_runstate_set(scheduler, 1);
    rte_service_set_runstate_mapped_check(scheduler, 0);
    require(rte_event_dev_start(DEVICE) == 0, "cannot start the event device");
}

static int choose_port(uint16_t id, uint8_t device, uint8_t *port, void *context)
{
    (void)id;
    (void)device;
    (void)context;
    *port = ADAPTER_PORT;
    return 0;
}

static void start_adapter(uint32_t count, int64_t tick_ns)
{
    const struct rte_event_timer_adapter_conf configuration = {
        .event_dev_id = DEVICE,
        .clk_src = RTE_EVENT_TIMER_ADAPTER_CPU_CLK,
        .timer_tick_ns = (uint64_t)tick_ns,
        .max_tmo_ns = 3600 * SECOND,
        .nb_timers = count + 4096, /* expired timers return to the pool in bulk */
    };
    adapter = rte_event_timer_adapter_create_ext(&configuration, choose_port, NULL);
    require(adapter, "cannot create the adapter: %s", rte_strerror(rte_errno));
    uint32_t service;
    require(rte_event_timer_adapter_service_id_get(adapter, &service) == 0, "no timer service");
    rte_service_map_lcore_set(service, SERVICE_CORE, 1);
    rte_service_runstate_set(service, 1);
    require(rte_event_timer_adapter_start(adapter) == 0, "cannot start the adapter");
}

void subject_open(uint32_t count)
{
    dpdk_start(64 + (int64_t)(rte_align32pow2(count + 4096) >> 20) * 224 + 224, "--vdev=event_sw0");
    rte_timer_subsystem_init();
    start_device();
    int64_t tick_ns = setting("tick_ns");
    start_adapter(count, tick_ns);
    timers = allocate(count, sizeof *timers);
    for (uint32_t id = 0; id < count; id++) {
        timers[id].ev = (struct rte_event){.op = RTE_EVENT_OP_NEW,
                                           .queue_id = QUEUE,
                                           .sched_type = RTE_SCHED_TYPE_ATOMIC,
                                           .event_type = RTE_EVENT_TYPE_TIMER,
                                           .u64 = id};
    }
    /* The adapter turns ticks into cycles with DPDK's rounded frequency: allow for that. */
    ticks_per_ns = dpdk_cycles_per_ns() * 1e9 / (double)rte_get_timer_hz() / (double)tick_ns;
}

static struct rte_event_timer *prepare(uint32_t id, int64_t delay_ns)
{
    struct rte_event_timer *timer = &timers[id];
    /* The service core queues an event just before it marks the timer as expired. */
    while (__atomic_load_n(&timer->state, __ATOMIC_ACQUIRE) == RTE_EVENT_TIMER_ARMED) {
    }
    timer->timeout_ticks = delay_ns > 0 ? (uint64_t)((double)delay_ns * ticks_per_ns) + 1 : 1;
    return timer;
}

static void arm_burst(struct rte_event_timer **burst, uint16_t count)
{
    require(rte_event_timer_arm_burst(adapter, burst, count) == count, "cannot arm: %s",
            rte_strerror(rte_errno));
}

void subject_arm_after(uint32_t id, int64_t delay_ns)
{
    struct rte_event_timer *timer = prepare(id, delay_ns);
    arm_burst(&timer, 1);
}

void subject_arm_at(uint32_t id, int64_t at_ns, int64_t now)
{
    subject_arm_after(id, at_ns - now);
}

void subject_cancel(uint32_t id)
{
    struct rte_event_timer *timer = &timers[id];
    while (rte_event_timer_cancel_burst(adapter, &timer, 1) == 0 && rte_errno == EAGAIN) {
    }
    timer->ev.u64 += NEXT_GENERATION;
}

void subject_replace_batch(const uint32_t *ids, const int64_t *delays_ns, int64_t now)
{
    (void)now;
    struct rte_event_timer *burst[BATCH];
    for (int i = 0; i < BATCH; i++) {
        burst[i] = &timers[ids[i]];
        __builtin_prefetch(burst[i]);
    }
    require(rte_event_timer_cancel_burst(adapter, burst, BATCH) == BATCH, "a cancel failed");
    for (int i = 0; i < BATCH; i++) {
        prepare(ids[i], delays_ns[i]);
    }
    arm_burst(burst, BATCH);
}

void subject_poll(void)
{
    rte_service_run_iter_on_app_lcore(scheduler, 0);
    struct rte_event events[BATCH];
    uint16_t count = rte_event_dequeue_burst(DEVICE, READER_PORT, events, BATCH, 0);
    for (uint16_t i = 0; i < count; i++) {
        uint32_t id = (uint32_t)events[i].u64;
        if (timers[id].ev.u64 == events[i].u64) {
            on_timer(id);
        }
    }
}
