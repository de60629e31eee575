/* Sandboxes and processes for tests. Output goes to files, so no process ever blocks on a pipe. */
#include "tests/support/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 40000, MAX_ARGUMENTS = 64 };

struct child {
    struct process process;
    const char *out_path;
    const char *err_path;
};

/* Something to release when the sandbox closes. */
struct possession {
    struct possession *next;
    void *thing;
    void (*release)(void *thing);
};

static struct possession *possessions;
static const char *sandbox;

static void *keep(void *thing, void (*release)(void *))
{
    struct possession *possession = malloc(sizeof *possession);
    if (!thing || !possession)
        abort();
    *possession = (struct possession){possessions, thing, release};
    possessions = possession;
    return thing;
}

char *text_of(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return keep(length < 0 ? NULL : text, free);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)walk;
    char target[PATH_MAX];
    struct statfs filesystem;
    if (type == FTW_SL && realpath(path, target) && statfs(target, &filesystem) == 0 &&
        filesystem.f_type == HUGETLBFS_MAGIC)
        unlink(target);
    remove(path);
    return 0;
}

static void remove_tree(void *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void sandbox_open(void)
{
    const char *root = getenv("DUERING_TEST_ROOT");
    char *path = text_of("%s/duering-test.XXXXXX", root ? root : "/dev/shm");
    cr_assert(mkdtemp(path), "%s: %s", path, strerror(errno));
    sandbox = keep(path, remove_tree);
    setenv("DUERING_DIR", sandbox, 1);
    unsetenv("DUERING_NAME");
    unsetenv("DUERING_OWNER");
    unsetenv("NOTIFY_SOCKET");
}

void sandbox_close(void)
{
    while (possessions) {
        struct possession *last = possessions;
        possessions = last->next;
        last->release(last->thing);
        free(last);
    }
    sandbox = NULL;
}

const char *sandbox_path(const char *name)
{
    cr_assert(sandbox, "the suite needs .init = sandbox_open");
    return text_of("%s/%s", sandbox, name);
}

static void unmount(void *path)
{
    umount2(path, MNT_DETACH);
}

const char *sandbox_small_disk(const char *name)
{
    char *path = text_of("%s", sandbox_path(name));
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        cr_skip_test("needs a mount namespace");
    cr_assert(mkdir(path, 0700) == 0 && mount("none", path, "tmpfs", 0, "size=1m") == 0);
    return keep(path, unmount);
}

const char *sandbox_file(const char *name, const char *text)
{
    const char *path = sandbox_path(name);
    FILE *file = fopen(path, "we");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0, "%s: %s", path, strerror(errno));
    return path;
}

static const char *read_whole(const char *path)
{
    struct stat status = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    cr_assert(fd >= 0 && fstat(fd, &status) == 0, "%s: %s", path, strerror(errno));
    char *text = keep(calloc((size_t)status.st_size + 1, 1), free);
    cr_assert(read(fd, text, (size_t)status.st_size) == status.st_size);
    close(fd);
    return text;
}

static void release_child(void *thing)
{
    struct child *child = thing;
    if (child->process.status < 0 && waitpid(child->process.pid, NULL, WNOHANG) == 0) {
        kill(child->process.pid, SIGKILL);
        waitpid(child->process.pid, NULL, 0);
    }
    free(child);
}

static _Noreturn void become(const struct child *child, pid_t parent, const char *const *argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent || dup2(open("/dev/null", O_RDONLY), STDIN_FILENO) < 0 ||
        dup2(open(child->out_path, O_WRONLY), STDOUT_FILENO) < 0 ||
        dup2(open(child->err_path, O_WRONLY), STDERR_FILENO) < 0)
        _exit(126);
    closefrom(STDERR_FILENO + 1);
    signal(SIGPIPE, SIG_DFL);
    execvp(argv[0], (char *const *)argv);
    perror(argv[0]);
    _exit(127);
}

struct process *start_process(const char *const *argv)
{
    static int started;
    struct child *child = keep(calloc(1, sizeof *child), release_child);
    child->out_path = sandbox_file(text_of("%d.out", ++started), "");
    child->err_path = sandbox_file(text_of("%d.err", started), "");
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0)
        become(child, parent, argv);
    cr_assert(pid > 0, "fork: %s", strerror(errno));
    child->process = (struct process){.pid = pid, .status = -1, .out = "", .err = ""};
    return &child->process;
}

int exit_status_of(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

static bool has_ended(struct process *process)
{
    int status;
    if (process->status < 0 && waitpid(process->pid, &status, WNOHANG) == process->pid)
        process->status = exit_status_of(status);
    return process->status >= 0;
}

static void read_output(struct process *process)
{
    const struct child *child = (const struct child *)process;
    process->out = read_whole(child->out_path);
    process->err = read_whole(child->err_path);
}

struct process *finish(struct process *process)
{
    for (int waited_ms = 0; !has_ended(process) && waited_ms < PATIENCE_MS; waited_ms++)
        usleep(1000);
    read_output(process);
    cr_assert(process->status >= 0, "it did not exit:\n%s%s", process->out, process->err);
    return process;
}

struct process *stop_process(struct process *process, int signal)
{
    if (!has_ended(process))
        kill(process->pid, signal);
    return finish(process);
}

struct process *await_output(struct process *process, const char *text)
{
    for (int waited_ms = 0;; waited_ms += 2) {
        bool ended = has_ended(process);
        read_output(process);
        if (strstr(process->out, text) || strstr(process->err, text))
            return process;
        cr_assert(!ended && waited_ms < PATIENCE_MS, "no '%s' (status %d) in:\n%s%s", text,
                  process->status, process->out, process->err);
        usleep(2000);
    }
}

struct process *start_daemon_with(const char *const *flags)
{
    const char *hugepages = getenv("DUERING_TEST_HUGEPAGES");
    const char *argv[MAX_ARGUMENTS] = {
        DUERING_PROGRAM, "serve",       "--timers=4096",
        "--clients=8",   "--hugepages", hugepages ? hugepages : "off",
    };
    int count = 0;
    while (argv[count])
        count++;
    for (; *flags; flags++) {
        cr_assert(count < MAX_ARGUMENTS - 1);
        argv[count++] = *flags;
    }
    return await_output(start_process(argv), "serving");
}

struct process *check_exit(struct process *process, int status, const char *text, const char *file,
                           int line)
{
    finish(process);
    cr_assert(process->status == status && strstr(status ? process->err : process->out, text),
              "%s:%d: expected status %d and '%s', got %d:\n%s%s", file, line, status, text,
              process->status, process->out, process->err);
    return process;
}

int count_lines(const char *text)
{
    int lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

static void release_json(void *object)
{
    json_object_put(object);
}

json_object *json_line(const char *text, int index)
{
    const char *line = text;
    for (; index > 0 && *line; line++)
        index -= *line == '\n';
    json_object *object = json_tokener_parse(text_of("%.*s", (int)strcspn(line, "\n"), line));
    cr_assert(object, "no such line of JSON in:\n%s", text);
    return keep(object, release_json);
}

json_object *json_member(json_object *object, const char *key)
{
    json_object *member = NULL;
    cr_assert(json_object_object_get_ex(object, key, &member), "no '%s' in %s", key,
              json_object_to_json_string(object));
    return member;
}
