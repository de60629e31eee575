#include "io/daemon/storage.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "core/mix.h"
#include "io/daemon/log.h"
#include "shm/segment/error.h"
#include "tuning/hostfile.h"
#include "tuning/hugepages.h"

#define UNPUBLISHED_FILE "segment.new"
#define ADVICE_COLLAPSE 25 /* MADV_COLLAPSE, which headers before Linux 6.1 lack */

struct geometry settings_geometry(const struct daemon_settings *settings, struct geometry base)
{
    base.timers = settings->timers ? settings->timers : base.timers;
    base.clients = settings->clients ? settings->clients : base.clients;
    base.channels = settings->channels ? settings->channels : base.channels;
    return base;
}

/* The link's target, or "" if the file is no link. */
static void link_target(const struct instance *instance, const char *file, char target[PATH_MAX])
{
    target[later(readlinkat(instance->directory, file, target, PATH_MAX - 1), 0)] = '\0';
}

/* A link leads to hugepages of ours. Root may be cleaning up after a user, so check whose. */
static void remove_target(const struct instance *instance, const char *target)
{
    struct stat about;
    struct statfs filesystem;
    if (lstat(target, &about) == 0 && about.st_uid == instance->owner &&
        statfs(target, &filesystem) == 0 && filesystem.f_type == HUGETLBFS_MAGIC)
        unlink(target);
}

static void remove_file(const struct instance *instance, const char *file)
{
    char target[PATH_MAX];
    link_target(instance, file, target);
    remove_target(instance, target);
    unlinkat(instance->directory, file, 0);
}

void storage_discard(const struct instance *instance)
{
    remove_file(instance, UNPUBLISHED_FILE);
}

static size_t mebibytes(size_t bytes)
{
    return (bytes + (1 << 20) - 1) >> 20;
}

static int no_room(const struct statfs *filesystem, const char *where, size_t size)
{
    size_t available = filesystem->f_bavail * filesystem->f_bsize;
    if (filesystem->f_type == HUGETLBFS_MAGIC) {
        size_t pool = (size_t)later(hugepage_pool("", -1).available, 0) * HUGEPAGE_BYTES;
        available = filesystem->f_blocks && available < pool ? available : pool;
    }
    return failf(DUE_EFULL, "the segment needs %zu MiB, and %s has %zu MiB available",
                 mebibytes(size), where, available >> 20);
}

/*
 * Fills an empty file of tmpfs with transparent hugepages, as far as the kernel has them. That
 * needs no privilege and no host setting, but one small page to start from in each.
 */
static void take_transparent_pages(int file, size_t size)
{
    /* The kernel would wait for a turn on every CPU, which an unthrottled spinner never gives. */
    if (host_number("", 0, "/proc/sys/kernel/sched_rt_runtime_us") < 0)
        return;
    void *memory = ftruncate(file, (off_t)size) == 0 ? segment_map_file(file, size) : MAP_FAILED;
    if (memory == MAP_FAILED)
        return;
    for (size_t offset = 0; offset < size; offset += TRANSPARENT_PAGE_BYTES)
        (void)!pwrite(file, "", 1, (off_t)offset);
    madvise(memory, size, ADVICE_COLLAPSE);
    munmap(memory, size);
}

/* Allocated before it is touched: a page that cannot be had would raise SIGBUS. */
static int allocate(int file, const char *where, struct geometry geometry, bool transparent,
                    struct segment *segment)
{
    struct statfs filesystem;
    uint64_t identity;
    if (fstatfs(file, &filesystem) < 0 || getrandom(&identity, sizeof identity, 0) < 0)
        return fail_errno("examining %s", where);
    if (filesystem.f_type != TMPFS_MAGIC && filesystem.f_type != HUGETLBFS_MAGIC)
        return failf(DUE_EINVAL, "%s is not in memory: $DUERING_DIR must be on a tmpfs", where);
    geometry.page_size = (uint32_t)filesystem.f_bsize;
    size_t size = segment_size(geometry);
    if (filesystem.f_blocks && filesystem.f_bavail * filesystem.f_bsize < size)
        return no_room(&filesystem, where, size);
    if (transparent)
        take_transparent_pages(file, size);
    if (fallocate(file, 0, 0, (off_t)size) < 0) {
        int error = errno;
        (void)!ftruncate(file, 0);
        errno = error;
        return errno == ENOSPC ? no_room(&filesystem, where, size)
                               : fail_errno("allocating %zu MiB in %s", mebibytes(size), where);
    }
    void *memory = segment_map_file(file, size);
    if (memory == MAP_FAILED)
        return fail_errno("mapping %zu MiB in %s", mebibytes(size), where);
    if (madvise(memory, size, MADV_POPULATE_WRITE) < 0) {
        munmap(memory, size);
        return fail_errno("touching %zu MiB in %s", mebibytes(size), where);
    }
    segment_format(segment, memory, geometry, identity);
    return 0;
}

