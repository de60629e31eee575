/* A copy of /sys and /proc in the sandbox: an untuned server of two nodes, with SMT. */
#pragma once

#include "tests/support/harness.h"
#include "tuning/target.h"

#define FAKE_POOL NODE_DIR "/node1/hugepages/hugepages-2048kB"
#define FAKE_HOST_POOL "/sys/kernel/mm/hugepages/hugepages-2048kB"

/* CPUs 0-7; n and n + 4 share a core; 2, 3, 6 and 7 are on node 1. The target is CPU 3, 50 pages.
 */
struct host_target fake_host(void);

const char *fake_root(void);

/* Makes the directories too. A path that ends in a slash is only a directory. */
void fake_write(const char *path, const char *value);
const char *fake_read(const char *path);
void fake_remove(const char *path);

/* Every path in the tree, with each file's text. The caller frees it. */
char *fake_snapshot(void);
