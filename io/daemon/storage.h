/* Making, sharing and removing an instance's files. The caller holds the instance's lock. */
#pragma once

#include "io/daemon/daemon.h"
#include "shm/segment/instance.h"

/* The settings' sizes, with those of `base` where they give none. */
struct geometry settings_geometry(const struct daemon_settings *settings, struct geometry base);

#define DEFAULT_GEOMETRY \
    ((struct geometry){DEFAULT_TIMERS, DEFAULT_CLIENTS, DEFAULT_CHANNELS, 4096})

/* Makes a formatted segment, fully allocated, that nobody sees until storage_publish. */
int storage_create(const struct instance *instance, struct geometry geometry,
                   enum hugepage_mode hugepages, struct segment *segment);
int storage_publish(const struct instance *instance);

/* Removes a segment that was never published, or that was replaced: a killed grow leaves one. */
void storage_discard(const struct instance *instance);

/* Opens the directory to a group. */
int storage_share(const struct instance *instance, const char *group);

/* Lets the directory's group, if it is open to one, use a file in it. */
int storage_admit_group(const struct instance *instance, const char *file, mode_t group_bits);

/* Removes the directory and all in it. */
int storage_remove(const struct instance *instance);

/* The name of a place's bell. */
struct bell_name {
    char text[16];
};
struct bell_name bell_name(uint32_t place);

/* Wakes every client that sleeps on a bell here, so that it sees that its segment is destroyed. */
void bells_ring_all(const struct instance *instance);

/* The writing end of a place's bell, or negative if no live process holds the other end. */
int bell_open(const struct instance *instance, uint32_t place);
