/* Recording, as the daemon sees it. Without --record-dir every call does next to nothing. */
#pragma once

#include <pthread.h>

#include "io/daemon/daemon.h"
#include "shm/segment/instance.h"
#include "shm/segment/record_writer.h"

struct recorder {
    const struct daemon_settings *settings;
    const struct segment *segment;
    struct drain *drain;         /* NULL without --record-dir; the thread's own once it runs */
    struct record_writer writer; /* the firing thread's */
    cpu_set_t cpus;
    pthread_t thread;
    uint32_t bell; /* a futex: it changes when a client comes, and at the stop */
    bool runs, stopping;
};

/* For a recording_status.error. */
const char *recording_error_text(int error);

/* Changes nothing. */
int recorder_check(const struct daemon_settings *settings);

/* Before the process is pinned or stands by, so that a bad directory shows at once. */
int recorder_init(struct recorder *recorder, const struct daemon_settings *settings);

/* With the instance's lock, and before clients can attach: from here on, new ones record or not. */
int recorder_open(struct recorder *recorder, const struct instance *instance,
                  const struct segment *segment);
int recorder_start(struct recorder *recorder, int firing_cpu, bool firing_spins);
void recorder_close(struct recorder *recorder);

/* For the firing thread: after engine_admit, and around engine_depart. */
void recorder_note_attach(struct recorder *recorder, uint32_t place);
void recorder_begin_departure(struct recorder *recorder);
void recorder_end_departure(struct recorder *recorder, uint32_t place);
