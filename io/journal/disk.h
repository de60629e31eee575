/* All that the journal does to its directory. Tests put a disk that fails in place of the real. */
#pragma once

#include <liburing.h>
#include <stdbool.h>

/* A call that can fail returns a negative errno. */
struct disk {
    int (*create_draft)(struct disk *disk); /* returns the file, which is empty */
    void (*remove_draft)(struct disk *disk);
    int (*rename_draft)(struct disk *disk); /* makes it the journal */
    int (*sync_directory)(struct disk *disk);
    /* With `sync`, the whole file is on disk when it returns. */
    int (*write)(struct disk *disk, int file, const void *bytes, size_t size, uint64_t offset,
                 bool sync);
    void (*shorten)(struct disk *disk, int file, uint64_t size);
    void (*close)(struct disk *disk, int file);
};

struct real_disk {
    struct disk disk;
    int directory;
    bool uses_uring;
    struct io_uring ring;
};

/* On the thread that will use it. Without io_uring it makes plain calls. */
void real_disk_open(struct real_disk *real, int directory);
void real_disk_close(struct real_disk *real);

/* False once the journal's name is gone, or leads to another file. */
bool real_disk_names(const struct real_disk *real, int file);
