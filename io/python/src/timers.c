/* The Client's methods that arm, change and look up timers. */
#include "io/python/src/extension.h"

/* The parameters of arm, commonest first. The flags come last, in the order of arm_flags. */
enum {
    AFTER,
    TAG,
    AT,
    PAYLOAD,
    TO,
    EVERY,
    KEY,
    GROUP,
    CLOCK,
    OCCURRENCES,
    UNTIL,
    LATE_LIMIT,
    LEASE,
    CALENDAR,
    FIRST_FLAG
};

static const uint32_t arm_flags[] = {DUE_URGENT,        DUE_ACK,         DUE_DURABLE,
                                     DUE_REPLACE,       DUE_EACH_PERIOD, DUE_FIRE_ON_EXIT,
                                     DUE_CANCEL_ON_EXIT};

static signature arm_form = {
    .function = "arm",
    .names = {"after",         "tag",        "at",      "payload",     "to",
              "every",         "key",        "group",   "clock",       "count",
              "until",         "late_limit", "lease",   "calendar",    "urgent",
              "ack",           "durable",    "replace", "each_period", "fire_on_exit",
              "cancel_on_exit"},
};

static bool to_calendar(PyObject *value, const due_calendar **out)
{
    if (!value)
        return true;
    if (!PyObject_TypeCheck(value, &calendar_type)) {
        PyErr_SetString(PyExc_TypeError, "calendar must be a duering.Calendar");
        return false;
    }
    *out = ((calendar_object *)value)->handle;
    return true;
}

static int64_t offset_from_utc(due_client *handle, uint32_t clock)
{
    int64_t utc_now_ns = due_now_on(handle, DUE_UTC); /* read first, so as to err late */
    return due_now_on(handle, clock) - utc_now_ns;
}

/* A datetime is UTC. On another clock it means the moment that is as far from now. */
static int64_t move_from_utc(int64_t utc_ns, int64_t offset_ns)
{
    int64_t moved_ns;
    if (__builtin_add_overflow(utc_ns, offset_ns, &moved_ns))
        return utc_ns;
    return moved_ns > 0 ? moved_ns : 1;
}

static bool to_common_fields(PyObject **values, due_spec *spec)
{
    return to_duration(values[AFTER], "after", &spec->after) &&
           to_u64(values[TAG], "tag", &spec->tag);
}

static bool to_other_fields(client_object *self, PyObject **values, due_spec *spec)
{
    for (int i = 0; i < COUNT(arm_flags); i++)
        if (!to_flag(values[FIRST_FLAG + i], arm_flags[i], &spec->flags))
            return false;
    if (values[CALENDAR] || is_datetime(values[AT]) || (!values[AT] && is_datetime(values[UNTIL])))
        spec->clock = DUE_UTC;
    if (!to_time(values[AT], "at", &spec->at) ||
        !to_duration(values[EVERY], "every", &spec->every) ||
        !to_u64(values[KEY], "key", &spec->key) || !to_u64(values[GROUP], "group", &spec->group) ||
        !to_u32(values[CLOCK], "clock", &spec->clock) ||
        !to_u64(values[OCCURRENCES], "count", &spec->count) ||
        !to_time(values[UNTIL], "until", &spec->until) ||
        !to_duration(values[LATE_LIMIT], "late_limit", &spec->late_limit) ||
        !to_duration(values[LEASE], "lease", &spec->lease) ||
        !is_not_zero(values[EVERY], "every", spec->every) ||
        !is_not_zero(values[OCCURRENCES], "count", (int64_t)spec->count) ||
        !is_not_zero(values[UNTIL], "until", spec->until) ||
        !to_calendar(values[CALENDAR], &spec->calendar) ||
        !to_channel(self, values[TO], &spec->to) || !handle_of(self))
        return false;
    if (spec->clock == DUE_UTC || !(is_datetime(values[AT]) || is_datetime(values[UNTIL])))
        return true;
    /* Read once, or the last occurrence could pass `until`. */
    int64_t offset_ns = offset_from_utc(self->handle, spec->clock);
    if (is_datetime(values[AT]))
        spec->at = move_from_utc(spec->at, offset_ns);
    if (is_datetime(values[UNTIL]))
        spec->until = move_from_utc(spec->until, offset_ns);
    return true;
}

