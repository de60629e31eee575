/* Sleeps until an absolute monotonic time, or until a descriptor is readable. For one thread. */
#pragma once

#include <liburing.h>
#include <stdbool.h>
#include <stdint.h>

struct pacer {
    struct io_uring ring;
    struct __kernel_timespec timeout;
    int64_t timeout_at; /* of the one timeout in flight, or INT64_MAX */
    int watched;
    bool polling, uses_uring;
};

/*
 * `watched_fd` may be negative. Returns 0, or the negative errno with which the kernel refused
 * io_uring: the pacer then works all the same, through ppoll.
 */
int pacer_open(struct pacer *pacer, int watched_fd);
void pacer_close(struct pacer *pacer);

/* INT64_MAX is no limit. May return early. True if the descriptor is readable. */
bool pacer_sleep(struct pacer *pacer, int64_t until_ns);
