/* The Calendar type. */
#include "io/python/src/extension.h"

static PyObject *calendar_new(PyTypeObject *type, PyObject *args, PyObject *kwargs)
{
    static char *names[] = {"cron", "zone", "holidays", NULL};
    const char *cron;
    const char *zone;
    const char *holidays = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "ss|z:Calendar", names, &cron, &zone, &holidays))
        return NULL;
    calendar_object *self = (calendar_object *)type->tp_alloc(type, 0);
    int code = self ? due_calendar_open(cron, zone, holidays, &self->handle) : 0;
    if (code >= 0)
        return (PyObject *)self;
    Py_DECREF(self);
    return raise_code(code);
}

static void calendar_dealloc(calendar_object *self)
{
    if (self->handle)
        due_calendar_close(self->handle);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *calendar_next_ns(calendar_object *self, PyObject *after)
{
    int64_t after_ns = 0;
    if (!to_time(after, "after", &after_ns))
        return NULL;
    return PyLong_FromLong(due_calendar_next(self->handle, after_ns));
}

static PyMethodDef methods[] = {
    {"next_ns", METHOD(calendar_next_ns), METH_O, "The first later firing, in UTC, or NEVER."},
    {0},
};

PyTypeObject calendar_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "duering._native.Calendar",
    .tp_basicsize = sizeof(calendar_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = calendar_new,
    .tp_dealloc = (destructor)calendar_dealloc,
    .tp_methods = methods,
};
