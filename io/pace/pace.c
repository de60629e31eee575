#include "io/pace/pace.h"

#include <poll.h>
#include <sys/prctl.h>

#include "shm/segment/clock.h"

enum { TIMEOUT, UPDATE, READABLE };

int pacer_open(struct pacer *pacer, int watched_fd)
{
    *pacer = (struct pacer){.timeout_at = NEVER, .watched = watched_fd};
    int status = io_uring_queue_init(8, &pacer->ring, 0);
    pacer->uses_uring = status == 0;
    if (!pacer->uses_uring)
        prctl(PR_SET_TIMERSLACK, 1); /* ppoll would be 50 us later still */
    return status;
}

void pacer_close(struct pacer *pacer)
{
    if (pacer->uses_uring)
        io_uring_queue_exit(&pacer->ring);
    pacer->uses_uring = false;
}

static bool sleep_in_ppoll(const struct pacer *pacer, int64_t until_ns)
{
    int64_t left = later(until_ns - read_clock(CLOCK_MONOTONIC), 0);
    struct timespec timeout = to_timespec(left);
    struct pollfd watched = {pacer->watched, POLLIN, 0};
    return ppoll(&watched, 1, until_ns == NEVER ? NULL : &timeout, NULL) > 0;
}

/* An earlier timeout that is still in flight is left alone: waking too soon costs only a pass. */
static void request_timeout(struct pacer *pacer, int64_t until_ns)
{
    if (until_ns >= pacer->timeout_at)
        return;
    struct io_uring_sqe *request = io_uring_get_sqe(&pacer->ring);
    bool in_flight = pacer->timeout_at != NEVER;
    pacer->timeout = (struct __kernel_timespec){until_ns / SECOND, until_ns % SECOND};
    pacer->timeout_at = until_ns;
    if (in_flight)
        io_uring_prep_timeout_update(request, &pacer->timeout, TIMEOUT, IORING_TIMEOUT_ABS);
    else
        io_uring_prep_timeout(request, &pacer->timeout, 0, IORING_TIMEOUT_ABS);
    io_uring_sqe_set_data64(request, in_flight ? UPDATE : TIMEOUT);
}

static void request_poll(struct pacer *pacer)
{
    if (pacer->polling || pacer->watched < 0)
        return;
    struct io_uring_sqe *request = io_uring_get_sqe(&pacer->ring);
    io_uring_prep_poll_add(request, pacer->watched, POLLIN);
    io_uring_sqe_set_data64(request, READABLE);
    pacer->polling = true;
}

bool pacer_sleep(struct pacer *pacer, int64_t until_ns)
{
    if (!pacer->uses_uring)
        return sleep_in_ppoll(pacer, until_ns);
    request_timeout(pacer, until_ns);
    request_poll(pacer);
    /* An update completes at once, and is not what we are waiting for. If it fails, the timeout
     * has already fired. */
    for (bool woken = false; !woken && io_uring_submit_and_wait(&pacer->ring, 1) >= 0;) {
        struct io_uring_cqe *done;
        woken = !io_uring_cq_ready(&pacer->ring); /* by a signal */
        while (io_uring_peek_cqe(&pacer->ring, &done) == 0) {
            woken |= done->user_data != UPDATE;
            pacer->polling &= done->user_data != READABLE;
            if (done->user_data == TIMEOUT)
                pacer->timeout_at = NEVER;
            io_uring_cqe_seen(&pacer->ring, done);
        }
    }
    return pacer->watched >= 0 && !pacer->polling;
}
