/* A disk in memory that knows what a power cut would leave, and fails the calls it is told to. */
#pragma once

#include "io/journal/disk.h"

enum { FAKE_FILES = 256, FAKE_FILE_BYTES = 1 << 20 };

struct image {
    char *bytes;
    size_t size;
};

struct fake_file {
    struct image cached, stable;
    size_t dirty_from, dirty_to;
    bool is_open;
};

struct fake_disk {
    struct disk disk;
    struct fake_file files[FAKE_FILES];         /* from 1 */
    int count, draft, journal, stable_journal;  /* which file has each name, or 0 */
    int calls, first_failure, failures;         /* so many calls fail, from that one on */
    void (*after_call)(struct fake_disk *disk); /* may be NULL */
};

void fake_disk_open(struct fake_disk *fake);
void fake_disk_close(struct fake_disk *fake);

/* The journal as a running system sees it. */
struct image fake_journal(const struct fake_disk *fake);
