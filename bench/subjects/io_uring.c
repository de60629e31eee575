/*
 * Bare io_uring timeouts. Arms and cancels are queued, and go to the kernel together at the next
 * poll. A poll that has nothing to submit makes no system call.
 */
#include "bench/subjects/subject.h"

#include <liburing.h>
#include <string.h>

/* A request carries its timer's id, and above it a generation that each cancel moves on. */
#define NEXT_GENERATION (UINT64_C(1) << 32)
#define REMOVAL UINT64_MAX
#define SUBMISSIONS 1024

static struct io_uring ring;
static uint64_t *names;
static struct __kernel_timespec times[SUBMISSIONS]; /* the kernel reads them at submission */

void subject_open(uint32_t count)
{
    struct io_uring_params parameters = {.flags = IORING_SETUP_CQSIZE, .cq_entries = 65536};
    int result = io_uring_queue_init_params(SUBMISSIONS, &ring, &parameters);
    require(result == 0, "io_uring is refused: %s", strerror(-result));
    io_uring_register_ring_fd(&ring);
    names = allocate(count, sizeof *names);
    for (uint32_t id = 0; id < count; id++) {
        names[id] = id;
    }
}

static struct io_uring_sqe *next_request(void)
{
    if (io_uring_sq_space_left(&ring) == 0) {
        io_uring_submit(&ring);
    }
    struct io_uring_sqe *request = io_uring_get_sqe(&ring);
    require(request, "the submission queue stays full");
    return request;
}

static void queue_timeout(uint32_t id, unsigned flags, int64_t ns)
{
    struct io_uring_sqe *request = next_request();
    struct __kernel_timespec *time = &times[request - ring.sq.sqes];
    *time = (struct __kernel_timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
    io_uring_prep_timeout(request, time, 0, flags);
    io_uring_sqe_set_data64(request, names[id]);
}

void subject_arm_after(uint32_t id, int64_t delay_ns)
{
    queue_timeout(id, 0, delay_ns);
}

void subject_arm_at(uint32_t id, int64_t at_ns, int64_t now)
{
    (void)now;
    queue_timeout(id, IORING_TIMEOUT_ABS, at_ns);
}

void subject_cancel(uint32_t id)
{
    struct io_uring_sqe *request = next_request();
    io_uring_prep_timeout_remove(request, names[id], 0);
    io_uring_sqe_set_data64(request, REMOVAL);
    io_uring_sqe_set_flags(request, IOSQE_CQE_SKIP_SUCCESS);
    names[id] += NEXT_GENERATION;
}

static void collect(void)
{
    unsigned head;
    unsigned count = 0;
    struct io_uring_cqe *completion;
    io_uring_for_each_cqe(&ring, head, completion)
    {
        uint64_t name = completion->user_data;
        if (name != REMOVAL && names[(uint32_t)name] == name) {
            require(completion->res == -ETIME, "a timeout failed: %s", strerror(-completion->res));
            on_timer((uint32_t)name);
        }
        count++;
    }
    io_uring_cq_advance(&ring, count);
}

void subject_poll(void)
{
    if (io_uring_sq_ready(&ring) > 0 || io_uring_cq_has_overflow(&ring)) {
        io_uring_submit(&ring);
    }
    collect();
}

void subject_wait(void)
{
    io_uring_submit_and_wait(&ring, 1);
    collect();
}