static PyObject *arm_spec(client_object *self, const due_spec *spec)
{
    due_timer timer;
    if (!handle_of(self))
        return NULL;
    int code = due_arm(self->handle, spec, &timer);
    if (code < 0)
        return code == DUE_EEXIST ? raise_exists(timer) : raise_code(code);
    wake_sleepers(self);
    return PyLong_FromUnsignedLong(timer);
}

static PyObject *arm_with_payload(client_object *self, due_spec *spec, PyObject *payload)
{
    Py_buffer view;
    if (PyObject_GetBuffer(payload, &view, PyBUF_SIMPLE) < 0)
        return NULL;
    spec->payload = view.buf;
    spec->payload_size = view.len > DUE_PAYLOAD_MAX ? DUE_PAYLOAD_MAX + 1 : (uint32_t)view.len;
    PyObject *timer = arm_spec(self, spec);
    PyBuffer_Release(&view);
    return timer;
}

PyObject *client_arm(client_object *self, FAST_ARGUMENTS)
{
    PyObject *values[PARAMETERS_MAX] = {0};
    due_spec spec = {0};
    if (!unpack(&arm_form, args, nargs, kwnames, values) || !to_common_fields(values, &spec))
        return NULL;
    int common = !!values[AFTER] + !!values[TAG] + !!values[PAYLOAD];
    if (kwnames && PyTuple_GET_SIZE(kwnames) > common && !to_other_fields(self, values, &spec))
        return NULL;
    return values[PAYLOAD] ? arm_with_payload(self, &spec, values[PAYLOAD]) : arm_spec(self, &spec);
}

PyObject *client_cancel(client_object *self, PyObject *timer)
{
    due_timer id = 0;
    if (!to_u64(timer, "timer", &id) || !handle_of(self))
        return NULL;
    return bool_or_raise(due_cancel(self->handle, id), DUE_ENOTPENDING);
}

static int rearm_at_utc(due_client *handle, due_timer timer, int64_t utc_ns)
{
    due_info info;
    int code = due_lookup(handle, timer, &info);
    if (code < 0)
        return code;
    if (info.spec.clock == DUE_UTC)
        return due_rearm(handle, timer, utc_ns);
    return due_rearm(handle, timer,
                     move_from_utc(utc_ns, offset_from_utc(handle, info.spec.clock)));
}

PyObject *client_rearm(client_object *self, FAST_ARGUMENTS)
{
    static signature form = {"rearm", 1, 1, {"timer", "after", "at"}};
    PyObject *values[3] = {0};
    due_timer timer = 0;
    int64_t time_ns = 0;
    if (!unpack(&form, args, nargs, kwnames, values))
        return NULL;
    if (!values[1] == !values[2])
        return PyErr_Format(PyExc_TypeError, "rearm() needs either 'after' or 'at'");
    if (!to_u64(values[0], "timer", &timer) || !to_duration(values[1], "after", &time_ns) ||
        !to_time(values[2], "at", &time_ns) || !handle_of(self))
        return NULL;
    int code;
    if (values[1])
        code = due_rearm_after(self->handle, timer, time_ns);
    else
        code = (is_datetime(values[2]) ? rearm_at_utc : due_rearm)(self->handle, timer, time_ns);
    if (code >= 0)
        wake_sleepers(self);
    return none_or_raise(code);
}

static PyObject *apply(client_object *self, int (*call)(due_client *, uint64_t), PyObject *value,
                       const char *name)
{
    uint64_t number = 0;
    if (!to_u64(value, name, &number) || !handle_of(self))
        return NULL;
    return none_or_raise(call(self->handle, number));
}

PyObject *client_ack(client_object *self, PyObject *timer)
{
    PyObject *result = apply(self, due_ack, timer, "timer");
    if (result) /* a repeating timer has a new deadline */
        wake_sleepers(self);
    return result;
}

PyObject *client_cancel_group(client_object *self, PyObject *group)
{
    return apply(self, due_cancel_group, group, "group");
}

