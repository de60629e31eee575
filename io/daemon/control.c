#include "io/daemon/control.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "io/daemon/log.h"
#include "io/daemon/storage.h"
#include "shm/segment/clock.h"
#include "shm/segment/error.h"

enum { EVENTS_AT_A_TIME = 8 };

int control_open(struct control *control)
{
    control->wake = -1;
    control->epoll = epoll_create1(EPOLL_CLOEXEC);
    control->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return control->epoll < 0 || control->listener < 0 ? fail_errno("making the control socket")
                                                       : 0;
}

int control_start(struct control *control, struct engine *engine, const struct instance *instance)
{
    struct sockaddr_un address = instance_control_address(instance);
    control->identity = engine->holder.segment.header->identity;
    watch_start(&control->watch, engine, instance, control->epoll);
    /* The FIFO outlives daemons, since attached clients hold it. */
    if (mkfifoat(instance->directory, WAKE_FILE, 0600) == 0 || errno == EEXIST)
        control->wake = openat(instance->directory, WAKE_FILE, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    unlinkat(instance->directory, CONTROL_FILE, 0);
    if (control->wake < 0 ||
        bind(control->listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(control->listener, SOMAXCONN) < 0 ||
        !watch_descriptor(control->epoll, control->listener, EPOLLIN, SOURCE_LISTENER, 0) ||
        !watch_descriptor(control->epoll, control->wake, EPOLLIN, SOURCE_WAKE, 0))
        return fail_errno("listening in %s", instance->path);
    int status = storage_admit_group(instance, WAKE_FILE, S_IRGRP | S_IWGRP);
    return status < 0 ? status : storage_admit_group(instance, CONTROL_FILE, S_IRGRP | S_IWGRP);
}

static void set_state(struct control *control, struct caller *caller, int state)
{
    control->waiting += (state > CALLER_SILENT) - (caller->state > CALLER_SILENT);
    caller->state = state;
}

/* If the client never got its bell, closing our copy is what tells the watch. */
static void hang_up(struct control *control, struct caller *caller)
{
    close(caller->connection);
    if (caller->bell >= 0)
        close(caller->bell);
    set_state(control, caller, CALLER_NONE);
}

void control_close(struct control *control)
{
    for (struct caller *caller = control->callers; caller < control->callers + MAX_CALLERS;
         caller++)
        if (caller->state != CALLER_NONE)
            hang_up(control, caller);
    watch_stop(&control->watch);
    close(control->listener);
    close(control->wake);
    close(control->epoll);
}

static void answer(struct control *control, struct caller *caller, int status, uint32_t channel)
{
    struct reply reply = {status, channel, read_clock(CLOCK_MONOTONIC), ""};
    _Alignas(struct cmsghdr) char attachment[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&reply, sizeof reply}, .msg_iovlen = 1};
    if (status < 0)
        snprintf(reply.cause, sizeof reply.cause, "%s", due_explain(status));
    if (caller->bell >= 0) {
        message.msg_control = attachment;
        message.msg_controllen = sizeof attachment;
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        *header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(header), &caller->bell, sizeof(int));
    }
    sendmsg(caller->connection, &message, MSG_NOSIGNAL);
    hang_up(control, caller);
}

static void attach(struct control *control, struct caller *caller)
{
    struct engine *engine = control->watch.engine;
    const char *channel = *caller->request.channel ? caller->request.channel : NULL;
    int place = engine_admit(engine, channel, caller->request.guest, caller->pid);
    if (place == DUE_EBUSY ||
        place == DUE_EFULL) { /* perhaps for a death that is not yet seen to */
        watch_check_all(&control->watch);
        place = engine_admit(engine, channel, caller->request.guest, caller->pid);
    }
    if (place == DUE_EFULL && engine_has_leavers(engine)) {
        set_state(control, caller, CALLER_WAITS_FOR_PLACE);
        return;
    }
    if (place >= 0)
        caller->bell = watch_client(&control->watch, (uint32_t)place, caller->pid);
    if (caller->bell < 0) {
        answer(control, caller, place < 0 ? place : caller->bell, 0);
        return;
    }
    caller->place = (uint32_t)place;
    set_state(control, caller, CALLER_WAITS_FOR_SCAN);
}

