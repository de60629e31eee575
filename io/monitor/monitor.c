/* Decides when to look at an instance, and hands each look to the detector. */
#include "io/monitor/monitor.h"

#include <poll.h>

#include "io/cli/attach.h"
#include "io/cli/output.h"
#include "shm/segment/clock.h"

static void sample(struct monitor *monitor)
{
    monitor->status = observer_look(&monitor->observer);
    detector_sample(&monitor->detector, &monitor->observer.snapshot);
    monitor->next_sample_at = nanos_add(monitor->observer.snapshot.taken_at, monitor->interval_ns);
}

int monitor_start(struct monitor *monitor)
{
    int code = observer_open(&monitor->observer, monitor->name);
    if (code < 0)
        return report_refusal(code);
    sample(monitor);
    code = monitor->status;
    return code == 0 || code == DUE_ENODAEMON ? EXIT_SUCCESS : report_error(code);
}

void monitor_close(struct monitor *monitor)
{
    observer_close(&monitor->observer);
    detector_close(&monitor->detector);
}

int monitor_wait_ms(const struct monitor *monitor)
{
    int64_t left_ns = nanos_sub(monitor->next_sample_at, read_clock(CLOCK_MONOTONIC));
    return left_ns > 0 ? (int)(earlier(left_ns, SECOND) / MILLISECOND) + 1 : 0;
}

bool monitor_tick(struct monitor *monitor)
{
    if (monitor_wait_ms(monitor))
        return false;
    sample(monitor);
    return true;
}

void monitor_glance(struct monitor *monitor)
{
    const struct snapshot *snapshot = &monitor->observer.snapshot;
    if (!monitor->sample_ns || !snapshot->serving || !snapshot->clients)
        return; /* without a client, nothing moves */
    int64_t count = later(monitor->sample_ns / SECOND, CONFIRMATIONS);
    monitor->interval_ns = monitor->sample_ns / count;
    monitor->next_sample_at = nanos_add(snapshot->taken_at, monitor->interval_ns);
    while (count--) {
        if (!count && detector_wants_walk(&monitor->detector))
            monitor->observer.next_walk_at = 0;
        while (!monitor_tick(monitor))
            poll(NULL, 0, monitor_wait_ms(monitor));
    }
}

int monitor_require_daemon(const struct monitor *monitor)
{
    if (monitor->status < 0)
        return report_error(monitor->status);
    if (!monitor->observer.snapshot.serving)
        return report_failure("no daemon serves instance %s: start one with `duering serve`",
                              monitor->observer.snapshot.name);
    return EXIT_SUCCESS;
}
