/* Commands that are cut short, files that vanish under a daemon, and a host that runs short. */
#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "shm/client/client.h"
#include "tests/support/live.h"

TestSuite(mishaps, .init = sandbox_open, .fini = live_close, .timeout = 120);

#define HOUR (3600 * SECOND)

static struct process *serve_durably(void)
{
    return start_daemon("--state-dir", sandbox_path("state"));
}

static due_timer arm_and_sync(due_client *client)
{
    due_timer timer = arm_live(client, (due_spec){.after = HOUR, .flags = DUE_DURABLE});
    expect_code(due_sync(client, PATIENCE), 0);
    return timer;
}

Test(mishaps, a_daemon_starts_afresh_after_a_destroy_that_was_killed)
{
    struct instance instance;
    struct segment segment;
    struct process *daemon = serve_durably();
    due_client *old = open_client("desk");
    due_timer timer = arm_and_sync(old);
    stop_process(daemon, SIGTERM);
    expect_code(due_wait(old, &(due_event){0}, 1, -1), DUE_ENODAEMON);
    struct pollfd sleeper = {due_fd(old), POLLIN, 0};
    cr_assert(due_before_sleep(old) > 0 && poll(&sleeper, 1, 0) == 0);
    expect_code(instance_open(&instance, NULL), 0);
    expect_code(instance_map(&instance, &segment), 0);
    STORE(segment.pulse->destroyed, 1); /* its first step */
    instance_unmap(&segment);
    instance_close(&instance);
    serve_durably();
    expect_code(due_cancel(open_client("desk"), timer), 0);
    cr_assert_eq(poll(&sleeper, 1, 0), 1);
    expect_code(due_poll(old, &(due_event){0}, 1), DUE_EDESTROYED);
}
