/* The host's hugetlbfs mounts and its pools of 2 MiB pages. */
#include "tuning/hugepages.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "tuning/hostfile.h"

static bool is_usable(const struct mntent *mount, const char *path)
{
    return strcmp(mount->mnt_type, "hugetlbfs") == 0 && !hasmntopt(mount, MNTOPT_RO) &&
           faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0;
}

int host_hugepage_mount(const char *root, char *path, size_t size)
{
    FILE *mounts = host_open(root, "/proc/mounts");
    if (!mounts)
        return -1;
    bool found = false;
    bool preferred = false;
    struct mntent mount;
    char line[2 * PATH_MAX];
    while (!preferred && getmntent_r(mounts, &mount, line, sizeof line)) {
        char candidate[PATH_MAX];
        size_t length = (size_t)snprintf(candidate, sizeof candidate, "%s%s", root, mount.mnt_dir);
        if (length >= size || length >= sizeof candidate || !is_usable(&mount, candidate))
            continue;
        preferred = hasmntopt(&mount, "pagesize=2M") != NULL;
        if (preferred || !found)
            memcpy(path, candidate, length + 1);
        found = true;
    }
    fclose(mounts);
    return found ? 0 : -1;
}
