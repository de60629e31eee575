#include "io/daemon/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "shm/segment/error.h"

int lock_open(struct instance *instance, bool create)
{
    if (create && mkdir(instance->path, 0700) < 0 && errno != EEXIST)
        return fail_errno("creating %s", instance->path);
    int status = instance_enter(instance);
    if (status == DUE_ENODAEMON)
        return failf(status, "there is no instance named %s", instance->name);
    if (status < 0)
        return status;
    /* Root may remove anyone's instance, but what it created there would be the wrong user's. */
    bool ours = instance->owner == geteuid();
    if (!ours && (create || geteuid() != 0))
        return failf(DUE_EACCES, "instance %s belongs to another user (uid %u)", instance->name,
                     instance->owner);
    int lock =
        openat(instance->directory, LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    return lock < 0 ? fail_errno("opening %s/" LOCK_FILE, instance->path) : lock;
}

enum lock_result lock_take(int lock, bool wait)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = LOCK_SERVING, .l_len = 1};
    struct stat file;
    if (fcntl(lock, wait ? F_OFD_SETLKW : F_OFD_SETLK, &range) < 0)
        return LOCK_BUSY;
    return fstat(lock, &file) == 0 && file.st_nlink ? LOCK_TAKEN : LOCK_REMOVED;
}

void lock_stand_by(int lock, bool ready)
{
    struct flock range = {.l_type = ready ? F_RDLCK : F_UNLCK, .l_start = LOCK_STANDBY, .l_len = 1};
    fcntl(lock, F_OFD_SETLK, &range);
}