static int create_file(const struct instance *instance, const char *path, const char *where,
                       struct geometry geometry, bool transparent, struct segment *segment)
{
    int file = openat(instance->directory, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int status = file < 0 ? fail_errno("creating the segment in %s", where)
                          : allocate(file, where, geometry, transparent, segment);
    if (file >= 0)
        close(file);
    if (status < 0)
        storage_discard(instance);
    return status;
}

static int create_on_hugepages(const struct instance *instance, struct geometry geometry,
                               struct segment *segment)
{
    char mount[PATH_MAX - 128], path[PATH_MAX];
    if (host_hugepage_mount("", mount, sizeof mount) < 0)
        return failf(DUE_EFULL,
                     "the segment needs %zu MiB, and 0 MiB are available: this user can write to "
                     "no hugetlbfs mount",
                     mebibytes(segment_size(geometry)));
    /*
     * The same name each time, so that pages orphaned by the loss of the directory come back. The
     * device tells apart containers that share the mount but each have their own /dev/shm.
     */
    struct stat directory = {0};
    fstat(instance->directory, &directory);
    uint64_t digest =
        mix((uint64_t)geometry.timers << 32 | geometry.clients << 16 | geometry.channels);
    digest = mix(digest + directory.st_dev);
    for (const char *each = instance->path; *each; each++)
        digest = mix(digest + (unsigned char)*each);
    snprintf(path, sizeof path, "%s/duering.%s.%08x", mount, instance->name, (uint32_t)digest);
    remove_target(instance, path);
    if (symlinkat(path, instance->directory, UNPUBLISHED_FILE) < 0)
        return fail_errno("creating a link in %s", instance->path);
    return create_file(instance, path, mount, geometry, false, segment);
}

int storage_create(const struct instance *instance, struct geometry geometry,
                   enum hugepage_mode hugepages, struct segment *segment)
{
    storage_discard(instance);
    if (hugepages != HUGEPAGES_OFF) {
        int status = create_on_hugepages(instance, geometry, segment);
        if (status == 0)
            return 0;
        if (hugepages == HUGEPAGES_REQUIRE)
            return failf(status, "no hugepages: %s; `duering tune` shows how to get them",
                         due_explain(status));
        daemon_log("using ordinary shared memory, not hugepages (%s); `sudo duering tune --apply` "
                   "reserves and mounts them",
                   due_explain(status));
    }
    return create_file(instance, UNPUBLISHED_FILE, instance->path, geometry,
                       hugepages == HUGEPAGES_AUTO, segment);
}

int storage_publish(const struct instance *instance)
{
    char replaced[PATH_MAX], created[PATH_MAX];
    int status = storage_admit_group(instance, UNPUBLISHED_FILE, S_IRGRP | S_IWGRP);
    if (status < 0)
        return status;
    link_target(instance, SEGMENT_FILE, replaced);
    link_target(instance, UNPUBLISHED_FILE, created);
    /* The old hugepages keep a link until they are gone, so that a kill cannot orphan them. */
    unsigned how = *replaced && strcmp(replaced, created) != 0 ? RENAME_EXCHANGE : 0;
    if (renameat2(instance->directory, UNPUBLISHED_FILE, instance->directory, SEGMENT_FILE, how) <
        0)
        return fail_errno("naming the segment in %s", instance->path);
    storage_discard(instance);
    return 0;
}

int storage_share(const struct instance *instance, const char *group)
{
    struct group *entry = getgrnam(group);
    if (!entry)
        return fail(DUE_EINVAL, "--group names no group of this host");
    if (fchown(instance->directory, (uid_t)-1, entry->gr_gid) < 0 ||
        fchmod(instance->directory, 0750) < 0)
        return fail_errno("giving %s to the group", instance->path);
    return 0;
}

int storage_admit_group(const struct instance *instance, const char *file, mode_t group_bits)
{
    struct stat directory;
    if (fstat(instance->directory, &directory) < 0)
        return fail_errno("examining %s", instance->path);
    bool shared = directory.st_mode & S_IXGRP;
    if ((shared && fchownat(instance->directory, file, (uid_t)-1, directory.st_gid, 0) < 0) ||
        fchmodat(instance->directory, file, 0600 | (shared ? group_bits : 0), 0) < 0)
        return fail_errno("setting who may use %s/%s", instance->path, file);
    return 0;
}

int storage_remove(const struct instance *instance)
{
    DIR *entries = fdopendir(openat(instance->directory, ".", O_RDONLY | O_CLOEXEC));
    if (!entries)
        return fail_errno("reading %s", instance->path);
    /* The lock goes last: a daemon that starts meanwhile must wait for the rest to be gone. */
    for (struct dirent *entry; (entry = readdir(entries));)
        if (entry->d_type != DT_DIR && strcmp(entry->d_name, LOCK_FILE) != 0)
            remove_file(instance, entry->d_name);
    closedir(entries);
    remove_file(instance, LOCK_FILE);
    return rmdir(instance->path) < 0 ? fail_errno("removing %s", instance->path) : 0;
}

struct bell_name bell_name(uint32_t place)
{
    struct bell_name name;
    snprintf(name.text, sizeof name.text, "bell.%u", place);
    return name;
}

int bell_open(const struct instance *instance, uint32_t place)
{
    return openat(instance->directory, bell_name(place).text, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
}

void bells_ring_all(const struct instance *instance)
{
    for (uint32_t place = 0; place < MAX_CLIENTS; place++) {
        int bell = bell_open(instance, place);
        if (bell < 0)
            continue;
        (void)!write(bell, "", 1);
        close(bell);
    }
}
