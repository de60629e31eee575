#include "io/journal/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "shm/segment/error.h"

/* A dying daemon's locks go one by one, and a standby may wake at the first. */
enum { LOCK_TRIES = 2000, LOCK_PAUSE_US = 100 };

/* A new directory survives a power cut only once its parent is synced. */
static int make_step(int parent, const char *name)
{
    if (mkdirat(parent, name, 0700) < 0)
        return errno == EEXIST ? 0 : -1;
    int readable = openat(parent, ".", O_RDONLY | O_CLOEXEC);
    int result = readable < 0 ? -1 : fsync(readable);
    close(readable);
    return result;
}

static int make_path(const char *path)
{
    char copy[PATH_MAX], *rest = copy;
    snprintf(copy, sizeof copy, "%s", path);
    int parent = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
    for (const char *name; parent >= 0 && (name = strtok_r(rest, "/", &rest));) {
        int child = make_step(parent, name) < 0 ? -1 : openat(parent, name, O_PATH | O_CLOEXEC);
        close(parent);
        parent = child;
    }
    return parent < 0 ? fail_errno("creating the state directory %s", path) : close(parent);
}

int directory_open(struct state_directory *directory, const char *path, bool create)
{
    directory->file = -1;
    int status = create && access(path, F_OK) < 0 ? make_path(path) : 0;
    if (status < 0)
        return status;
    if (!realpath(path, directory->path) ||
        (directory->file = open(directory->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_errno("opening the state directory %s", path);
    if (strlen(directory->path) >= sizeof((struct journal_status){0}.directory))
        return fail(DUE_EINVAL, "the state directory's path is too long");
    return 0;
}

void directory_close(struct state_directory *directory)
{
    if (directory->file >= 0)
        close(directory->file);
    directory->file = -1;
}

int directory_check_writable(const struct state_directory *directory)
{
    if (faccessat(directory->file, ".", W_OK, AT_EACCESS) < 0)
        return fail_errno("the state directory %s cannot be written", directory->path);
    return 0;
}

int directory_lock(const struct state_directory *directory)
{
    for (int tries = 0; flock(directory->file, LOCK_EX | LOCK_NB) < 0; tries++) {
        if (errno != EWOULDBLOCK)
            return fail_errno("locking the state directory %s", directory->path);
        if (tries == LOCK_TRIES)
            return failf(DUE_EBUSY,
                         "the state directory %s is in use by another daemon: each instance needs "
                         "one of its own",
                         directory->path);
        usleep(LOCK_PAUSE_US);
    }
    return 0;
}

void recorded_directory(const struct segment *segment, char path[PATH_MAX])
{
    const struct journal_status *status = segment->journal;
    snprintf(path, PATH_MAX, "%.*s", (int)sizeof status->directory - 1,
             LOAD(segment->pulse->durable) ? status->directory : "");
}

/* Until its first commit, a restored segment's journal is still the one that it came from. */
static bool is_journal_of(const struct segment *segment, const struct file_header *header)
{
    return header->lineage && (header->lineage == LOAD(segment->journal->lineage) ||
                               header->lineage == LOAD(segment->journal->parent_lineage));
}

static bool is_at(const struct state_directory *directory, const char *path)
{
    struct stat ours, theirs;
    return fstat(directory->file, &ours) == 0 && stat(path, &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static bool holds_journal_of(const char *path, const struct segment *segment)
{
    struct state_directory other;
    struct contents contents = {0};
    bool holds = directory_open(&other, path, false) == 0 &&
                 contents_read_header(&contents, other.file, path) == 0 &&
                 is_journal_of(segment, &contents.header);
    contents_free(&contents);
    directory_close(&other);
    return holds;
}

int directory_check_live(const struct state_directory *directory, const struct instance *instance,
                         const struct segment *segment)
{
    char recorded[PATH_MAX];
    struct contents contents;
    recorded_directory(segment, recorded);
    bool same = is_at(directory, recorded);
    /* A journal left behind would bring cancelled timers back, if a later boot were to use it. */
    if (!same && holds_journal_of(recorded, segment))
        return failf(DUE_EINVAL,
                     "instance %s keeps its journal in %s: give that as --state-dir, or move the "
                     "journal to %s first",
                     instance->name, recorded, directory->path);
    int status = same ? 0 : directory_check_writable(directory);
    if (status < 0)
        return status;
    status = contents_read_header(&contents, directory->file, directory->path);
    bool ours = contents.header_is_whole ? is_journal_of(segment, &contents.header) : same;
    contents_free(&contents);
    /* A disk that fails under a running instance must not keep its timers from firing. */
    if (status == DUE_ENOSTATE || (same && status == DUE_ESYSTEM))
        return 0;
    if (status < 0 || ours)
        return status;
    return failf(DUE_EINVAL,
                 "%s holds a journal that is not of the running instance %s: `duering destroy` the "
                 "instance to restore that journal, or give an empty --state-dir",
                 directory->path, instance->name);
}

int directory_check_unclaimed(const struct state_directory *directory,
                              const struct file_header *header)
{
    struct instance owner = {.directory = -1};
    struct segment segment = {0};
    char recorded[PATH_MAX] = "";
    snprintf(owner.path, sizeof owner.path, "%s", header->instance_path);
    if (instance_enter(&owner) == 0 && instance_map(&owner, &segment) == 0 &&
        is_journal_of(&segment, header))
        recorded_directory(&segment, recorded);
    instance_unmap(&segment);
    instance_close(&owner);
    if (!is_at(directory, recorded))
        return 0;
    return failf(DUE_EBUSY,
                 "the state directory %s belongs to the instance at %s: give another, or `duering "
                 "destroy` that instance first",
                 directory->path, owner.path);
}

int directory_keep_damaged(const struct state_directory *directory, char name[NAME_MAX])
{
    for (int number = 1;; number++) {
        snprintf(name, NAME_MAX, JOURNAL_FILE ".damaged-%d", number);
        if (linkat(directory->file, JOURNAL_FILE, directory->file, name, 0) == 0 &&
            fsync(directory->file) == 0)
            return 0;
        if (errno != EEXIST)
            return fail_errno("keeping the damaged journal as %s/%s", directory->path, name);
    }
}
