/* The Retrier type: a retry policy, bound to the client that reads the events. */
#include "io/python/src/extension.h"

typedef struct retrier_object {
    PyObject ob_base;
    client_object *client;
    due_retrier *handle;
} retrier_object;

static bool to_policy(PyObject *args, PyObject *kwargs, client_object **client,
                      due_retry_policy *policy)
{
    static char *names[] = {"client",       "min_delay", "max_delay",   "attempt_cost",
                            "max_attempts", "seed",      "dead_letter", "learn",
                            "factor",       "jitter",    NULL};
    PyObject *values[7] = {0};
    policy->jitter = 0.5;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O!|$OOOOOOOdd:Retrier", names, &client_type,
                                     client, &values[0], &values[1], &values[2], &values[3],
                                     &values[4], &values[5], &values[6], &policy->factor,
                                     &policy->jitter))
        return false;
    for (int i = 0; i < COUNT(values); i++)
        values[i] = values[i] == Py_None ? NULL : values[i];
    policy->flags = policy->jitter == 0 ? DUE_RETRY_NO_JITTER : 0;
    return to_duration(values[0], "min_delay", &policy->min_delay) &&
           to_duration(values[1], "max_delay", &policy->max_delay) &&
           to_duration(values[2], "attempt_cost", &policy->attempt_cost) &&
           to_u32(values[3], "max_attempts", &policy->max_attempts) &&
           to_u64(values[4], "seed", &policy->seed) &&
           to_channel(*client, values[5], &policy->dead_letter) &&
           to_flag(values[6], DUE_RETRY_LEARN, &policy->flags);
}

static PyObject *retrier_new(PyTypeObject *type, PyObject *args, PyObject *kwargs)
{
    client_object *client;
    due_retry_policy policy = {0};
    if (!to_policy(args, kwargs, &client, &policy))
        return NULL;
    retrier_object *self = (retrier_object *)type->tp_alloc(type, 0);
    if (!self)
        return NULL;
    self->client = (client_object *)Py_NewRef(client);
    int code = due_retrier_open(&policy, &self->handle);
    if (code >= 0)
        return (PyObject *)self;
    raise_code(code);
    Py_DECREF(self);
    return NULL;
}

static int retrier_traverse(retrier_object *self, visitproc visit, void *arg)
{
    Py_VISIT(self->client);
    return 0;
}

static void retrier_dealloc(retrier_object *self)
{
    PyObject_GC_UnTrack(self);
    due_retrier_close(self->handle);
    Py_DECREF(self->client);
    Py_TYPE(self)->tp_free(self);
}

/* The event that a report is about, or NULL with an exception set. */
static const due_event *to_report(retrier_object *self, signature *form, FAST_ARGUMENTS,
                                  uint64_t *kind)
{
    PyObject *values[2] = {0};
    if (!unpack(form, args, nargs, kwnames, values) || !to_u64(values[1], "kind", kind) ||
        !handle_of(self->client))
        return NULL;
    if (Py_IS_TYPE(values[0], &event_type))
        return &((event_object *)values[0])->event;
    PyErr_SetString(PyExc_TypeError, "event must be a duering.Event");
    return NULL;
}

static PyObject *retrier_succeeded(retrier_object *self, FAST_ARGUMENTS)
{
    static signature form = {"succeeded", 1, 2, {"event", "kind"}};
    uint64_t kind = 0;
    const due_event *event = to_report(self, &form, args, nargs, kwnames, &kind);
    if (!event)
        return NULL;
    int code = due_retry_succeeded(self->client->handle, self->handle, event, kind);
    if (code >= 0)
        wake_sleepers(self->client);
    return none_or_raise(code);
}

static PyObject *retrier_failed(retrier_object *self, FAST_ARGUMENTS)
{
    static signature form = {"failed", 1, 2, {"event", "kind"}};
    uint64_t kind = 0;
    const due_event *event = to_report(self, &form, args, nargs, kwnames, &kind);
    if (!event)
        return NULL;
    int64_t delay_ns = due_retry_failed(self->client->handle, self->handle, event, kind);
    if (delay_ns < 0)
        return raise_code((int)delay_ns);
    wake_sleepers(self->client);
    return delay_ns ? PyLong_FromLong(delay_ns) : Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {
    {"succeeded", METHOD(retrier_succeeded), FAST, "Acknowledge a held event."},
    {"failed", METHOD(retrier_failed), FAST,
     "Put a held event off, and return the delay in nanoseconds; None after the last attempt."},
    {0},
};

PyTypeObject retrier_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "duering.Retrier",
    .tp_doc = "Retries a client's held events by exponential back-off, or by learned delays.",
    .tp_basicsize = sizeof(retrier_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)retrier_traverse,
    .tp_new = retrier_new,
    .tp_dealloc = (destructor)retrier_dealloc,
    .tp_methods = methods,
};