static void hear(struct control *control, struct caller *caller)
{
    struct engine *engine = control->watch.engine;
    struct request *request = &caller->request;
    uint32_t channel = 0;
    if (caller->state != CALLER_SILENT)
        return;
    ssize_t size = recv(caller->connection, request, sizeof *request, 0);
    if (size < 0 && errno == EAGAIN)
        return;
    request->channel[DUE_NAME_MAX] = '\0';
    if (size != sizeof *request) {
        hang_up(control, caller);
    } else if (request->identity != control->identity) {
        answer(control, caller,
               fail(DUE_EDESTROYED, "the instance has been replaced: open it again"), 0);
    } else if (request->kind == REQUEST_DECLARE) {
        int status = engine_declare_channel(engine, request->channel, &channel);
        answer(control, caller, status, channel);
    } else {
        attach(control, caller);
    }
}

/* A caller that we cannot accept keeps the listener readable: wait for the next one, or we spin. */
static void note_accept(struct control *control, int error)
{
    bool fails = error != 0;
    if (fails == control->cannot_accept)
        return;
    if (fails)
        daemon_log("cannot accept a client: %s", strerror(error));
    control->cannot_accept = fails;
    struct epoll_event event = {EPOLLIN | (fails ? EPOLLET : 0),
                                {.u64 = (uint64_t)SOURCE_LISTENER << 32}};
    epoll_ctl(control->epoll, EPOLL_CTL_MOD, control->listener, &event);
}

/* Takes the places in turn. Whoever has had one for a whole round loses it, and calls again. */
static void accept_caller(struct control *control)
{
    struct ucred peer = {0};
    int connection = accept4(control->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    note_accept(control, connection < 0 && errno != EAGAIN ? errno : 0);
    if (connection < 0)
        return;
    uint32_t number = control->next_caller++ % MAX_CALLERS;
    struct caller *caller = &control->callers[number];
    if (caller->state != CALLER_NONE)
        hang_up(control, caller);
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    *caller = (struct caller){CALLER_SILENT, connection, .bell = -1, .pid = peer.pid};
    watch_descriptor(control->epoll, connection, EPOLLIN | EPOLLET, SOURCE_CONNECTION, number);
    hear(control, caller);
}

bool control_serve(struct control *control)
{
    struct epoll_event events[EVENTS_AT_A_TIME];
    char wakes[4096];
    bool happened = false;
    int count = epoll_wait(control->epoll, events, EVENTS_AT_A_TIME, 0);
    for (int i = 0; i < count; i++) {
        enum source source = (enum source)(events[i].data.u64 >> 32);
        uint32_t number = (uint32_t)events[i].data.u64;
        happened |= source != SOURCE_WAKE;
        if (source == SOURCE_LISTENER)
            accept_caller(control);
        else if (source == SOURCE_CONNECTION)
            hear(control, &control->callers[number]);
        else if (source == SOURCE_CLIENT)
            watch_check(&control->watch, number);
        else
            (void)!read(control->wake, wakes, sizeof wakes);
    }
    return happened;
}

bool control_answer_waiting(struct control *control)
{
    struct engine *engine = control->watch.engine;
    bool happened = false;
    for (uint32_t i = 0; control->waiting && i < MAX_CALLERS; i++) {
        struct caller *caller = &control->callers[i];
        if (caller->state == CALLER_WAITS_FOR_PLACE && !engine_has_leavers(engine)) {
            attach(control, caller);
            happened = true;
        } else if (caller->state == CALLER_WAITS_FOR_SCAN &&
                   engine_is_ready(engine, caller->place)) {
            answer(control, caller, (int)caller->place, engine->seats[caller->place].channel);
        }
    }
    return happened;
}
