/* The Client type: its life cycle, channels and clocks, and the table of its methods. */
#include "io/python/src/extension.h"

#include <unistd.h>

due_client *handle_of(client_object *self)
{
    if (!self->handle)
        PyErr_SetString(PyExc_ValueError, "the client is closed");
    return self->handle;
}

static int open_live(client_object *self, const char *instance, const char *channel,
                     const due_options *options)
{
    PyThreadState *thread = PyEval_SaveThread();
    int code = due_open(instance, channel, options, &self->handle);
    PyEval_RestoreThread(thread);
    return code;
}

static PyObject *client_new(PyTypeObject *type, PyObject *args, PyObject *kwargs)
{
    static char *names[] = {"channel", "instance", "spin",       "patience", "lazy",
                            "guest",   "inspect",  "simulation", NULL};
    const char *channel = NULL;
    const char *instance = NULL;
    PyObject *spin = Py_None;
    PyObject *patience = Py_None;
    simulation_object *simulation = NULL;
    int lazy = 0;
    int guest = 0;
    int inspect = 0;
    due_options options = {0};
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "|z$zOOpppO!:Client", names, &channel, &instance,
                                     &spin, &patience, &lazy, &guest, &inspect, &simulation_type,
                                     &simulation) ||
        (spin != Py_None && !to_duration(spin, "spin", &options.spin_ns)) ||
        (patience != Py_None && (!to_duration(patience, "patience", &options.patience_ns) ||
                                 !is_not_zero(patience, "patience", options.patience_ns))))
        return NULL;
    options.flags = (spin != Py_None && !options.spin_ns ? DUE_OPEN_NO_SPIN : 0) |
                    (lazy ? DUE_OPEN_LAZY : 0) | (guest ? DUE_OPEN_GUEST : 0) |
                    (inspect ? DUE_OPEN_INSPECT : 0);

    client_object *self = (client_object *)type->tp_alloc(type, 0);
    if (!self)
        return NULL;
    self->sleep_fd = self->wake_fd = -1;
    self->opener = getpid();
    self->simulation = (simulation_object *)Py_XNewRef(simulation);
    if (!simulation || simulation_of(simulation)) {
        int code = simulation ? due_sim_attach(simulation->handle, channel, &self->handle)
                              : open_live(self, instance, channel, &options);
        if (code >= 0)
            return (PyObject *)self;
        raise_code(code);
    }
    Py_DECREF(self);
    return NULL;
}

static void close_handle(client_object *self)
{
    if (!self->handle)
        return;
    if (self->opener == getpid()) /* a forked child shares wake_fd with its parent */
        wake_sleepers(self);
    due_close(self->handle);
    self->handle = NULL;
}

static PyObject *client_close(client_object *self, PyObject *Py_UNUSED(unused))
{
    close_handle(self);
    Py_RETURN_NONE;
}

static int client_traverse(client_object *self, visitproc visit, void *arg)
{
    Py_VISIT(self->simulation);
    return 0;
}

/* The descriptors outlive close(), so that nobody is left sleeping on a number that was reused. */
static void client_dealloc(client_object *self)
{
    PyObject_GC_UnTrack(self);
    close_handle(self);
    if (self->sleep_fd >= 0) {
        close(self->sleep_fd);
        close(self->wake_fd);
    }
    Py_XDECREF(self->simulation);
    Py_TYPE(self)->tp_free(self);
}

static bool name_to_channel(client_object *self, PyObject *value, due_channel *out,
                            int (*find)(due_client *, const char *, due_channel *))
{
    const char *name = NULL;
    if (!to_text(value, "the channel", &name) || !handle_of(self))
        return false;
    int code = find(self->handle, name, out);
    if (code < 0)
        raise_code(code);
    return code >= 0;
}

bool to_channel(client_object *self, PyObject *value, due_channel *out)
{
    if (!value || PyLong_Check(value))
        return to_u32(value, "the channel", out);
    return name_to_channel(self, value, out, due_find_channel);
}

static PyObject *client_find_channel(client_object *self, PyObject *name)
{
    due_channel id;
    return name_to_channel(self, name, &id, due_find_channel) ? PyLong_FromLong(id) : NULL;
}

static PyObject *client_declare_channel(client_object *self, PyObject *name)
{
    due_channel id;
    return name_to_channel(self, name, &id, due_declare_channel) ? PyLong_FromLong(id) : NULL;
}

static PyObject *client_channel_name(client_object *self, PyObject *value)
{
    due_channel channel = 0;
    char name[DUE_NAME_MAX + 1];
    if (!to_u32(value, "the channel", &channel) || !handle_of(self))
        return NULL;
    int code = due_channel_name(self->handle, channel, name);
    return code < 0 ? raise_code(code) : PyUnicode_FromString(name);
}

