duering(3)

# NAME

duering - timers in shared memory that outlive, cross and watch processes

# SYNOPSIS

```
#include <duering.h>

cc app.c $(pkg-config --cflags --libs duering)
```

# DESCRIPTION

An _instance_ is a shared-memory segment and the daemon that serves it; see *duering-serve*(1). A _client_ is one thread's attachment to it. Any client arms timers to any _channel_, and each channel has one reader at a time.

A one-shot timer is delivered once or cancelled once, and never early. That holds when a client or the daemon is killed.

Times are *int64_t* nanoseconds, on *CLOCK_MONOTONIC* unless a spec names another clock. Zero is the default of every field. Calls return 0 or a count, or a negative code. A client belongs to one thread at a time; in a forked child its calls return *DUE_EFORKED*, except that *due_now*(3) and the other clock calls work, and *due_close*(3) affects only the child. After *duering destroy* they return *DUE_EDESTROYED*.

Each call has a page under its own name. They are grouped as follows.

[[ *due_open*(3)
:[ clients, channels and health
|  *due_arm*(3)
:  arm, cancel, rearm and acknowledge
|  *due_poll*(3)
:  poll, dispatch, wait and event loops
|  *due_find_key*(3)
:  keys and groups
|  *due_calendar_open*(3)
:  cron schedules
|  *due_now*(3)
:  clocks
|  *due_lookup*(3)
:  pending timers
|  *due_sync*(3)
:  durability
|  *due_retrier_open*(3)
:  retries and dead letters
|  *due_sim_open*(3)
:  the simulated clock
|  *due_strerror*(3)
:  error codes

# ENVIRONMENT

The library reads the same variables as *duering*(1).

# EXAMPLE

```
due_client *client;
due_event event;
int code = due_open(NULL, "orders", NULL, &client);
if (code == 0)
    code = due_arm(client, &(due_spec){.after = 5000000, .tag = 42}, NULL);
if (code == 0)
    code = due_wait(client, &event, 1, -1);
if (code < 0)
    fprintf(stderr, "%s\\n", due_explain(code));
```

# SEE ALSO

*duering*(1)
