/*
 * Watching over attached clients. A bell whose far end closes tells of a death, a close or an
 * exec; a pidfd tells of a death while a forked child keeps that end open. Never a time-out.
 */
#pragma once

#include "io/record/recorder.h"
#include "shm/engine/engine.h"
#include "shm/segment/instance.h"

/* An epoll event's data is its source, above the number of its place or connection. */
enum source { SOURCE_LISTENER, SOURCE_WAKE, SOURCE_CONNECTION, SOURCE_CLIENT };

struct watch {
    struct engine *engine;
    const struct instance *instance;
    struct recorder *recorder;
    int epoll;
    struct {
        int bell, process; /* negative if none */
    } clients[MAX_CLIENTS];
};

bool watch_descriptor(int epoll, int descriptor, uint32_t events, enum source source,
                      uint32_t number);

/* Finds out which clients of the last daemon are still alive. */
void watch_start(struct watch *watch, struct engine *engine, const struct instance *instance,
                 int epoll);
void watch_stop(struct watch *watch);

/* For a place just admitted. Returns the client's end of its new bell, or an error. */
int watch_client(struct watch *watch, uint32_t place, pid_t pid);

/* Each sees off the client, or all clients, if gone. */
void watch_check(struct watch *watch, uint32_t place);
void watch_check_all(struct watch *watch);

/* An engine_settings.ring_bell. */
void watch_ring_bell(void *watch, uint32_t place);
