/*
 * libevent with precise timers and no locks: a binary heap, and a queue for a common timeout. It
 * takes only delays, in microseconds.
 */
#include "bench/subjects/subject.h"

#include <event2/event.h>
#include <event2/event_struct.h>

static struct event_base *base;
static struct event *timers;
static const struct timeval *common_timeout;
static int64_t common_delay_ns = INT64_MIN;

static void handle(evutil_socket_t descriptor, short what, void *timer)
{
    (void)descriptor;
    (void)what;
    on_timer((uint32_t)((struct event *)timer - timers));
}

void subject_open(uint32_t count)
{
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NOLOCK);
    /* The epoll back end sets a timerfd on every turn, which only a sleeping loop needs. */
    if (setting_is("read", "poll")) {
        event_config_avoid_method(config, "epoll");
    }
    base = event_base_new_with_config(config);
    require(base, "cannot make an event base");
    event_config_free(config);
    timers = allocate(count, sizeof *timers);
    for (uint32_t id = 0; id < count; id++) {
        evtimer_assign(&timers[id], base, handle, &timers[id]);
    }
}

static struct timeval to_timeval(int64_t us)
{
    return (struct timeval){.tv_sec = us / 1000000, .tv_usec = us % 1000000};
}

void subject_expect_delay(int64_t delay_ns)
{
    /* One more microsecond, because libevent rounds its clock down. */
    struct timeval delay = to_timeval(delay_ns / US + 1);
    common_timeout = event_base_init_common_timeout(base, &delay);
    common_delay_ns = delay_ns;
}

static void add(uint32_t id, int64_t delay_ns, int64_t delay_us)
{
    struct timeval delay = to_timeval(delay_us > 0 ? delay_us : 0);
    require(event_add(&timers[id], delay_ns == common_delay_ns ? common_timeout : &delay) == 0,
            "event_add failed");
}

void subject_arm_after(uint32_t id, int64_t delay_ns)
{
    add(id, delay_ns, delay_ns / US + 1);
}

void subject_arm_at(uint32_t id, int64_t at_ns, int64_t now)
{
    add(id, at_ns - now, (at_ns + US - 1) / US - now / US);
}

void subject_rearm_after(uint32_t id, int64_t delay_ns)
{
    subject_arm_after(id, delay_ns);
}

void subject_rearm_at(uint32_t id, int64_t at_ns, int64_t now)
{
    subject_arm_at(id, at_ns, now);
}

void subject_cancel(uint32_t id)
{
    require(event_del(&timers[id]) == 0, "event_del failed");
}

void subject_prefetch(uint32_t id)
{
    __builtin_prefetch(&timers[id]);
    __builtin_prefetch(&timers[id].ev_timeout);
}

void subject_poll(void)
{
    event_base_loop(base, EVLOOP_NONBLOCK | EVLOOP_ONCE);
}

void subject_wait(void)
{
    event_base_loop(base, EVLOOP_ONCE);
}
