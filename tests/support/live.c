#include "tests/support/live.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "shm/segment/keys.h"

enum { MOST = 64 };

static due_client *clients[MOST];
static pid_t children[MOST];
static bool in_child;

bool soaking(void)
{
    return getenv("DUERING_SOAK");
}

void live_close(void)
{
    for (int i = 0; i < MOST; i++) {
        if (children[i])
            reap_child(children[i], SIGKILL);
        close_client(clients[i]);
    }
    sandbox_close();
}

/* A failed assertion would hang a child. */
static void must(int status, const char *what)
{
    if (status >= 0)
        return;
    if (!in_child)
        cr_assert_fail("%s: %s", what, due_explain(status));
    fprintf(stderr, "%s in a child: %s\n", what, due_explain(status));
    _exit(1);
}

due_client *open_in_child(const char *channel)
{
    due_client *client;
    must(due_open(NULL, channel, NULL, &client), "due_open");
    return client;
}

due_client *open_client(const char *channel)
{
    due_client **place = clients;
    while (*place)
        place++;
    return *place = open_in_child(channel);
}

void close_client(due_client *client)
{
    for (int i = 0; i < MOST; i++)
        clients[i] = clients[i] == client ? NULL : clients[i];
    due_close(client);
}

due_channel channel_named(due_client *client, const char *name)
{
    due_channel channel;
    must(due_declare_channel(client, name, &channel), "due_declare_channel");
    return channel;
}

due_timer arm_live(due_client *client, due_spec spec)
{
    due_timer timer;
    must(due_arm(client, &spec, &timer), "due_arm");
    return timer;
}

due_event await_event(due_client *client)
{
    due_event event;
    int64_t end = due_now(client) + PATIENCE;
    int status = due_wait(client, &event, 1, PATIENCE);
    while (status == DUE_ENODAEMON && due_now(client) < end)
        status = due_wait(client, &event, 1, later(end - due_now(client), 0));
    must(status ? status : DUE_ETIMEDOUT, "due_wait");
    must(event.at <= due_now_on(client, event.clock) ? 0 : DUE_EINVAL, "an event came early");
    return event;
}

pid_t fork_child(void)
{
    pid_t *place = children, parent = getpid();
    while (*place)
        place++;
    if ((*place = fork()) < 0)
        cr_assert_fail("fork failed");
    in_child = !*place;
    if (in_child && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent))
        _exit(1);
    return *place;
}

int reap_child(pid_t child, int signal)
{
    int status = 0;
    kill(child, signal);
    bool reaped = waitpid(child, &status, 0) == child;
    for (int i = 0; i < MOST; i++)
        children[i] = children[i] == child ? 0 : children[i];
    return reaped ? exit_status_of(status) : -1;
}

void *shared_memory(size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cr_assert_neq(memory, MAP_FAILED);
    return memory;
}

void await_flag(const uint64_t *flag)
{
    for (int64_t end = due_now(NULL) + PATIENCE; !LOAD_ACQUIRE(*flag); usleep(100))
        if (due_now(NULL) > end)
            cr_assert_fail("a child never got there");
}

struct segment map_segment(void)
{
    struct instance instance;
    struct segment segment;
    expect_code(instance_open(&instance, NULL), 0);
    expect_code(instance_map(&instance, &segment), 0);
    instance_close(&instance);
    return segment;
}

static uint32_t count_leaks(const struct segment *segment)
{
    uint32_t leaks = 0;
    for (uint32_t place = 0; place < segment->geometry.clients; place++)
        leaks += LOAD(segment->seats[place].state) != SEAT_VACANT;
    for (uint32_t index = 0; index < segment->geometry.timers; index++)
        leaks += !control_usable(LOAD(segment->slots[index].control)) ||
                 !LOAD(segment->free.slots[index]) ||
                 !LOAD(segment->free.lines[index / LINE_SLOTS]);
    for (uint32_t entry = 0; entry < segment->key_buckets * KEY_BUCKET_ENTRIES; entry++)
        leaks += LOAD(segment->keys[entry]) != 0;
    return leaks;
}

void expect_nothing_leaked(void)
{
    struct segment segment = map_segment();
    for (int64_t end = due_now(NULL) + PATIENCE / 3; count_leaks(&segment) && due_now(NULL) < end;)
        usleep(1000);
    cr_assert_eq(count_leaks(&segment), 0, "%u leaks", count_leaks(&segment));
    instance_unmap(&segment);
}
