/*
 * Keeps original values on disk. The first line is the kernel's boot id, and each further line is
 * "KIND<tab>PATH<tab>ORIGINAL". The file is only ever replaced whole.
 */
#include "tuning/originals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define BOOT_ID "/proc/sys/kernel/random/boot_id"
#define STORED "originals"
#define DRAFT "originals.new"

static const char *const KIND_NAMES[CHANGE_KINDS] = {"value", "directory", "mount"};

static bool refuse(struct originals *originals, const char *cause)
{
    snprintf(originals->failure, sizeof originals->failure, "%s", cause);
    return false;
}

static bool failed_to(struct originals *originals, const char *action)
{
    snprintf(originals->failure, sizeof originals->failure, "cannot %s: %s%s", action,
             strerror(errno), errno == EACCES ? "; run it as root" : "");
    return false;
}

static bool parse_entry(char *line, struct plan *saved)
{
    const char *name = strsep(&line, "\t");
    const char *path = strsep(&line, "\t");
    const char *original = strsep(&line, "\n");
    if (!line || path[0] != '/' || original[0] == '\0')
        return false;
    for (enum change_kind kind = 0; kind < CHANGE_KINDS; kind++) {
        if (strcmp(name, KIND_NAMES[kind]) == 0) {
            plan_add(saved, kind, TOPIC_NONE, path, original, "");
            return true;
        }
    }
    return false;
}

static bool parse_file(FILE *file, const char *boot_id, struct plan *saved)
{
    char line[PATH_MAX + HOST_VALUE_MAX];
    if (!fgets(line, sizeof line, file) || strcspn(line, "\n") != strlen(boot_id))
        return false;
    if (strncmp(line, boot_id, strlen(boot_id)) != 0)
        return true;
    while (fgets(line, sizeof line, file))
        if (!parse_entry(line, saved))
            return false;
    return !ferror(file);
}

static bool load(struct originals *originals)
{
    if (!host_read(originals->root, originals->boot_id, BOOT_ID))
        return failed_to(originals, "read " BOOT_ID);
    FILE *file = host_open(originals->root, ORIGINALS_FILE);
    if (!file)
        return errno == ENOENT || failed_to(originals, "read " ORIGINALS_FILE);
    bool parsed = parse_file(file, originals->boot_id, &originals->saved);
    fclose(file);
    return parsed || refuse(originals, ORIGINALS_FILE " is damaged; mend or remove it");
}

/* The holder of the lock may have removed the directory between our open and our flock. */
static bool take_lock(int directory_fd)
{
    struct stat status;
    return flock(directory_fd, LOCK_EX | LOCK_NB) == 0 && fstat(directory_fd, &status) == 0 &&
           status.st_nlink > 0;
}

bool originals_open(struct originals *originals, const char *root)
{
    *originals = (struct originals){.root = root, .directory_fd = -1};
    char directory[PATH_MAX];
    if (mkdir(host_path(root, ORIGINALS_DIR, directory), 0700) != 0 && errno != EEXIST)
        return failed_to(originals, "make " ORIGINALS_DIR);
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return failed_to(originals, "open " ORIGINALS_DIR);
    if (!take_lock(fd)) {
        close(fd);
        return refuse(originals, "another `duering tune` is running");
    }
    originals->directory_fd = fd;
    return load(originals);
}

static bool knows(const struct plan *saved, const struct change *change)
{
    for (size_t i = 0; i < saved->count; i++)
        if (saved->changes[i].kind == change->kind &&
            strcmp(saved->changes[i].path, change->path) == 0)
            return true;
    return false;
}

bool originals_add(struct originals *originals, const struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct change *change = &plan->changes[i];
        if (!knows(&originals->saved, change))
            plan_add(&originals->saved, change->kind, change->topic, change->path, change->from,
                     "");
    }
    return originals_store(originals);
}

/* Returns how many entries it wrote, or -1. */
static int write_draft(const struct originals *originals)
{
    char path[PATH_MAX];
    FILE *file = fopen(host_path(originals->root, ORIGINALS_DIR "/" DRAFT, path), "we");
    if (!file)
        return -1;
    int entries = 0;
    fprintf(file, "%s\n", originals->boot_id);
    for (size_t i = 0; i < originals->saved.count; i++) {
        const struct change *entry = &originals->saved.changes[i];
        if (entry->outcome == OUTCOME_DONE)
            continue;
        fprintf(file, "%s\t%s\t%s\n", KIND_NAMES[entry->kind], entry->path, entry->from);
        entries++;
    }
    bool written = fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
    return fclose(file) == 0 && written ? entries : -1;
}

bool originals_store(struct originals *originals)
{
    int directory = originals->directory_fd;
    int entries = write_draft(originals);
    if (entries < 0 || renameat(directory, DRAFT, directory, STORED) != 0 ||
        (entries == 0 && unlinkat(directory, STORED, 0) != 0) || fsync(directory) != 0)
        return failed_to(originals, "write " ORIGINALS_FILE);
    return true;
}

void originals_close(struct originals *originals)
{
    plan_free(&originals->saved);
    if (originals->directory_fd < 0)
        return;
    char directory[PATH_MAX];
    unlinkat(originals->directory_fd, DRAFT, 0);
    rmdir(host_path(originals->root, ORIGINALS_DIR, directory)); /* fails while it holds values */
    close(originals->directory_fd);
}