PyObject *client_close_group(client_object *self, PyObject *group)
{
    return apply(self, due_close_group, group, "group");
}

PyObject *client_reopen_group(client_object *self, PyObject *group)
{
    return apply(self, due_reopen_group, group, "group");
}

/* Returns the call's count, or -1 with an exception set. */
static int set_priority(client_object *self, int (*call)(due_client *, uint64_t, int),
                        signature *form, FAST_ARGUMENTS)
{
    PyObject *values[2] = {0};
    uint64_t number = 0;
    uint32_t urgent = 0;
    if (!unpack(form, args, nargs, kwnames, values) ||
        !to_u64(values[0], form->names[0], &number) || !to_flag(values[1], 1, &urgent) ||
        !handle_of(self))
        return -1;
    int count = call(self->handle, number, (int)urgent);
    if (count >= 0)
        return count;
    raise_code(count);
    return -1;
}

PyObject *client_set_urgent(client_object *self, FAST_ARGUMENTS)
{
    static signature form = {"set_urgent", 2, 2, {"timer", "urgent"}};
    int count = set_priority(self, due_set_urgent, &form, args, nargs, kwnames);
    return count < 0 ? NULL : Py_NewRef(Py_None);
}

PyObject *client_set_group_urgent(client_object *self, FAST_ARGUMENTS)
{
    static signature form = {"set_group_urgent", 2, 2, {"group", "urgent"}};
    int count = set_priority(self, due_set_group_urgent, &form, args, nargs, kwnames);
    return count < 0 ? NULL : PyLong_FromLong(count);
}

/* For the methods that take a number and then, optionally, a channel. */
static bool to_number_and_channel(client_object *self, signature *form, FAST_ARGUMENTS,
                                  uint64_t *number, due_channel *channel)
{
    PyObject *values[2] = {0};
    return unpack(form, args, nargs, kwnames, values) &&
           to_u64(values[0], form->names[0], number) && to_channel(self, values[1], channel) &&
           handle_of(self);
}

PyObject *client_find_key(client_object *self, FAST_ARGUMENTS)
{
    static signature form = {"find_key", 1, 2, {"key", "channel"}};
    uint64_t key = 0;
    due_channel channel = 0;
    due_timer timer;
    if (!to_number_and_channel(self, &form, args, nargs, kwnames, &key, &channel))
        return NULL;
    int code = due_find_key(self->handle, channel, key, &timer);
    if (code == DUE_ENOTPENDING)
        Py_RETURN_NONE;
    return code < 0 ? raise_code(code) : PyLong_FromUnsignedLong(timer);
}

PyObject *client_cancel_key(client_object *self, FAST_ARGUMENTS)
{
    static signature form = {"cancel_key", 1, 2, {"key", "channel"}};
    uint64_t key = 0;
    due_channel channel = 0;
    if (!to_number_and_channel(self, &form, args, nargs, kwnames, &key, &channel))
        return NULL;
    return bool_or_raise(due_cancel_key(self->handle, channel, key), DUE_ENOTPENDING);
}

PyObject *client_lookup(client_object *self, PyObject *timer)
{
    due_timer id = 0;
    due_info info;
    if (!to_u64(timer, "timer", &id) || !handle_of(self))
        return NULL;
    int code = due_lookup(self->handle, id, &info);
    if (code == DUE_ENOTPENDING)
        Py_RETURN_NONE;
    return code < 0 ? raise_code(code) : new_info(&info);
}

/* The next timer of a channel, or of all, and the cursor after it. None at the end. */
PyObject *client_list_from(client_object *self, FAST_ARGUMENTS)
{
    static signature form = {"_list_from", 1, 2, {"cursor", "channel"}};
    uint64_t cursor = 0;
    due_channel channel = 0;
    due_info info;
    if (!to_number_and_channel(self, &form, args, nargs, kwnames, &cursor, &channel))
        return NULL;
    int count = nargs > 1 ? due_list(self->handle, channel, &cursor, &info, 1)
                          : due_list_all(self->handle, &cursor, &info, 1);
    return count <= 0 ? none_or_raise(count) : Py_BuildValue("Nk", new_info(&info), cursor);
}