static PyObject *client_now(client_object *self, FAST_ARGUMENTS)
{
    static signature form = {"now", 0, 1, {"clock"}};
    PyObject *value = NULL;
    uint32_t clock = DUE_MONOTONIC;
    if (!unpack(&form, args, nargs, kwnames, &value) || !to_u32(value, "clock", &clock) ||
        !handle_of(self))
        return NULL;
    int64_t now_ns = due_now_on(self->handle, clock);
    return now_ns < 0 ? raise_code((int)now_ns) : PyLong_FromLong(now_ns);
}

static PyObject *client_health(client_object *self, PyObject *Py_UNUSED(unused))
{
    due_health_report report;
    if (!handle_of(self))
        return NULL;
    int code = due_health(self->handle, &report);
    return code < 0 ? raise_code(code)
                    : Py_BuildValue("lk", report.heartbeat_age_ns, report.backlog);
}

static PyObject *client_clock_status(client_object *self, PyObject *Py_UNUSED(unused))
{
    due_clock_report report;
    if (!handle_of(self))
        return NULL;
    int code = due_clock_status(self->handle, &report);
    if (code < 0)
        return raise_code(code);
    return Py_BuildValue("Nlli", PyBool_FromLong(report.synchronised), report.estimated_error_ns,
                         report.max_error_ns, report.tai_offset_s);
}

static PyObject *client_closed(client_object *self, void *Py_UNUSED(unused))
{
    return PyBool_FromLong(!self->handle || (self->simulation && !self->simulation->handle));
}

static PyObject *client_simulation(client_object *self, void *Py_UNUSED(unused))
{
    return Py_NewRef(self->simulation ? (PyObject *)self->simulation : Py_None);
}

static PyMethodDef methods[] = {
    {"arm", METHOD(client_arm), FAST, "Arm a timer, and return its id."},
    {"cancel", METHOD(client_cancel), METH_O, "Cancel a timer. False if it was not pending."},
    {"rearm", METHOD(client_rearm), FAST, "Move a timer's deadline, or put off a held event."},
    {"ack", METHOD(client_ack), METH_O, "End a held event."},
    {"set_urgent", METHOD(client_set_urgent), FAST, "Change a timer's priority."},
    {"find_key", METHOD(client_find_key), FAST, "The timer that has a key, or None."},
    {"cancel_key", METHOD(client_cancel_key), FAST, "Cancel by key. False if no timer has it."},
    {"cancel_group", METHOD(client_cancel_group), METH_O, "Cancel every timer of a group."},
    {"close_group", METHOD(client_close_group), METH_O, "Cancel a group, and refuse new arms."},
    {"reopen_group", METHOD(client_reopen_group), METH_O, "Allow arms into a group again."},
    {"set_group_urgent", METHOD(client_set_group_urgent), FAST, "Change a group's priority."},
    {"lookup", METHOD(client_lookup), METH_O, "Describe a timer; None if it is not pending."},
    {"_list_from", METHOD(client_list_from), FAST, NULL},
    {"poll", METHOD(client_poll), FAST, "The events that are due. Never blocks."},
    {"wait", METHOD(client_wait), FAST, "Sleep until events are due; empty after the timeout."},
    {"fileno", METHOD(client_fileno), METH_NOARGS, "A descriptor to sleep on. Never read it."},
    {"before_sleep", METHOD(client_before_sleep), METH_NOARGS,
     "Call before each sleep on fileno(). Returns the nanoseconds that it may last."},
    {"sync", METHOD(client_sync), FAST, "Wait until changes to durable timers are on disk."},
    {"sync_start", METHOD(client_sync_start), METH_NOARGS, "Start a sync, and return a ticket."},
    {"sync_poll", METHOD(client_sync_poll), METH_O, "Whether a ticket's changes are on disk."},
    {"find_channel", METHOD(client_find_channel), METH_O, "A channel's number. Never creates."},
    {"declare_channel", METHOD(client_declare_channel), METH_O, "Make a channel, if it is new."},
    {"channel_name", METHOD(client_channel_name), METH_O, "The name of a channel's number."},
    {"now", METHOD(client_now), FAST, "The time on a clock, in nanoseconds."},
    {"_health", METHOD(client_health), METH_NOARGS, NULL},
    {"_clock_status", METHOD(client_clock_status), METH_NOARGS, NULL},
    {"close", METHOD(client_close), METH_NOARGS, "Detach, and wake whoever waits."},
    {0},
};

static PyGetSetDef properties[] = {
    {"closed", (getter)client_closed},
    {"simulation", (getter)client_simulation},
    {0},
};

PyTypeObject client_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "duering._native.Client",
    .tp_basicsize = sizeof(client_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = client_new,
    .tp_dealloc = (destructor)client_dealloc,
    .tp_traverse = (traverseproc)client_traverse,
    .tp_methods = methods,
    .tp_getset = properties,
};
