/* The C interface on a live instance, as an application uses and misuses it. */
#include "tests/support/live.h"

TestSuite(library, .init = sandbox_open, .fini = live_close, .timeout = 60);

Test(library, a_channels_name_needs_somewhere_to_go)
{
    start_daemon();
    expect_code(due_channel_name(open_client("desk"), 0, NULL), DUE_EINVAL);
}
