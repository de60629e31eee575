/* The little that the examples share. */
#pragma once

#include <duering.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#define MS INT64_C(1000000)

/* Passes a result through, or ends the program with the cause of the failure. */
static inline int must(int result)
{
    if (result < 0)
        errx(1, "%s", due_explain(result));
    return result;
}

/* For event loops: how long poll or epoll_wait may sleep, with due_fd among its descriptors. */
static inline int sleep_limit_ms(due_client *client)
{
    int64_t limit_ns = due_before_sleep(client);
    if (limit_ns == DUE_ENODAEMON) /* timers are kept, and come once a daemon is back */
        warnx("%s", due_explain(DUE_ENODAEMON));
    else if (limit_ns < 0)
        must((int)limit_ns);
    return limit_ns > 0 ? -1 : 0; /* the descriptor wakes us in time */
}
