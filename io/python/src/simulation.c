/* The Simulation type. Its clients refer to it, so it is never freed under them. */
#include "io/python/src/extension.h"

due_sim *simulation_of(simulation_object *self)
{
    if (!self->handle)
        PyErr_SetString(PyExc_ValueError, "the simulation is closed");
    return self->handle;
}

static PyObject *simulation_new(PyTypeObject *type, PyObject *args, PyObject *kwargs)
{
    static char *names[] = {"start", "utc", "timers", "clients", "tai_offset_s", NULL};
    PyObject *values[4] = {0};
    due_sim_options options = {0};
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "|$OOOOi:Simulation", names, &values[0],
                                     &values[1], &values[2], &values[3], &options.tai_offset_s) ||
        !to_duration(values[0], "start", &options.start) ||
        !to_time(values[1], "utc", &options.utc) || !to_u32(values[2], "timers", &options.timers) ||
        !to_u32(values[3], "clients", &options.clients))
        return NULL;
    simulation_object *self = (simulation_object *)type->tp_alloc(type, 0);
    int code = self ? due_sim_open(&options, &self->handle) : 0;
    if (code >= 0)
        return (PyObject *)self;
    Py_DECREF(self);
    return raise_code(code);
}

static void close_handle(simulation_object *self)
{
    if (self->handle)
        due_sim_close(self->handle);
    self->handle = NULL;
}

static PyObject *simulation_close(simulation_object *self, PyObject *Py_UNUSED(unused))
{
    close_handle(self);
    Py_RETURN_NONE;
}

static void simulation_dealloc(simulation_object *self)
{
    close_handle(self);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *simulation_advance(simulation_object *self, PyObject *until)
{
    int64_t until_ns = 0;
    if (!to_duration(until, "until", &until_ns) || !simulation_of(self))
        return NULL;
    int code = due_sim_advance(self->handle, until_ns);
    return code < 0 ? raise_code(code) : PyBool_FromLong(code);
}

static PyObject *simulation_step_clock(simulation_object *self, PyObject *by)
{
    int64_t by_ns = 0;
    if (!to_duration(by, "the step", &by_ns) || !simulation_of(self))
        return NULL;
    return none_or_raise(due_sim_step_clock(self->handle, by_ns));
}

static PyObject *simulation_closed(simulation_object *self, void *Py_UNUSED(unused))
{
    return PyBool_FromLong(!self->handle);
}

static PyGetSetDef properties[] = {
    {"closed", (getter)simulation_closed},
    {0},
};

static PyMethodDef methods[] = {
    {"advance", METHOD(simulation_advance), METH_O,
     "Move the monotonic clock to a time. True if it stopped earlier, for an event."},
    {"step_clock", METHOD(simulation_step_clock), METH_O, "Step UTC and TAI."},
    {"close", METHOD(simulation_close), METH_NOARGS, "End the simulation."},
    {0},
};

PyTypeObject simulation_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "duering._native.Simulation",
    .tp_basicsize = sizeof(simulation_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = simulation_new,
    .tp_dealloc = (destructor)simulation_dealloc,
    .tp_methods = methods,
    .tp_getset = properties,
};
