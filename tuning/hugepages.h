/* The host's hugetlbfs mounts and its pools of 2 MiB pages. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Where `duering tune` and run-duering-hugepages.mount put a mount of our own. */
#define HUGEPAGE_MOUNT_PARENT "/run/duering"
#define HUGEPAGE_MOUNT HUGEPAGE_MOUNT_PARENT "/hugepages"

enum { HUGEPAGE_BYTES = 2 << 20 };

/*
 * A hugetlbfs mount that this user can write to, preferring 2 MiB pages. `path` has `root` in
 * front. Returns 0, or -1 if there is none.
 */
int host_hugepage_mount(const char *root, char *path, size_t size);

/* The same for any user, and for 2 MiB pages only. Supplementary groups count for the caller. */
bool hugepage_mount_for(const char *root, uid_t uid, gid_t gid, char path[PATH_MAX]);

bool hugepage_is_mounted(const char *root, const char *directory);

struct hugepage_pool {
    char size_file[128]; /* without the root */
    long long total;     /* negative if the kernel has no such pool */
    long long available; /* free, and promised to nobody */
};

/* The pool of one NUMA node, or the host's if `node` is negative. */
struct hugepage_pool hugepage_pool(const char *root, int node);
