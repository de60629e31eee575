/*
 * A private instance for one test, and the processes that use it. A suite starts with
 *
 *     TestSuite(name, .init = sandbox_open, .fini = sandbox_close, .timeout = 60);
 *
 * A call that fails ends the test. What a call returns lasts until sandbox_close.
 */
#pragma once

#include <criterion/criterion.h>
#include <json-c/json.h>
#include <stdbool.h>
#include <string.h>
#include <sys/types.h>

#define DUERING_PROGRAM BUILD_DIR "/duering"

/* Makes an empty directory on tmpfs and points $DUERING_DIR at it. */
void sandbox_open(void);

/* Kills the processes that were started here, and removes the directory. */
void sandbox_close(void);

const char *sandbox_path(const char *name);

/* Mounts a tmpfs of 1 MiB that only this test sees, and returns its path; or skips the test. */
const char *sandbox_small_disk(const char *name);

/* Writes a file in the sandbox, and returns its path. */
const char *sandbox_file(const char *name, const char *text);

__attribute__((format(printf, 1, 2))) char *text_of(const char *format, ...);

struct process {
    pid_t pid;
    int status;      /* -1 while it runs; then its exit status, or 128 + its signal */
    const char *out; /* what it had printed at the last await_output or finish */
    const char *err;
};

/* argv[0] is looked for in $PATH. The process dies with the test. */
struct process *start_process(const char *const *argv);

/* Turns what waitpid gives into the exit status, or 128 + the fatal signal. */
int exit_status_of(int wait_status);

/* Waits for the exit. Returns `process`. */
struct process *finish(struct process *process);
struct process *stop_process(struct process *process, int signal);

/* Waits until `text` is on its stdout or stderr. Returns `process`. */
struct process *await_output(struct process *process, const char *text);

struct process *start_daemon_with(const char *const *flags);

#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__ __VA_OPT__(, ) NULL})
#define start_duering(...) start_process(ARGUMENTS(DUERING_PROGRAM __VA_OPT__(, ) __VA_ARGS__))
#define run_duering(...) finish(start_duering(__VA_ARGS__))

/*
 * Returns once it serves: 4,096 slots, 8 clients, and hugepages as $DUERING_TEST_HUGEPAGES says, or
 * off. Further flags override these.
 */
#define start_daemon(...) start_daemon_with(ARGUMENTS(__VA_ARGS__))

/* Checks the exit status, and that `text` is on stdout after a 0, or on stderr after another. */
#define expect_exit(process, status, text) check_exit(process, status, text, __FILE__, __LINE__)
struct process *check_exit(struct process *process, int status, const char *text, const char *file,
                           int line);

int count_lines(const char *text);

/* Parses line `index`, from 0. */
json_object *json_line(const char *text, int index);

/* The member must exist. */
json_object *json_member(json_object *object, const char *key);
#define json_int(object, key) json_object_get_int64(json_member(object, key))
#define json_text(object, key) json_object_get_string(json_member(object, key))
