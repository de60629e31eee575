/* Child processes, and a real `duering serve` in the private $DUERING_DIR that the driver made. */
#pragma once

#include "bench/harness/harness.h"

#include <duering.h>
#include <sys/types.h>

/* Passes a libduering result on, or ends the program with its cause. */
static inline int must(int result)
{
    require(result >= 0, "%s", due_explain(result));
    return result;
}

/* fork, with the child on `cpu` and bound to die with its parent. */
pid_t fork_on(int64_t cpu);

/* Runs a program away from the reader's CPU, with its standard output on `output`. */
pid_t spawn(const char *const *argv, int output);

void await_success(pid_t child);
void kill_and_reap(pid_t child);
int64_t process_cpu_ns(pid_t process);

/* A path in this run's own directory on disk. */
char *scratch_path(const char *name);

enum { SERVE_DURABLE = 1 << 0, SERVE_STANDBY = 1 << 1 };

/*
 * Starts a daemon in which one client can fill `slots`. Settings are its defaults, apart from the
 * one flag in the `serve` setting. Returns once the instance is served.
 */
pid_t instance_serve(int64_t slots, unsigned how);

due_client *instance_open(const char *channel);

/* The size of the shared memory, and the --timers that it was made for. */
int64_t instance_bytes(void);
int64_t instance_table_size(int64_t slots);

/* Removes the shared memory of a stopped instance, as a reboot would. */
void instance_destroy(void);
