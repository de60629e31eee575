#include "io/record/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static uint64_t size_of(const struct record_files *files, uint64_t number)
{
    struct stat about;
    return fstatat(files->directory, recording_file_name(number).text, &about, 0) == 0
               ? (uint64_t)about.st_size
               : 0;
}

/* Counts afresh, since users delete files too. `*newest` gets the highest number. */
static int make_room(struct record_files *files, size_t room, uint64_t *newest)
{
    uint64_t *numbers;
    int count = recording_list(files->directory, &numbers), error = 0;
    if (count < 0)
        return errno;
    files->total = 0;
    for (int i = 0; i < count; i++)
        files->total += size_of(files, *newest = numbers[i]);
    for (int i = 0; i < count && !error && files->total + room > files->cap; i++) {
        if (files->file >= 0 && numbers[i] == files->number)
            break;
        files->total -= size_of(files, numbers[i]);
        if (unlinkat(files->directory, recording_file_name(numbers[i]).text, 0) < 0 &&
            errno != ENOENT)
            error = errno;
    }
    free(numbers);
    return error;
}

/* All or nothing. */
static int append(struct record_files *files, const void *bytes, size_t size)
{
    int error = files->total + size > files->cap ? make_room(files, size, &(uint64_t){0}) : 0;
    for (size_t done = 0; done < size && !error;) {
        ssize_t count = write(files->file, (const char *)bytes + done, size - done);
        error = count < 0 ? errno : 0;
        done += (size_t)count;
    }
    if (error) {
        (void)!ftruncate(files->file, (off_t)files->size);
        close(files->file);
        files->file = -1;
        return error;
    }
    files->size += size;
    files->total += size;
    return 0;
}

static int create(struct record_files *files, const struct recording_header *header)
{
    int error = flock(files->directory, LOCK_EX | LOCK_NB) < 0
                    ? errno
                    : make_room(files, sizeof *header, &files->number);
    if (error)
        return error;
    struct recording_name name = recording_file_name(++files->number);
    files->size = 0;
    files->file =
        openat(files->directory, name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    if (files->file < 0)
        return errno;
    return append(files, header, sizeof *header);
}

int files_begin(struct record_files *files, const struct recording_header *header)
{
    files_end(files);
    /* A file without a record, as a full disk leaves them, gives its number to the next. */
    if (files->number && files->size <= sizeof *header && files->error != EWOULDBLOCK &&
        size_of(files, files->number) <= sizeof *header)
        unlinkat(files->directory, recording_file_name(files->number--).text, 0);
    return files->error = create(files, header);
}

void files_flush(struct record_files *files)
{
    if (files->used && files->file >= 0) {
        files->block.header = block_header_for(files->block.records, files->used, files->size);
        files->error = append(files, &files->block, sizeof files->block.header + files->used);
    }
    files->used = 0;
    if (files->file >= 0) {
        files->written += files->waiting;
        files->waiting = 0;
    }
}

void files_add(struct record_files *files, const struct record *record)
{
    if (files->used + record->size > BLOCK_BYTES)
        files_flush(files);
    memcpy(files->block.records + files->used, record, record->size);
    files->used += record->size;
    files->waiting++;
}

void files_end(struct record_files *files)
{
    files_flush(files);
    if (files->file >= 0)
        close(files->file);
    files->file = -1;
}
