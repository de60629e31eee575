/*
 * The Client's methods that read events or block. They sleep outside the library, with the GIL
 * released, so other threads may use the client meanwhile.
 */
#include "io/python/src/extension.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { BATCH = 64, SYNC_PAUSE_MIN_NS = 50000, SYNC_PAUSE_MAX_NS = 2000000 };

/* The library cannot know that a client which arms for itself is asleep in another thread. */
void wake_sleepers(client_object *self)
{
    if (!self->may_sleep)
        return;
    self->may_sleep = false;
    self->wake_unread = eventfd_write(self->wake_fd, 1) == 0;
}

static bool watch(int epoll_fd, int fd)
{
    struct epoll_event readable = {.events = EPOLLIN};
    return fd >= 0 && epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &readable) == 0;
}

static bool open_descriptors(client_object *self)
{
    if (!handle_of(self))
        return false;
    int library_fd = due_fd(self->handle);
    if (library_fd < 0) {
        raise_code(library_fd);
        return false;
    }
    if (self->sleep_fd >= 0)
        return true;
    int sleep_fd = epoll_create1(EPOLL_CLOEXEC);
    int wake_fd = sleep_fd < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (watch(sleep_fd, wake_fd) && watch(sleep_fd, library_fd)) {
        self->sleep_fd = sleep_fd;
        self->wake_fd = wake_fd;
        return true;
    }
    PyErr_SetFromErrno(PyExc_OSError);
    if (sleep_fd >= 0)
        close(sleep_fd);
    if (wake_fd >= 0)
        close(wake_fd);
    return false;
}

/* The nanoseconds that a sleep may last, or -1 with an exception set. */
static int64_t prepare_sleep(client_object *self)
{
    if (!open_descriptors(self))
        return -1;
    eventfd_t wakes;
    if (self->wake_unread)
        eventfd_read(self->wake_fd, &wakes);
    self->wake_unread = false;
    self->may_sleep = true;
    int64_t allowed_ns = due_before_sleep(self->handle);
    if (allowed_ns >= 0)
        return allowed_ns;
    raise_code((int)allowed_ns);
    return -1;
}

