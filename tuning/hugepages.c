/* The host's hugetlbfs mounts and its pools of 2 MiB pages. */
#include "tuning/hugepages.h"

#include <fcntl.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tuning/hostfile.h"

#define HOST_POOL "/sys/kernel/mm/hugepages/hugepages-2048kB"
#define NODE_POOL "/sys/devices/system/node/node%d/hugepages/hugepages-2048kB"

enum mount_fit { FIT_NONE, FIT_OTHER_PAGE_SIZE, FIT_PREFERRED };

struct mount_table {
    FILE *file;
    struct mntent entry;
    char line[2 * PATH_MAX];
};

/* Closes the file after the last entry. */
static bool next_hugetlbfs(struct mount_table *table)
{
    if (!table->file)
        return false;
    while (getmntent_r(table->file, &table->entry, table->line, sizeof table->line))
        if (strcmp(table->entry.mnt_type, "hugetlbfs") == 0)
            return true;
    fclose(table->file);
    return false;
}

static bool may_write(const char *path, uid_t uid, gid_t gid)
{
    if (uid == geteuid())
        return faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0;
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    mode_t bit = status.st_uid == uid ? S_IWUSR : status.st_gid == gid ? S_IWGRP : S_IWOTH;
    return uid == 0 || (status.st_mode & bit) != 0;
}

static enum mount_fit find_mount(const char *root, uid_t uid, gid_t gid, char *path, size_t size)
{
    enum mount_fit best = FIT_NONE;
    struct mount_table table = {.file = host_open(root, "/proc/mounts")};
    while (next_hugetlbfs(&table)) {
        char candidate[PATH_MAX];
        size_t length = (size_t)snprintf(candidate, PATH_MAX, "%s%s", root, table.entry.mnt_dir);
        if (length >= size || length >= PATH_MAX || hasmntopt(&table.entry, MNTOPT_RO) ||
            !may_write(candidate, uid, gid))
            continue;
        bool preferred = hasmntopt(&table.entry, "pagesize=2M") != NULL;
        enum mount_fit fit = preferred ? FIT_PREFERRED : FIT_OTHER_PAGE_SIZE;
        if (fit > best) {
            best = fit;
            memcpy(path, candidate, length + 1);
        }
    }
    return best;
}

int host_hugepage_mount(const char *root, char *path, size_t size)
{
    return find_mount(root, geteuid(), getegid(), path, size) == FIT_NONE ? -1 : 0;
}

bool hugepage_mount_for(const char *root, uid_t uid, gid_t gid, char path[PATH_MAX])
{
    return find_mount(root, uid, gid, path, PATH_MAX) == FIT_PREFERRED;
}

bool hugepage_is_mounted(const char *root, const char *directory)
{
    bool mounted = false;
    struct mount_table table = {.file = host_open(root, "/proc/mounts")};
    while (next_hugetlbfs(&table))
        mounted |= strcmp(table.entry.mnt_dir, directory) == 0;
    return mounted;
}

struct hugepage_pool hugepage_pool(const char *root, int node)
{
    struct hugepage_pool pool = {
        .size_file = HOST_POOL "/nr_hugepages",
        .available = host_number(root, 0, HOST_POOL "/free_hugepages") -
                     host_number(root, 0, HOST_POOL "/resv_hugepages"),
    };
    if (node >= 0) {
        snprintf(pool.size_file, sizeof pool.size_file, NODE_POOL "/nr_hugepages", node);
        long long free_here = host_number(root, 0, NODE_POOL "/free_hugepages", node);
        if (free_here < pool.available)
            pool.available = free_here;
    }
    pool.total = host_number(root, -1, "%s", pool.size_file);
    return pool;
}
