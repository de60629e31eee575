/* Carries out a plan, and undoes it. Either may be killed at any point and run again. */
#pragma once

#include "tuning/originals.h"

/* The calls that a copy of /sys and /proc cannot stand in for. Each returns 0, or -1 and errno. */
struct mount_calls {
    int (*mount)(const char *path, const char *options);
    int (*unmount)(const char *path);
};

extern const struct mount_calls KERNEL_MOUNT_CALLS;

/*
 * Saves the originals, then tries every change and sets its outcome. False, with nothing changed,
 * if the originals could not be saved.
 */
bool tune_apply(struct originals *originals, const struct mount_calls *calls, struct plan *plan);

/*
 * Restores the originals, last first, and lists in `steps` those that differed. One that fails
 * stays saved for the next try. False if the file could not be brought up to date.
 */
bool tune_undo(struct originals *originals, const struct mount_calls *calls, struct plan *steps);
