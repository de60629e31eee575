/* A state directory: making it, locking it, and telling whose it is. */
#pragma once

#include "io/journal/contents.h"
#include "shm/segment/instance.h"

struct state_directory {
    int file;            /* negative until opened */
    char path[PATH_MAX]; /* absolute */
};

int directory_open(struct state_directory *directory, const char *path, bool create);
void directory_close(struct state_directory *directory);

int directory_check_writable(const struct state_directory *directory);

/* For as long as it is open. DUE_EBUSY if another process has it. */
int directory_lock(const struct state_directory *directory);

/* Fails, naming the way forward, unless a live segment's journal may be written here. */
int directory_check_live(const struct state_directory *directory, const struct instance *instance,
                         const struct segment *segment);

/* Fails if the instance that wrote this journal still exists, and counts on this directory. */
int directory_check_unclaimed(const struct state_directory *directory,
                              const struct file_header *header);

/* Gives the journal a second name, which it keeps when it is replaced. */
int directory_keep_damaged(const struct state_directory *directory, char name[NAME_MAX]);

/* Where a segment says that its journal is; empty if it has none. */
void recorded_directory(const struct segment *segment, char path[PATH_MAX]);
