/*
 * The control socket, served between passes of the firing thread: a few requests at a time, each
 * a few system calls that never block.
 */
#pragma once

#include "io/daemon/watch.h"

enum { MAX_CALLERS = 256 };

struct caller {
    enum { CALLER_NONE, CALLER_SILENT, CALLER_WAITS_FOR_PLACE, CALLER_WAITS_FOR_SCAN } state;
    int connection, bell;
    uint32_t place;
    pid_t pid;
    struct request request;
};

struct control {
    int epoll; /* readable when control_serve has something to do */
    int listener, wake;
    uint32_t waiting, next_caller;
    bool cannot_accept;
    uint64_t identity; /* of the segment */
    struct watch watch;
    struct caller callers[MAX_CALLERS];
};

/* Touches nothing of the instance, so a standby may call it. */
int control_open(struct control *control);

/* Follows engine_start. */
int control_start(struct control *control, struct engine *engine, const struct instance *instance);
void control_close(struct control *control);

/* True if anything happened that the engine should act on. */
bool control_serve(struct control *control);

/* Follows a pass: answers those who were waiting for the engine. The same result. */
bool control_answer_waiting(struct control *control);
