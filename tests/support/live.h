/* Clients of the sandbox's real instance, in the test's own process and in forked ones. */
#pragma once

#include <signal.h>
#include <unistd.h>

#include "core/nanos.h"
#include "shm/segment/instance.h"
#include "tests/support/expect.h"
#include "tests/support/harness.h"

#define PATIENCE (30 * SECOND)

/* True under `make soak`. */
bool soaking(void);

/* A suite's .fini in place of sandbox_close: also ends the clients and children made here. */
void live_close(void);

due_client *open_client(const char *channel);
void close_client(due_client *client);

/* These three are safe in a child, which exits if one fails. */
due_client *open_in_child(const char *channel);
due_channel channel_named(due_client *client, const char *name); /* declares it if need be */
due_timer arm_live(due_client *client, due_spec spec);

/* Waits through daemon restarts, and checks that the event is not early. */
due_event await_event(due_client *client);

/* Returns 0 in the child, which dies with the test, and must end through _exit. */
pid_t fork_child(void);

/* Sends the signal, unless 0, and returns the exit status, or 128 + the fatal signal. */
int reap_child(pid_t child, int signal);

/* Zeroed memory that forked children share. */
void *shared_memory(size_t size);

/* Waits until a child has made `*flag` non-zero. */
void await_flag(const uint64_t *flag);

/* Maps the instance's segment, until instance_unmap. */
struct segment map_segment(void);

/* With all clients gone, no slot, piece, key or place is in use, and all slots are findable. */
void expect_nothing_leaked(void);
