/*
 * The daemon's side of durability: its state directory, the cold start, and the journal's thread.
 * For an instance without a state directory every call does nothing.
 */
#pragma once

#include <pthread.h>

#include "io/daemon/daemon.h"
#include "io/journal/directory.h"
#include "io/journal/journal.h"

struct keeper {
    struct state_directory directory;
    struct contents contents; /* of the journal that we found, until the thread has seen them */
    struct real_disk disk;
    struct journal journal;
    cpu_set_t cpus; /* that the process had before it was pinned */
    pthread_t thread;
    bool runs;
    bool resting, stopping; /* written by the firing thread */
};

/* Before the daemon pins itself. */
void keeper_init(struct keeper *keeper);

/* What keeper_adopt would refuse, so that a standby fails now and not at the takeover. */
int keeper_check(const char *state_dir, const struct instance *instance,
                 const struct segment *segment);

/* For a live segment, which is the truth. Reads no more than the journal's header. */
int keeper_adopt(struct keeper *keeper, const char *state_dir, const struct instance *instance,
                 const struct segment *segment);

/* A cold start: read the journal and choose the sizes, then fill the unpublished segment. */
int keeper_load(struct keeper *keeper, const struct daemon_settings *settings,
                struct geometry *geometry);
int keeper_restore(struct keeper *keeper, const struct segment *segment);

int keeper_start(struct keeper *keeper, const struct instance *instance,
                 const struct segment *segment, int firing_cpu, bool firing_spins);

/* While nothing can change, the thread commits once more and then sleeps. */
void keeper_rest(struct keeper *keeper, bool resting);

/* Commits what is left, and lets the directory go. */
void keeper_close(struct keeper *keeper);
