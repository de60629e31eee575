/* The file in which `tune` keeps each setting's original value until it has been restored. */
#pragma once

#include "tuning/plan.h"

#define ORIGINALS_DIR "/var/lib/duering-tune"
#define ORIGINALS_FILE ORIGINALS_DIR "/originals"

struct originals {
    const char *root;
    int directory_fd;  /* holds the lock */
    struct plan saved; /* in the order of applying; `from` is the original */
    char boot_id[HOST_VALUE_MAX];
    char failure[256]; /* why the last call returned false */
};

/* Locks and reads. Values from before a reboot are dropped: the reboot has undone them. */
bool originals_open(struct originals *originals, const char *root);

/* Adds the plan's originals, except where an earlier one is known. They are on disk on return. */
bool originals_add(struct originals *originals, const struct plan *plan);

/* Replaces the file, in one step, by the entries that are not OUTCOME_DONE. */
bool originals_store(struct originals *originals);

/* Also after a failed open. */
void originals_close(struct originals *originals);
