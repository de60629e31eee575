/* Sleeping on a word of shared memory until another process changes it. */
#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shm/segment/clock.h"

/* Returns at once unless the word is still `seen`, and may return early. NEVER: no limit. */
static inline void futex_await(const uint32_t *word, uint32_t seen, int64_t timeout_ns)
{
    struct timespec timeout = to_timespec(timeout_ns);
    syscall(SYS_futex, word, FUTEX_WAIT, seen, timeout_ns == NEVER ? NULL : &timeout, NULL, 0);
}

static inline void futex_ring(uint32_t *word)
{
    FETCH_ADD(*word, 1); /* pairs with the acquire that gives a sleeper its `seen` */
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
