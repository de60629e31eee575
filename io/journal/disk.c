#include "io/journal/disk.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/journal/format.h"

static struct real_disk *real_of(struct disk *disk)
{
    return (struct real_disk *)disk;
}

static int or_errno(ssize_t result)
{
    return result < 0 ? -errno : (int)result;
}

static void remove_draft(struct disk *disk)
{
    unlinkat(real_of(disk)->directory, JOURNAL_DRAFT, 0);
}

/* Never the same inode again: a dead daemon's last write may still be on its way to the old one. */
static int create_draft(struct disk *disk)
{
    remove_draft(disk);
    return or_errno(openat(real_of(disk)->directory, JOURNAL_DRAFT,
                           O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
}

static int rename_draft(struct disk *disk)
{
    int directory = real_of(disk)->directory;
    return or_errno(renameat(directory, JOURNAL_DRAFT, directory, JOURNAL_FILE));
}

static int sync_directory(struct disk *disk)
{
    return or_errno(fsync(real_of(disk)->directory));
}

/* Both return the bytes written, and have synced if asked to and that was all of them. */
static int write_plainly(int file, const void *bytes, size_t size, uint64_t offset, bool sync)
{
    int written = or_errno(pwrite(file, bytes, size, (off_t)offset));
    return sync && written == (int)size && fdatasync(file) < 0 ? -errno : written;
}

static int write_by_ring(struct real_disk *real, int file, const void *bytes, size_t size,
                         uint64_t offset, bool sync)
{
    int results[2] = {0}, status = 0;
    struct io_uring_sqe *entry = io_uring_get_sqe(&real->ring);
    io_uring_prep_write(entry, file, bytes, (unsigned)size, offset);
    io_uring_sqe_set_data64(entry, 0);
    if (sync) {
        entry->flags |= IOSQE_IO_LINK;
        entry = io_uring_get_sqe(&real->ring);
        io_uring_prep_fsync(entry, file, IORING_FSYNC_DATASYNC);
        io_uring_sqe_set_data64(entry, 1);
    }
    for (unsigned left = 1 + sync; left && (status >= 0 || status == -EINTR);) {
        struct io_uring_cqe *completion;
        status = io_uring_submit_and_wait(&real->ring, left);
        for (; left && io_uring_peek_cqe(&real->ring, &completion) == 0; left--) {
            results[completion->user_data & 1] = completion->res;
            io_uring_cqe_seen(&real->ring, completion);
        }
        if (!left)
            return results[0] == (int)size && results[1] < 0 ? results[1] : results[0];
    }
    real_disk_close(real); /* what is left in the ring must never be taken for a later write */
    return status;
}

static int write_all(struct disk *disk, int file, const void *bytes, size_t size, uint64_t offset,
                     bool sync)
{
    struct real_disk *real = real_of(disk);
    for (size_t done = 0; done < size;) {
        const char *rest = (const char *)bytes + done;
        int written = real->uses_uring
                          ? write_by_ring(real, file, rest, size - done, offset + done, sync)
                          : write_plainly(file, rest, size - done, offset + done, sync);
        if (written <= 0)
            return written ? written : -EIO;
        done += (size_t)written;
    }
    return 0;
}

static void shorten(struct disk *disk, int file, uint64_t size)
{
    (void)disk;
    (void)!ftruncate(file, (off_t)size);
}

static void *close_file(void *file)
{
    close((int)(intptr_t)file);
    return NULL;
}

/* Closing a large file that has been replaced frees its blocks, which no sync should wait for. */
static void close_aside(struct disk *disk, int file)
{
    pthread_t thread;
    (void)disk;
    if (pthread_create(&thread, NULL, close_file, (void *)(intptr_t)file) == 0)
        pthread_detach(thread);
    else
        close(file);
}

void real_disk_open(struct real_disk *real, int directory)
{
    cpu_set_t cpus;
    *real = (struct real_disk){
        {create_draft, remove_draft, rename_draft, sync_directory, write_all, shorten, close_aside},
        directory};
    real->uses_uring = io_uring_queue_init(2, &real->ring, 0) == 0;
    /* The kernel's workers do not inherit our CPUs. */
    if (real->uses_uring && sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        io_uring_register_iowq_aff(&real->ring, sizeof cpus, &cpus);
}

void real_disk_close(struct real_disk *real)
{
    if (real->uses_uring)
        io_uring_queue_exit(&real->ring);
    real->uses_uring = false;
}

/* Asks for no times: once they have been read, the kernel updates them at the next write. */
bool real_disk_names(const struct real_disk *real, int file)
{
    struct statx named, ours;
    if (statx(real->directory, JOURNAL_FILE, 0, STATX_INO, &named) < 0)
        return errno != ENOENT;
    return statx(file, "", AT_EMPTY_PATH, STATX_INO, &ours) < 0 || ours.stx_ino == named.stx_ino;
}
