#include "tests/support/fake_disk.h"

#include <stdlib.h>
#include <string.h>

#include "core/nanos.h"

static bool next_call_fails(struct fake_disk *fake)
{
    int past = ++fake->calls - fake->first_failure;
    return past >= 0 && past < fake->failures;
}

static int end_call(struct fake_disk *fake, int result)
{
    if (fake->after_call)
        fake->after_call(fake);
    return result;
}

static int create_draft(struct disk *disk)
{
    struct fake_disk *fake = (struct fake_disk *)disk;
    if (next_call_fails(fake))
        return -ENOSPC;
    if ((fake->draft = ++fake->count) == FAKE_FILES)
        abort();
    fake->files[fake->draft] = (struct fake_file){
        {calloc(1, FAKE_FILE_BYTES)}, {calloc(1, FAKE_FILE_BYTES)}, FAKE_FILE_BYTES, 0, true};
    return fake->draft;
}

static void remove_draft(struct disk *disk)
{
    ((struct fake_disk *)disk)->draft = 0;
}

static int rename_draft(struct disk *disk)
{
    struct fake_disk *fake = (struct fake_disk *)disk;
    if (next_call_fails(fake) || !fake->draft)
        return -EIO;
    fake->journal = fake->draft;
    fake->draft = 0;
    return end_call(fake, 0);
}

static int sync_directory(struct disk *disk)
{
    struct fake_disk *fake = (struct fake_disk *)disk;
    if (next_call_fails(fake))
        return -EIO;
    fake->stable_journal = fake->journal;
    return end_call(fake, 0);
}

/* As on Linux, a failed sync forgets what was dirty: the next one succeeds without writing it. */
static int sync_file(struct fake_disk *fake, struct fake_file *file)
{
    bool fails = next_call_fails(fake);
    if (!fails && file->dirty_from < file->dirty_to) {
        memcpy(file->stable.bytes + file->dirty_from, file->cached.bytes + file->dirty_from,
               file->dirty_to - file->dirty_from);
        file->stable.size = file->cached.size;
    }
    file->dirty_from = FAKE_FILE_BYTES;
    file->dirty_to = 0;
    return end_call(fake, fails ? -EIO : 0);
}

/* A failed write gets half-way. */
static int write_file(struct disk *disk, int number, const void *bytes, size_t size,
                      uint64_t offset, bool sync)
{
    struct fake_disk *fake = (struct fake_disk *)disk;
    struct fake_file *file = &fake->files[number];
    bool fails = next_call_fails(fake);
    size_t end = offset + (fails ? size / 2 : size);
    if (!file->is_open || end > FAKE_FILE_BYTES)
        abort();
    memcpy(file->cached.bytes + offset, bytes, end - offset);
    file->cached.size = later(file->cached.size, end);
    file->dirty_from = earlier(file->dirty_from, offset);
    file->dirty_to = later(file->dirty_to, end);
    int result = end_call(fake, fails ? -ENOSPC : 0);
    return result == 0 && sync ? sync_file(fake, file) : result;
}

static void shorten(struct disk *disk, int number, uint64_t size)
{
    struct fake_file *file = &((struct fake_disk *)disk)->files[number];
    memset(file->cached.bytes + size, 0, file->cached.size - size);
    file->cached.size = size;
}

static void close_file(struct disk *disk, int number)
{
    ((struct fake_disk *)disk)->files[number].is_open = false;
}

void fake_disk_open(struct fake_disk *fake)
{
    *fake = (struct fake_disk){{create_draft, remove_draft, rename_draft, sync_directory,
                                write_file, shorten, close_file}};
}

void fake_disk_close(struct fake_disk *fake)
{
    for (; fake->count; fake->count--) {
        free(fake->files[fake->count].cached.bytes);
        free(fake->files[fake->count].stable.bytes);
    }
}

struct image fake_journal(const struct fake_disk *fake)
{
    return fake->files[fake->journal].cached;
}
