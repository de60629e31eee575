/* Takes snapshots of an instance from outside. It needs no client place and writes nothing. */
#pragma once

#include "io/monitor/snapshot.h"
#include "shm/segment/instance.h"

struct observer {
    struct instance instance;
    struct segment segment; /* mapped if it has a header */
    dev_t device;           /* of its file */
    ino_t inode;
    int64_t next_walk_at; /* until then, snapshots keep the last census */
    struct snapshot snapshot;
};

/* Only checks the name, which may be NULL. Returns 0 or a DUE_E* code, as the others do. */
int observer_open(struct observer *observer, const char *name);
void observer_close(struct observer *observer);

/* Maps the segment, or its successor after `grow` or `destroy`. */
int observer_follow(struct observer *observer);

/* Follows, and renews the snapshot. After a failure that is one of an instance without a daemon. */
int observer_look(struct observer *observer);

/* A channel's name, with '?' for any byte that damage has put there. */
void observer_channel_name(const struct observer *observer, uint32_t channel,
                           char out[DUE_NAME_MAX + 1]);
