/* Starts, measures and stops the processes that a benchmark needs. */
#include "bench/harness/instance.h"

#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t fork_on(int64_t cpu)
{
    pid_t child = fork();
    require(child >= 0, "fork: %m");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pin_to(cpu);
    }
    return child;
}

/* A daemon pins its own firing thread. Its other threads may use whatever else the host has. */
static void avoid_reader_cpu(void)
{
    cpu_set_t set;
    memset(&set, 0xff, sizeof set);
    CPU_CLR((size_t)setting("reader_cpu"), &set);
    CPU_SET((size_t)setting("daemon_cpu"), &set);
    require(sched_setaffinity(0, sizeof set, &set) == 0, "sched_setaffinity: %m");
}

pid_t spawn(const char *const *argv, int output)
{
    pid_t child = fork_on(setting("daemon_cpu"));
    if (child == 0) {
        avoid_reader_cpu();
        dup2(output, STDOUT_FILENO);
        execvp(argv[0], (char *const *)argv);
        err(1, "%s", argv[0]);
    }
    return child;
}

void await_success(pid_t child)
{
    int status = 0;
    require(waitpid(child, &status, 0) == child && status == 0, "a child process failed");
}

void kill_and_reap(pid_t child)
{
    require(waitpid(child, NULL, WNOHANG) == 0, "a child process ended before its time");
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

int64_t process_cpu_ns(pid_t process)
{
    clockid_t clock;
    require(clock_getcpuclockid(process, &clock) == 0, "process %d is gone", process);
    return read_clock(clock);
}

static char *join_path(const char *directory, const char *name)
{
    char *path;
    require(directory && asprintf(&path, "%s/%s", directory, name) > 0, "no place for %s", name);
    return path;
}

char *scratch_path(const char *name)
{
    return join_path(setting_text("scratch"), name);
}

static char *segment_path(void)
{
    return join_path(getenv("DUERING_DIR"), "duering.default/segment");
}

static void await_serving(pid_t daemon)
{
    const due_options options = {.flags = DUE_OPEN_LAZY};
    int64_t give_up_ns = now_ns() + PATIENCE_NS;
    due_client *client;
    while (due_open(NULL, NULL, &options, &client) < 0) {
        require(waitpid(daemon, NULL, WNOHANG) == 0, "the daemon ended instead of serving");
        require(now_ns() < give_up_ns, "the daemon does not serve");
        sleep_until(now_ns() + MS);
    }
    due_close(client);
}

static void report_page_size(void)
{
    char *path = segment_path();
    struct statfs system;
    require(statfs(path, &system) == 0, "%s: %m", path);
    report("hugepages", system.f_type == HUGETLBFS_MAGIC);
    free(path);
}

/* One client may fill nine tenths of a table, and every client keeps a reserve. */
int64_t instance_table_size(int64_t slots)
{
    return slots + slots / 8 + 65536;
}

pid_t instance_serve(int64_t slots, unsigned how)
{
    require(getenv("DUERING_DIR"), "DUERING_DIR must name a private directory");
    char timers[24];
    snprintf(timers, sizeof timers, "%lld", (long long)instance_table_size(slots));
    char *state = scratch_path("state");
    const char *argv[12] = {setting_text("duering"),    "serve",    "--cpu",
                            setting_text("daemon_cpu"), "--timers", timers};
    size_t count = 6;
    if (!setting_is("serve", "")) {
        argv[count++] = setting_text("serve");
    }
    if (how & SERVE_DURABLE) {
        argv[count++] = "--state-dir";
        argv[count++] = state;
    }
    if (how & SERVE_STANDBY) {
        argv[count] = "--standby";
    }
    pid_t daemon = spawn(argv, STDERR_FILENO);
    free(state);
    await_serving(daemon);
    report_page_size();
    return daemon;
}

due_client *instance_open(const char *channel)
{
    due_client *client;
    must(due_open(NULL, channel, NULL, &client));
    return client;
}

int64_t instance_bytes(void)
{
    char *path = segment_path();
    struct stat status;
    require(stat(path, &status) == 0, "%s: %m", path);
    free(path);
    return status.st_size;
}

void instance_destroy(void)
{
    const char *argv[] = {setting_text("duering"), "destroy", "--force", NULL};
    await_success(spawn(argv, STDERR_FILENO));
}
