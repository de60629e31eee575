/*
 * duering, through duering.h and a real daemon. With several clients, one thread takes them in
 * turn, and each has a channel of its own.
 */
#include "bench/harness/instance.h"
#include "bench/subjects/subject.h"

#include <stdio.h>
#include <sys/epoll.h>

#define CLIENTS_MAX 32

static pid_t daemon_process;
static due_client *clients[CLIENTS_MAX];
static uint32_t client_mask;
static due_timer *timers;
static bool by_callback;
static int epoll = -1;

/* Kept between calls, as a hot path would, so that an arm writes only the fields that change. */
static due_spec absolute[BATCH];
static due_spec relative;

static void watch_descriptor(void)
{
    epoll = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event interest = {.events = EPOLLIN};
    require(epoll_ctl(epoll, EPOLL_CTL_ADD, must(due_fd(clients[0])), &interest) == 0, "epoll: %m");
}

void subject_open(uint32_t count)
{
    int64_t client_count = setting("clients");
    require(client_count <= CLIENTS_MAX && __builtin_popcountll((uint64_t)client_count) == 1,
            "clients must be a power of two, up to %d", CLIENTS_MAX);
    client_mask = (uint32_t)client_count - 1;
    daemon_process = instance_serve(count, 0);
    timers = allocate(count, sizeof *timers);
    for (uint32_t i = 0; i <= client_mask; i++) {
        char channel[DUE_NAME_MAX + 1];
        snprintf(channel, sizeof channel, "reader%u", i);
        clients[i] = instance_open(channel);
    }
    by_callback = setting_is("read", "callback");
    if (setting_is("read", "descriptor")) {
        watch_descriptor();
    }
}

static due_client *client_of(uint32_t id)
{
    return clients[id & client_mask];
}

void subject_arm_at(uint32_t id, int64_t at_ns, int64_t now)
{
    (void)now;
    absolute->at = at_ns;
    absolute->tag = id;
    must(due_arm(client_of(id), absolute, &timers[id]));
}

void subject_arm_after(uint32_t id, int64_t delay_ns)
{
    relative.after = delay_ns;
    relative.tag = id;
    must(due_arm(client_of(id), &relative, &timers[id]));
}

void subject_cancel(uint32_t id)
{
    must(due_cancel(client_of(id), timers[id]));
}

void subject_rearm_at(uint32_t id, int64_t at_ns, int64_t now)
{
    (void)now;
    must(due_rearm(client_of(id), timers[id], at_ns));
}

void subject_rearm_after(uint32_t id, int64_t delay_ns)
{
    must(due_rearm_after(client_of(id), timers[id], delay_ns));
}

void subject_replace_batch(const uint32_t *ids, const int64_t *delays_ns, int64_t now)
{
    due_timer batch[BATCH];
    for (int i = 0; i < BATCH; i++) {
        batch[i] = timers[ids[i]];
        absolute[i].at = now + delays_ns[i];
        absolute[i].tag = ids[i];
    }
    require(must(due_cancel_batch(clients[0], batch, BATCH, NULL)) == BATCH, "a cancel failed");
    require(must(due_arm_batch(clients[0], absolute, BATCH, batch)) == BATCH, "an arm failed");
    for (int i = 0; i < BATCH; i++) {
        timers[ids[i]] = batch[i];
    }
}

static void handle(due_client *client, const due_event *event, void *context)
{
    (void)client;
    (void)context;
    on_timer((uint32_t)event->tag);
}

static int hand_over(const due_event *events, int count)
{
    for (int i = 0; i < count; i++) {
        on_timer((uint32_t)events[i].tag);
    }
    return count;
}

static int poll_client(due_client *client)
{
    static due_event events[BATCH];
    if (by_callback) {
        return must(due_dispatch(client, handle, NULL, BATCH));
    }
    return hand_over(events, must(due_poll(client, events, BATCH)));
}

void subject_poll(void)
{
    for (uint32_t i = 0; i <= client_mask; i++) {
        poll_client(clients[i]);
    }
}

static void wait_on_descriptor(void)
{
    while (poll_client(clients[0]) == 0) {
        int64_t sleep_ns = due_before_sleep(clients[0]);
        require(sleep_ns >= 0, "%s", due_explain((int)sleep_ns));
        if (sleep_ns > 0) {
            struct epoll_event ready;
            require(epoll_wait(epoll, &ready, 1, PATIENCE_NS / MS) != 0, "a timer was lost");
        }
    }
}

void subject_wait(void)
{
    if (epoll >= 0) {
        wait_on_descriptor();
        return;
    }
    due_event events[BATCH];
    hand_over(events, must(due_wait(clients[0], events, BATCH, PATIENCE_NS)));
}

int64_t subject_daemon_cpu_ns(void)
{
    return process_cpu_ns(daemon_process);
}
