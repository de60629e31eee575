/* The only file that changes a host's settings. */
#include "tuning/apply.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tuning/hugepages.h"

static int mount_hugetlbfs(const char *path, const char *options)
{
    return mount("hugetlbfs", path, "hugetlbfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, options);
}

const struct mount_calls KERNEL_MOUNT_CALLS = {.mount = mount_hugetlbfs, .unmount = umount};

__attribute__((format(printf, 2, 3))) static void mark_failed(struct change *change,
                                                              const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(change->failure, sizeof change->failure, format, arguments);
    va_end(arguments);
    change->outcome = OUTCOME_FAILED;
}

/* Takes a system call's result. */
static void settle(struct change *change, int result)
{
    if (result == 0)
        change->outcome = OUTCOME_DONE;
    else
        mark_failed(change, "%s", strerror(errno));
}

/* The kernel wants the whole value in one write, and gives its verdict there. */
static int write_value(const char *path, const char *value)
{
    int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (fd < 0)
        return -1;
    int error = dprintf(fd, "%s\n", value) < 0 ? errno : 0;
    close(fd);
    errno = error;
    return error == 0 ? 0 : -1;
}

/* Whatever the umask, since clients must reach the segment through it. */
static int make_directory(const char *path)
{
    return mkdir(path, 0755) == 0 ? chmod(path, 0755) : -1;
}

/* The kernel takes any size for the pool, and then finds as many pages as it can. */
static void verify_pool(const char *root, struct change *change)
{
    char granted[HOST_VALUE_MAX];
    host_read(root, granted, "%s", change->path);
    if (strcmp(granted, change->to) != 0)
        mark_failed(change, "the kernel found only %s pages; reserve them at boot", granted);
}

static void apply_value(const char *root, const char *path, struct change *change)
{
    int result = write_value(path, change->to);
    if (result != 0 && change->topic == TOPIC_IRQ && (errno == EIO || errno == EPERM)) {
        change->outcome = OUTCOME_KEPT;
        return;
    }
    settle(change, result);
    if (result == 0 && change->topic == TOPIC_HUGEPAGES)
        verify_pool(root, change);
}

bool tune_apply(struct originals *originals, const struct mount_calls *calls, struct plan *plan)
{
    if (!originals_add(originals, plan))
        return false;
    for (size_t i = 0; i < plan->count; i++) {
        struct change *change = &plan->changes[i];
        char path[PATH_MAX];
        host_path(originals->root, change->path, path);
        if (change->kind == CHANGE_VALUE)
            apply_value(originals->root, path, change);
        else if (change->kind == CHANGE_DIRECTORY)
            settle(change, make_directory(path));
        else
            settle(change, calls->mount(path, change->to));
    }
    return true;
}

/* False if nothing is to be done: the change was never made, or its device has gone. */
static bool differs_from_original(const char *root, const struct change *entry,
                                  char now[HOST_VALUE_MAX])
{
    snprintf(now, HOST_VALUE_MAX, "%s", entry->kind == CHANGE_MOUNT ? "mounted" : "directory");
    if (entry->kind == CHANGE_MOUNT)
        return hugepage_is_mounted(root, entry->path);
    if (entry->kind == CHANGE_VALUE)
        host_read(root, now, "%s", entry->path);
    return host_has(root, entry->path) && strcmp(now, entry->from) != 0;
}

/* The kernel would let us unmount a stopped instance's segment, and its timers with it. */
static void unmount_if_empty(const char *root, const struct mount_calls *calls, const char *path,
                             struct change *step)
{
    glob_t files = host_glob(root, "%s/*", step->path);
    if (files.gl_pathc > 0)
        mark_failed(step, "it holds %s; run `duering destroy` on that instance first",
                    strrchr(files.gl_pathv[0], '/') + 1);
    else
        settle(step, calls->unmount(path));
    globfree(&files);
}

static void restore(const char *root, const struct mount_calls *calls, struct change *step)
{
    char path[PATH_MAX];
    host_path(root, step->path, path);
    if (step->kind == CHANGE_VALUE)
        settle(step, write_value(path, step->to));
    else if (step->kind == CHANGE_DIRECTORY)
        settle(step, rmdir(path));
    else
        unmount_if_empty(root, calls, path, step);
}

bool tune_undo(struct originals *originals, const struct mount_calls *calls, struct plan *steps)
{
    for (size_t i = originals->saved.count; i-- > 0;) {
        struct change *entry = &originals->saved.changes[i];
        char now[HOST_VALUE_MAX];
        entry->outcome = OUTCOME_DONE;
        if (!differs_from_original(originals->root, entry, now))
            continue;
        plan_add(steps, entry->kind, entry->topic, entry->path, now, entry->from);
        struct change *step = &steps->changes[steps->count - 1];
        restore(originals->root, calls, step);
        entry->outcome = step->outcome;
    }
    return originals_store(originals);
}
