/*
 * What the parts of duering._native share.
 *
 * A due_client is for one thread at a time, and here the GIL is what ensures it: every library call
 * on a client is made with the GIL held, and only plain sleeps release it. Converting an argument
 * may run Python code, so a method converts all of them first and takes its handle last.
 */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <duering.h>
#include <stdbool.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof(__typeof__(*(array)))))
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))
#define FAST_ARGUMENTS PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames
#define FAST (METH_FASTCALL | METH_KEYWORDS)

/* ---- module.c ---- */

/* Raises the exception of a DUE_E* code, and returns NULL. */
PyObject *raise_code(int code);
PyObject *raise_exists(due_timer first);

static inline PyObject *none_or_raise(int code)
{
    return code < 0 ? raise_code(code) : Py_NewRef(Py_None);
}

/* True, or False for the one code that is an answer rather than a fault. */
static inline PyObject *bool_or_raise(int code, int means_false)
{
    return code < 0 && code != means_false ? raise_code(code) : PyBool_FromLong(code >= 0);
}

/* ---- convert.c: each returns false with an exception set, and leaves `out` alone for NULL ---- */

enum { PARAMETERS_MAX = 24 };

typedef struct signature {
    const char *function;
    int required;   /* the first so many parameters */
    int positional; /* likewise */
    const char *names[PARAMETERS_MAX];
    PyObject *interned[PARAMETERS_MAX];
} signature;

/* Sorts arguments into `values`, which start as NULL. An optional one that is None stays so. */
bool unpack(signature *form, FAST_ARGUMENTS, PyObject **values);

bool convert_start(void);
bool to_u64(PyObject *value, const char *name, uint64_t *out);
bool to_u32(PyObject *value, const char *name, uint32_t *out);
bool to_duration(PyObject *value, const char *name, int64_t *out);
bool to_text(PyObject *value, const char *name, const char **out);
bool to_flag(PyObject *value, uint32_t flag, uint32_t *flags);

/* The library reads 0 as "left out", which is not what a caller who passes it means. */
bool is_not_zero(PyObject *value, const char *name, int64_t converted);

/* Nanoseconds on some clock, or an aware datetime as nanoseconds of UTC. */
bool to_time(PyObject *value, const char *name, int64_t *out);
bool is_datetime(PyObject *value);

/* ---- client.c ---- */

typedef struct client_object {
    PyObject ob_base;
    due_client *handle;                   /* NULL once closed */
    struct simulation_object *simulation; /* or NULL */
    pid_t opener;
    int sleep_fd;     /* an epoll of due_fd and wake_fd, or -1 until somebody sleeps */
    int wake_fd;      /* ends a sleep whose timeout another thread or task has made too long */
    bool may_sleep;   /* somebody was told to sleep, and has not been woken through wake_fd */
    bool wake_unread; /* wake_fd is readable */
} client_object;

extern PyTypeObject client_type;

/* NULL, with an exception set, for a closed client. */
due_client *handle_of(client_object *self);

/* A channel's name or number. */
bool to_channel(client_object *self, PyObject *value, due_channel *out);

/* ---- timers.c ---- */

PyObject *client_arm(client_object *self, FAST_ARGUMENTS);
PyObject *client_cancel(client_object *self, PyObject *timer);
PyObject *client_rearm(client_object *self, FAST_ARGUMENTS);
PyObject *client_ack(client_object *self, PyObject *timer);
PyObject *client_set_urgent(client_object *self, FAST_ARGUMENTS);
PyObject *client_find_key(client_object *self, FAST_ARGUMENTS);
PyObject *client_cancel_key(client_object *self, FAST_ARGUMENTS);
PyObject *client_cancel_group(client_object *self, PyObject *group);
PyObject *client_close_group(client_object *self, PyObject *group);
PyObject *client_reopen_group(client_object *self, PyObject *group);
PyObject *client_set_group_urgent(client_object *self, FAST_ARGUMENTS);
PyObject *client_lookup(client_object *self, PyObject *timer);
PyObject *client_list_from(client_object *self, FAST_ARGUMENTS);

/* ---- reading.c ---- */

void wake_sleepers(client_object *self);
PyObject *client_poll(client_object *self, FAST_ARGUMENTS);
PyObject *client_wait(client_object *self, FAST_ARGUMENTS);
PyObject *client_fileno(client_object *self, PyObject *unused);
PyObject *client_before_sleep(client_object *self, PyObject *unused);
PyObject *client_sync(client_object *self, FAST_ARGUMENTS);
PyObject *client_sync_start(client_object *self, PyObject *unused);
PyObject *client_sync_poll(client_object *self, PyObject *ticket);

/* ---- records.c: making one runs no Python code, so the library's payloads stay valid ---- */

typedef struct event_object {
    PyObject ob_base;
    PyObject *payload;
    due_event event;
} event_object;

extern PyTypeObject event_type, info_type;

PyObject *new_event(const due_event *event);
PyObject *new_info(const due_info *info);

/* Takes over `item`, which may be NULL. */
bool append_new(PyObject *list, PyObject *item);

/* ---- calendar.c, simulation.c, retrier.c ---- */

typedef struct calendar_object {
    PyObject ob_base;
    due_calendar *handle;
} calendar_object;

typedef struct simulation_object {
    PyObject ob_base;
    due_sim *handle; /* NULL once closed */
} simulation_object;

extern PyTypeObject calendar_type, simulation_type, retrier_type;

due_sim *simulation_of(simulation_object *self);