/* `fd` may be -1. False if a signal's handler raised. */
static bool sleep_on(int fd, int64_t length_ns)
{
    struct pollfd readable = {.fd = fd, .events = POLLIN};
    struct timespec length = {length_ns / 1000000000, length_ns % 1000000000};
    PyThreadState *thread = PyEval_SaveThread();
    ppoll(&readable, 1, &length, NULL);
    PyEval_RestoreThread(thread);
    return PyErr_CheckSignals() == 0;
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static bool to_limit(PyObject *value, int *out)
{
    uint64_t limit = BATCH;
    if (!to_u64(value, "limit", &limit))
        return false;
    if (!limit)
        PyErr_SetString(PyExc_ValueError, "limit must be 1 or more");
    *out = limit < INT_MAX ? (int)limit : INT_MAX;
    return limit > 0;
}

/* As elsewhere in Python, a negative timeout has run out already. */
static bool to_timeout(PyObject *value, int64_t *out)
{
    *out = DUE_NEVER;
    if (!to_duration(value, "timeout", out))
        return false;
    *out = *out < 0 ? 0 : *out;
    return true;
}

/*
 * Appends up to `limit` events, the first batch by due_wait unless `wait_ns` is negative. Returns
 * how many, or -1 with an exception set.
 */
static int collect(client_object *self, PyObject *list, int limit, int64_t wait_ns)
{
    if (!handle_of(self))
        return -1;
    due_event events[BATCH];
    int total = 0;
    int count;
    do {
        int room = (int)least(limit - total, BATCH);
        count = total || wait_ns < 0 ? due_poll(self->handle, events, room)
                                     : due_wait(self->handle, events, room, wait_ns);
        if (count == DUE_ENOTPENDING) /* a simulation with nothing left to fire */
            break;
        if (count < 0 && !total) {
            raise_code(count);
            return -1;
        }
        for (int i = 0; i < count; i++, total++)
            if (!append_new(list, new_event(&events[i])))
                return -1;
    } while (count == BATCH && total < limit);
    return total;
}

PyObject *client_poll(client_object *self, FAST_ARGUMENTS)
{
    static signature form = {"poll", 0, 1, {"limit"}};
    PyObject *value = NULL;
    int limit;
    if (!unpack(&form, args, nargs, kwnames, &value) || !to_limit(value, &limit))
        return NULL;
    PyObject *list = PyList_New(0);
    if (list && collect(self, list, limit, -1) < 0)
        Py_CLEAR(list);
    return list;
}

static int wait_live(client_object *self, PyObject *list, int limit, int64_t timeout_ns)
{
    int64_t start_ns = due_now(NULL);
    for (;;) {
        int64_t left_ns = timeout_ns - (due_now(NULL) - start_ns);
        if (left_ns <= 0) /* due_wait knows whether to report a dead daemon in place of nothing */
            return collect(self, list, limit, 0);
        int count = collect(self, list, limit, -1);
        if (count)
            return count;
        int64_t allowed_ns = prepare_sleep(self);
        if (allowed_ns < 0 || !sleep_on(self->sleep_fd, least(allowed_ns, left_ns)))
            return -1;
    }
}

PyObject *client_wait(client_object *self, FAST_ARGUMENTS)
{
    static signature form = {"wait", 0, 2, {"timeout", "limit"}};
    PyObject *values[2] = {0};
    int64_t timeout_ns;
    int limit;
    if (!unpack(&form, args, nargs, kwnames, values) || !to_timeout(values[0], &timeout_ns) ||
        !to_limit(values[1], &limit))
        return NULL;
    PyObject *list = PyList_New(0);
    if (list && (self->simulation ? collect : wait_live)(self, list, limit, timeout_ns) < 0)
        Py_CLEAR(list);
    return list;
}

PyObject *client_fileno(client_object *self, PyObject *Py_UNUSED(unused))
{
    return open_descriptors(self) ? PyLong_FromLong(self->sleep_fd) : NULL;
}

PyObject *client_before_sleep(client_object *self, PyObject *Py_UNUSED(unused))
{
    int64_t allowed_ns = prepare_sleep(self);
    return allowed_ns < 0 ? NULL : PyLong_FromLong(allowed_ns);
}

PyObject *client_sync(client_object *self, FAST_ARGUMENTS)
{
    static signature form = {"sync", 0, 1, {"timeout"}};
    PyObject *value = NULL;
    int64_t timeout_ns;
    uint64_t ticket;
    if (!unpack(&form, args, nargs, kwnames, &value) || !to_timeout(value, &timeout_ns) ||
        !handle_of(self))
        return NULL;
    int64_t start_ns = due_now(NULL);
    int code = due_sync_start(self->handle, &ticket);
    while (code >= 0 && (code = due_sync_poll(self->handle, ticket)) == 0) {
        int64_t waited_ns = due_now(NULL) - start_ns;
        if (waited_ns >= timeout_ns)
            return raise_code(DUE_ETIMEDOUT);
        if (!sleep_on(-1, least(SYNC_PAUSE_MIN_NS + waited_ns / 8, SYNC_PAUSE_MAX_NS)) ||
            !handle_of(self))
            return NULL;
    }
    return none_or_raise(code);
}

PyObject *client_sync_start(client_object *self, PyObject *Py_UNUSED(unused))
{
    uint64_t ticket;
    if (!handle_of(self))
        return NULL;
    int code = due_sync_start(self->handle, &ticket);
    return code < 0 ? raise_code(code) : PyLong_FromUnsignedLong(ticket);
}

PyObject *client_sync_poll(client_object *self, PyObject *ticket)
{
    uint64_t number = 0;
    if (!to_u64(ticket, "ticket", &number) || !handle_of(self))
        return NULL;
    int code = due_sync_poll(self->handle, number);
    return code < 0 ? raise_code(code) : PyBool_FromLong(code);
}
