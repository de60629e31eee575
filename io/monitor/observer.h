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

/* Only checks the name, which may be NULL. Returns 0 or a DUE_E* code, as observer_look does. */
int observer_open(struct observer *observer, const char *name);
void observer_close(struct observer *observer);

/* Renews the snapshot, from a new segment after `grow` or `destroy`. A failure leaves it empty. */
int observer_look(struct observer *observer);
