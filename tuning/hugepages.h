/* The host's hugetlbfs mounts and its pools of 2 MiB pages. */
#pragma once

#include <stddef.h>

enum { HUGEPAGE_KIB = 2048 };

/*
 * A hugetlbfs mount that this user can write to, preferring 2 MiB pages. `path` has `root` in
 * front. Returns 0, or -1 if there is none.
 */
int host_hugepage_mount(const char *root, char *path, size_t size);
