#include "io/daemon/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "io/daemon/storage.h"
#include "shm/segment/error.h"

bool watch_descriptor(int epoll, int descriptor, uint32_t events, enum source source,
                      uint32_t number)
{
    struct epoll_event event = {events, {.u64 = (uint64_t)source << 32 | number}};
    return epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

static void forget(struct watch *watch, uint32_t place)
{
    if (watch->clients[place].bell >= 0)
        close(watch->clients[place].bell);
    if (watch->clients[place].process >= 0)
        close(watch->clients[place].process);
    watch->clients[place].bell = watch->clients[place].process = -1;
}

static void see_off(struct watch *watch, uint32_t place)
{
    forget(watch, place);
    recorder_begin_departure(watch->recorder);
    engine_depart(watch->engine, place);
    recorder_end_departure(watch->recorder, place);
}

/* False if the client is gone. A pid of 0 is in a namespace that we cannot see into. */
static bool begin_watching(struct watch *watch, uint32_t place, pid_t pid)
{
    int bell = watch->clients[place].bell = bell_open(watch->instance, place);
    if (bell < 0)
        return errno != ENXIO && errno != ENOENT; /* if in doubt, its slots must stay its own */
    watch_descriptor(watch->epoll, bell, 0, SOURCE_CLIENT, place);
    int process = watch->clients[place].process =
        pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    if (process >= 0)
        watch_descriptor(watch->epoll, process, EPOLLIN, SOURCE_CLIENT, place);
    return process >= 0 || pid <= 0 || errno != ESRCH;
}

void watch_start(struct watch *watch, struct engine *engine, const struct instance *instance,
                 int epoll)
{
    const struct segment *segment = &engine->holder.segment;
    struct stat namespace = {0};
    watch->engine = engine;
    watch->instance = instance;
    watch->epoll = epoll;
    stat("/proc/self/ns/pid", &namespace);
    for (uint32_t place = 0; place < segment->geometry.clients; place++) {
        watch->clients[place].bell = watch->clients[place].process = -1;
        if (LOAD(segment->status->pid_namespace) != namespace.st_ino)
            STORE(segment->seats[place].pid, 0);
        if (engine->seats[place].state != SEAT_TAKEN)
            continue;
        if (begin_watching(watch, place, LOAD(segment->seats[place].pid)))
            watch_ring_bell(watch, place); /* tells it that a daemon serves again */
        else
            see_off(watch, place);
    }
    STORE(segment->status->pid_namespace, namespace.st_ino);
}

void watch_stop(struct watch *watch)
{
    for (uint32_t i = 0; watch->engine && i < watch->engine->taken_count; i++)
        forget(watch, watch->engine->taken[i]);
}

int watch_client(struct watch *watch, uint32_t place, pid_t pid)
{
    /* A new FIFO, since a child of the place's last client may still hold the old one. */
    int directory = watch->instance->directory, end = -1;
    struct bell_name name = bell_name(place);
    recorder_note_attach(watch->recorder, place);
    unlinkat(directory, name.text, 0);
    if (mkfifoat(directory, name.text, 0600) == 0)
        end = openat(directory, name.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (end >= 0 && begin_watching(watch, place, pid) && watch->clients[place].bell >= 0)
        return end;
    int status = fail_errno("the daemon cannot watch over the client");
    if (end >= 0)
        close(end);
    see_off(watch, place);
    return status;
}

/* Asks the kernel again, because an event may be about the place's previous client. */
void watch_check(struct watch *watch, uint32_t place)
{
    struct pollfd signs[] = {{watch->clients[place].bell, 0, 0},
                             {watch->clients[place].process, POLLIN, 0}};
    if (watch->engine->seats[place].state == SEAT_TAKEN &&
        (LOAD(watch->engine->holder.segment.places[place].client.closed) == 1 ||
         poll(signs, 2, 0) > 0))
        see_off(watch, place);
}

void watch_check_all(struct watch *watch)
{
    for (uint32_t i = watch->engine->taken_count; i--;)
        watch_check(watch, watch->engine->taken[i]);
}

void watch_ring_bell(void *watch, uint32_t place)
{
    (void)!write(((struct watch *)watch)->clients[place].bell, "", 1); /* a full one has rung */
}
