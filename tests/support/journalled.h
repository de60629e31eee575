/*
 * A simulated instance with a journal on a fake disk, and reboots of it. A suite starts with
 *
 *     TestSuite(name, .init = journalled_open, .fini = journalled_close, .timeout = 60);
 */
#pragma once

#include "io/journal/journal.h"
#include "shm/client/client.h"
#include "tests/support/fake_disk.h"
#include "tests/support/simulation.h"

enum { JOURNALLED_TIMERS = 256 };

extern struct fake_disk disk;
extern struct journal journal;
extern struct segment live, rebooted;

void journalled_open(void);
void journalled_close(void);

/* As a new daemon does: it has lost its predecessor's marks, and reads the old file's keys. */
void take_journal_over(void);

/* It must succeed. */
void commit_now(void);

/* Restores an image into `rebooted`. Fails if it is damaged. `torn` may be NULL. */
int reboot_from(struct image image, int64_t utc_offset, struct span *torn);

/* From the journal as it is, with the clocks as they were. It must succeed. */
void reboot(void);

/* Of all that has to survive a reboot, worked out without the journal's code. */
uint64_t durable_digest(const struct segment *segment);
