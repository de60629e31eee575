/* Event and TimerInfo: read-only copies of the library's structs, whose fields convert on use. */
#include "io/python/src/extension.h"

#include <structmember.h>

/* Begins like event_object. */
typedef struct info_object {
    PyObject ob_base;
    PyObject *payload;
    due_info info;
} info_object;

static void record_dealloc(PyObject *self)
{
    Py_XDECREF(((event_object *)self)->payload);
    PyObject_Free(self);
}

static void *new_record(PyTypeObject *type, const void *payload, uint32_t size)
{
    event_object *record = PyObject_New(event_object, type);
    if (record && !(record->payload = PyBytes_FromStringAndSize(payload, size)))
        Py_CLEAR(record);
    return record;
}

PyObject *new_event(const due_event *event)
{
    event_object *self = new_record(&event_type, event->payload, event->payload_size);
    if (self) {
        self->event = *event;
        self->event.payload = PyBytes_AS_STRING(self->payload);
    }
    return (PyObject *)self;
}

PyObject *new_info(const due_info *info)
{
    info_object *self = new_record(&info_type, info->spec.payload, info->spec.payload_size);
    if (self)
        self->info = *info;
    return (PyObject *)self;
}

bool append_new(PyObject *list, PyObject *item)
{
    bool appended = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return appended;
}

static PyObject *event_flag(event_object *self, void *flag)
{
    return PyBool_FromLong((self->event.flags & (uintptr_t)flag) != 0);
}

static PyObject *info_flag(info_object *self, void *flag)
{
    return PyBool_FromLong((self->info.spec.flags & (uintptr_t)flag) != 0);
}

static PyObject *event_repr(event_object *self)
{
    return PyUnicode_FromFormat("<Event timer=%lu at=%ld tag=%lu>", self->event.timer,
                                self->event.at, self->event.tag);
}

static PyObject *info_repr(info_object *self)
{
    return PyUnicode_FromFormat("<TimerInfo timer=%lu at=%ld tag=%lu>", self->info.timer,
                                self->info.spec.at, self->info.spec.tag);
}

// clang-format off
#define EVENT(field, type) {#field, type, offsetof(event_object, event.field), READONLY}
#define INFO(field, type) {#field, type, offsetof(info_object, info.field), READONLY}
#define SPEC(field, type) {#field, type, offsetof(info_object, info.spec.field), READONLY}
#define PAYLOAD {"payload", T_OBJECT_EX, offsetof(event_object, payload), READONLY}
#define FLAG(name, get, flag) {name, (getter)(get), NULL, NULL, (void *)(flag)}
// clang-format on

static PyMemberDef event_members[] = {
    EVENT(timer, T_ULONG),
    EVENT(at, T_LONG),
    EVENT(tag, T_ULONG),
    EVENT(missed, T_ULONG),
    EVENT(key, T_ULONG),
    EVENT(group, T_ULONG),
    EVENT(occurrence, T_ULONG),
    EVENT(deliveries, T_UINT),
    EVENT(clock, T_USHORT),
    EVENT(reason, T_USHORT),
    PAYLOAD,
    {0},
};

static PyGetSetDef event_flags[] = {
    FLAG("urgent", event_flag, DUE_EVENT_URGENT),
    FLAG("inherited", event_flag, DUE_EVENT_INHERITED),
    FLAG("held", event_flag, DUE_EVENT_HELD),
    FLAG("last", event_flag, DUE_EVENT_LAST),
    FLAG("expired", event_flag, DUE_EVENT_EXPIRED),
    FLAG("restored", event_flag, DUE_EVENT_RESTORED),
    {0},
};

static PyMemberDef info_members[] = {
    INFO(timer, T_ULONG),
    INFO(occurrence, T_ULONG),
    INFO(held_since, T_LONG),
    INFO(deliveries, T_UINT),
    INFO(slots, T_UINT),
    INFO(held, T_BOOL),
    INFO(has_calendar, T_BOOL),
    SPEC(at, T_LONG),
    SPEC(every, T_LONG),
    SPEC(tag, T_ULONG),
    SPEC(to, T_UINT),
    SPEC(clock, T_UINT),
    SPEC(key, T_ULONG),
    SPEC(group, T_ULONG),
    SPEC(count, T_ULONG),
    SPEC(until, T_LONG),
    SPEC(late_limit, T_LONG),
    SPEC(lease, T_LONG),
    PAYLOAD,
    {0},
};

static PyGetSetDef info_flags[] = {
    FLAG("urgent", info_flag, DUE_URGENT),
    FLAG("ack", info_flag, DUE_ACK),
    FLAG("durable", info_flag, DUE_DURABLE),
    FLAG("each_period", info_flag, DUE_EACH_PERIOD),
    FLAG("fire_on_exit", info_flag, DUE_FIRE_ON_EXIT),
    FLAG("cancel_on_exit", info_flag, DUE_CANCEL_ON_EXIT),
    {0},
};

PyTypeObject event_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "duering.Event",
    .tp_doc = "A delivered timer. Its payload is its own copy.",
    .tp_basicsize = sizeof(event_object),
    .tp_dealloc = record_dealloc,
    .tp_repr = (reprfunc)event_repr,
    .tp_members = event_members,
    .tp_getset = event_flags,
};

PyTypeObject info_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "duering.TimerInfo",
    .tp_doc = "A pending or held timer, as it was when it was looked up.",
    .tp_basicsize = sizeof(info_object),
    .tp_dealloc = record_dealloc,
    .tp_repr = (reprfunc)info_repr,
    .tp_members = info_members,
    .tp_getset = info_flags,
};
