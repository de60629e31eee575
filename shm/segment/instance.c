#include "shm/segment/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "shm/segment/error.h"

static const char *setting(const char *variable, const char *otherwise)
{
    const char *value = secure_getenv(variable);
    return value && *value ? value : otherwise;
}

int instance_locate(struct instance *instance, const char *name)
{
    *instance = (struct instance){.directory = -1};
    if (!name)
        name = setting("DUERING_NAME", "default");
    int status = check_name("instance", name);
    if (status < 0)
        return status;
    memcpy(instance->name, name, strlen(name));
    if (snprintf(instance->path, sizeof instance->path, "%s/duering.%s",
                 setting("DUERING_DIR", "/dev/shm"), name) >= (int)sizeof instance->path)
        return fail(DUE_EINVAL, "$DUERING_DIR is too long");
    return 0;
}

static bool user_is(uid_t uid, const char *name)
{
    struct passwd entry, *found = NULL;
    char text[4096];
    getpwnam_r(name, &entry, text, sizeof text, &found);
    snprintf(text + sizeof text - 16, 16, "%u", uid);
    return found ? found->pw_uid == uid : strcmp(name, text + sizeof text - 16) == 0;
}

/* Anyone can make a directory of our name in /dev/shm, and give it to a group that we are in. */
static int check_trust(const struct instance *instance, const struct stat *directory)
{
    uid_t owner = directory->st_uid;
    if (owner != geteuid() && owner != 0 && !user_is(owner, setting("DUERING_OWNER", "duering")))
        return failf(DUE_EACCES,
                     "%s belongs to another user (uid %u); if you mean to share that user's "
                     "instance, set DUERING_OWNER=%u",
                     instance->path, owner, owner);
    if (directory->st_mode & (S_IWGRP | S_IWOTH))
        return failf(DUE_EACCES, "%s is not to be trusted: others than its owner can write to it",
                     instance->path);
    return 0;
}

static int no_daemon(const struct instance *instance)
{
    return failf(DUE_ENODAEMON, "no daemon serves instance %s: start one with `duering serve`",
                 instance->name);
}

int instance_enter(struct instance *instance)
{
    struct stat directory;
    instance->directory = open(instance->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (instance->directory < 0 && errno == ENOENT)
        return no_daemon(instance);
    if (instance->directory < 0 && errno == EACCES)
        return failf(DUE_EACCES,
                     "permission denied: instance %s belongs to another user, who can share it "
                     "with `duering serve --group`",
                     instance->name);
    if (instance->directory < 0 && (errno == ENOTDIR || errno == ELOOP))
        return failf(DUE_EACCES, "%s is not to be trusted: it is no directory", instance->path);
    if (instance->directory < 0 || fstat(instance->directory, &directory) < 0)
        return fail_errno("opening %s", instance->path);
    instance->owner = directory.st_uid;
    int status = check_trust(instance, &directory);
    if (status < 0)
        instance_close(instance);
    return status;
}

int instance_open(struct instance *instance, const char *name)
{
    int status = instance_locate(instance, name);
    return status < 0 ? status : instance_enter(instance);
}

void instance_close(struct instance *instance)
{
    if (instance->directory >= 0)
        close(instance->directory);
    instance->directory = -1;
}

void *segment_map_file(int file, size_t size)
{
    /* The kernel aligns a file of tmpfs only on request, so find a gap with room to spare. */
    size_t room = size + TRANSPARENT_PAGE_BYTES;
    char *gap = mmap(NULL, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (gap == MAP_FAILED)
        return gap;
    munmap(gap, room);
    return mmap(gap + -(uintptr_t)gap % TRANSPARENT_PAGE_BYTES, size, PROT_READ | PROT_WRITE,
                MAP_SHARED, file, 0);
}

static int map_file(const struct instance *instance, int file, struct segment *segment)
{
    struct stat about;
    if (fstat(file, &about) < 0)
        return fail_errno("examining %s/" SEGMENT_FILE, instance->path);
    if (about.st_uid != instance->owner)
        return failf(DUE_EACCES, "%s/" SEGMENT_FILE " is not its directory's owner's",
                     instance->path);
    size_t size = (size_t)later(about.st_size, 1);
    void *memory = segment_map_file(file, size);
    if (memory == MAP_FAILED)
        return fail_errno("mapping %s/" SEGMENT_FILE, instance->path);
    int status = segment_join(segment, memory, size);
    if (status == 0)
        return 0;
    munmap(memory, size);
    return failf(status, "instance %s: %s", instance->name, due_explain(status));
}

int instance_map(const struct instance *instance, struct segment *segment)
{
    int file = openat(instance->directory, SEGMENT_FILE, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT ? no_daemon(instance)
                               : fail_errno("opening %s/" SEGMENT_FILE, instance->path);
    int status = map_file(instance, file, segment);
    close(file);
    if (status < 0 || !LOAD(segment->pulse->destroyed))
        return status;
    instance_unmap(segment); /* `duering destroy` is at work, or was killed */
    return no_daemon(instance);
}

void instance_unmap(struct segment *segment)
{
    if (segment->header)
        munmap(segment->header, segment->size);
    segment->header = NULL;
}

int segment_touch(void *memory, size_t size)
{
    /* Reading maps sixteen pages a fault, and shared memory needs no second fault to be written. */
    size_t into_page = (uintptr_t)memory % (size_t)getpagesize();
    if (madvise((char *)memory - into_page, size + into_page, MADV_POPULATE_READ) < 0)
        return fail_errno("touching %zu MiB of shared memory", size >> 20);
    return 0;
}

bool instance_is_locked(const struct instance *instance, int byte)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    int file = openat(instance->directory, LOCK_FILE, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool locked = fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(file);
    return locked;
}

struct sockaddr_un instance_control_address(const struct instance *instance)
{
    /* Through the descriptor: it is the directory that we checked, and the path always fits. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" CONTROL_FILE,
             instance->directory);
    return address;
}
