#include "shm/client/sleep.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "shm/client/poll.h"

enum { AT_ONCE = 1 };

static void set_timer(struct sleeper *sleeper, int64_t at)
{
    struct itimerspec setting = {0};
    if (at == sleeper->timer_at)
        return;
    if (at != NEVER)
        setting.it_value = to_timespec(at);
    timerfd_settime(sleeper->timer, TFD_TIMER_ABSTIME, &setting, NULL);
    sleeper->timer_at = at;
}

int sleeper_open(struct sleeper *sleeper)
{
    /* Edge-triggered, or a dead daemon's hang-up would keep the descriptor readable. */
    struct epoll_event bell = {EPOLLIN | EPOLLET, {.u32 = 1}}, timer = {EPOLLIN, {.u32 = 0}};
    sleeper->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    sleeper->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (sleeper->timer < 0 || sleeper->epoll < 0 ||
        epoll_ctl(sleeper->epoll, EPOLL_CTL_ADD, sleeper->timer, &timer) < 0 ||
        (sleeper->bell >= 0 && epoll_ctl(sleeper->epoll, EPOLL_CTL_ADD, sleeper->bell, &bell) < 0))
        return fail_errno("making the reader's descriptors");
    set_timer(sleeper, AT_ONCE); /* a loop that forgets due_before_sleep spins, but is never late */
    return 0;
}

/* Silences the bell. Returns DUE_ENODAEMON once for each death of the daemon. */
static int answer_bell(struct sleeper *sleeper)
{
    struct epoll_event events[2];
    char rings[256];
    int count = epoll_wait(sleeper->epoll, events, 2, 0);
    for (int i = 0; i < count; i++) {
        if (!events[i].data.u32)
            continue;
        if (events[i].events & EPOLLIN && read(sleeper->bell, rings, sizeof rings) > 0)
            sleeper->death_is_reported = false; /* every new daemon rings */
        sleeper->daemon_is_dead = events[i].events & EPOLLHUP;
    }
    if (!sleeper->daemon_is_dead || sleeper->death_is_reported)
        return 0;
    sleeper->death_is_reported = true;
    return DUE_ENODAEMON;
}

static int daemon_is_dead(void)
{
    return fail(DUE_ENODAEMON,
                "the daemon has died or stopped: timers wait until one serves again");
}

bool reader_fall_asleep(due_client *client, int64_t until)
{
    STORE(client->place->asleep_until, until);
    FENCE(); /* pairs with the one in the engine's wake_reader */
    return !doorbell_has_rung(&client->reader);
}

/* Returns when the descriptor will wake the reader, which is `now` if it should not sleep. */
static int64_t prepare_sleep(due_client *client, int64_t now, int64_t limit)
{
    struct sleeper *sleeper = &client->sleeper;
    int64_t due = reader_upcoming(client, now).hint.at;
    int64_t wake = earlier(due == NEVER ? NEVER : nanos_sub(due, sleeper->spin_ns), limit);
    if (wake <= now)
        return now;
    if (answer_bell(sleeper) < 0)
        return daemon_is_dead();
    /* `duering destroy` rings the bell that we have just silenced. */
    if (!reader_fall_asleep(client, due) || !client_can(client, CAN_READ))
        return now;
    set_timer(sleeper, wake);
    return wake;
}

static int give_up(due_client *client, int64_t until)
{
    if (client->host)
        return until == NEVER
                   ? fail(DUE_ENOTPENDING, "the simulation has no timer left to wait for")
                   : 0;
    answer_bell(&client->sleeper);
    return client->sleeper.daemon_is_dead ? daemon_is_dead() : 0;
}

/* Returns 1 when it is time to poll again. */
static int sleep_once(due_client *client, int64_t now, int64_t until)
{
    if (client->host)
        return client->host->sleep(client, until) ? 1 : give_up(client, until);
    if (client->reader.look_at <= now + client->sleeper.spin_ns)
        return 1;
    int64_t wake = prepare_sleep(client, now, until);
    if (wake <= now)
        return wake < 0 ? (int)wake : 1;
    /* Unlike epoll_wait, poll is interrupted only by a signal that has a handler. */
    int ready = poll(&(struct pollfd){client->sleeper.epoll, POLLIN, 0}, 1, -1);
    STORE(client->place->asleep_until, LONG_AGO);
    return ready > 0;
}

int due_wait(due_client *client, due_event *out, int max, int64_t timeout_ns)
{
    int status = due_poll(client, out, max);
    if (status)
        return status;
    int64_t now = client_now(client, DUE_MONOTONIC);
    int64_t until = timeout_ns < 0 ? NEVER : nanos_add(now, timeout_ns);
    for (; now < until; now = client_now(client, DUE_MONOTONIC)) {
        if ((status = sleep_once(client, now, until)) <= 0)
            return status;
        /* Spinning through polls alone halves the time between looks at the clock. */
        for (int polls = client->reader.look_at < until ? 16 : 1; polls; polls--)
            if ((status = due_poll(client, out, max)))
                return status;
    }
    return give_up(client, until);
}

int due_fd(due_client *client)
{
    int status = client_check(client, CAN_READ);
    if (status == 0 && client->sleeper.epoll < 0) /* a simulation's is made on demand */
        status = sleeper_open(&client->sleeper);
    return status < 0 ? status : client->sleeper.epoll;
}

int64_t due_before_sleep(due_client *client)
{
    int status = client_check(client, CAN_READ);
    if (status < 0)
        return status;
    if (client->host)
        return client->host->sleep(client, NEVER) ? 0 : give_up(client, NEVER);
    int64_t now = client_now(client, DUE_MONOTONIC), wake = prepare_sleep(client, now, NEVER);
    if (wake > now)
        return wake == NEVER ? DUE_NEVER : wake - now;
    if (client->sleeper.timer_at > now)
        set_timer(&client->sleeper, AT_ONCE);
    return wake < 0 ? wake : 0;
}
