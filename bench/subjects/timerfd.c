/*
 * One timerfd for each timer, under edge-triggered epoll, so that an expiry needs no read. A
 * descriptor is made on first use; the limit on descriptors rules out the large workloads.
 */
#include "bench/subjects/subject.h"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#define MADE_AHEAD 2048

static int epoll;
static int *descriptors;

static int descriptor_of(uint32_t id)
{
    if (descriptors[id] == 0) {
        descriptors[id] = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
        struct epoll_event interest = {.events = EPOLLIN | EPOLLET, .data.u32 = id};
        require(epoll_ctl(epoll, EPOLL_CTL_ADD, descriptors[id], &interest) == 0, "timerfd: %m");
    }
    return descriptors[id];
}

void subject_open(uint32_t count)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    epoll = epoll_create1(0);
    descriptors = allocate(count, sizeof *descriptors);
    for (uint32_t id = 0; id < count && id < MADE_AHEAD; id++) {
        descriptor_of(id);
    }
}

/* Also takes back an expiry that epoll has not reported yet. */
static void set(uint32_t id, int flags, int64_t ns)
{
    const struct itimerspec time = {.it_value = to_timespec(ns)};
    require(timerfd_settime(descriptor_of(id), flags, &time, NULL) == 0, "timerfd_settime: %m");
}

void subject_arm_after(uint32_t id, int64_t delay_ns)
{
    set(id, 0, delay_ns);
}

void subject_arm_at(uint32_t id, int64_t at_ns, int64_t now)
{
    (void)now;
    set(id, TFD_TIMER_ABSTIME, at_ns);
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
    set(id, 0, 0);
}

static void collect(int timeout_ms)
{
    struct epoll_event events[BATCH];
    int count = epoll_wait(epoll, events, BATCH, timeout_ms);
    for (int i = 0; i < count; i++) {
        on_timer(events[i].data.u32);
    }
}

void subject_poll(void)
{
    collect(0);
}

void subject_wait(void)
{
    collect(-1);
}
