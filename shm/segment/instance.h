/*
 * An instance's files, in the directory $DUERING_DIR/duering.NAME. Only its owner can add to it.
 *
 *   segment   the shared memory, or a link to it on hugetlbfs
 *   lock      the daemon holds byte 0, and each ready standby shares byte 1
 *   control   the socket on which clients attach
 *   wake      a FIFO: a byte wakes the daemon
 *   bell.N    a FIFO from the daemon to the client in place N: a byte wakes the reader, and when
 *             either end closes, the kernel tells the other that it has died
 */
#pragma once

#include <limits.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <sys/un.h>

#include "shm/segment/layout.h"

#define SEGMENT_FILE "segment"
#define LOCK_FILE "lock"
#define CONTROL_FILE "control"
#define WAKE_FILE "wake"

enum { LOCK_SERVING, LOCK_STANDBY };
enum { TRANSPARENT_PAGE_BYTES = 2 << 20 };

struct instance {
    char name[DUE_NAME_MAX + 1];
    char path[256];
    int directory; /* negative until opened */
    uid_t owner;
};

/* Checks the name, which may be NULL for the default, and works out the path. */
int instance_locate(struct instance *instance, const char *name);

/* Opens the directory if we trust its owner. DUE_ENODAEMON if there is none. */
int instance_enter(struct instance *instance);

/* Both of the above. */
int instance_open(struct instance *instance, const char *name);
void instance_close(struct instance *instance);

/* Maps and checks the segment. DUE_ENODAEMON if there is none, or it is marked as destroyed. */
int instance_map(const struct instance *instance, struct segment *segment);
void instance_unmap(struct segment *segment);

/* Maps a whole file where the kernel can use hugepages for it. MAP_FAILED as for mmap. */
void *segment_map_file(int file, size_t size);

/* Takes now every page fault that the hot path would take. */
int segment_touch(void *memory, size_t size);

/* Whether a process holds LOCK_SERVING or LOCK_STANDBY. */
bool instance_is_locked(const struct instance *instance, int byte);

struct sockaddr_un instance_control_address(const struct instance *instance);

/* ---- The control socket: one request and one reply on each connection ---- */

enum request_kind { REQUEST_ATTACH, REQUEST_DECLARE };

struct request {
    uint32_t kind, guest;
    uint64_t identity; /* of the segment that the client has mapped */
    char channel[DUE_NAME_MAX + 1];
};

/* A successful attach also carries the reading end of the place's bell. */
struct reply {
    int32_t status; /* the place, 1 for a new channel, or an error */
    uint32_t channel;
    int64_t now;
    char cause[200];
};
