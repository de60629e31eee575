/* From Python's arguments to the library's numbers and text. */
#include "io/python/src/extension.h"

#include <datetime.h>

static PyObject *epoch;

bool convert_start(void)
{
    PyDateTime_IMPORT;
    if (PyDateTimeAPI)
        epoch = PyDateTimeAPI->DateTime_FromDateAndTime(
            1970, 1, 1, 0, 0, 0, 0, PyDateTime_TimeZone_UTC, PyDateTimeAPI->DateTimeType);
    return epoch != NULL;
}

/* Keywords in source code are interned, so a comparison of pointers nearly always finds them. */
static int parameter_of(signature *form, PyObject *keyword)
{
    for (int i = 0; form->names[i]; i++)
        if (form->interned[i] == keyword)
            return i;
    for (int i = 0; form->names[i]; i++) {
        if (PyUnicode_CompareWithASCIIString(keyword, form->names[i]) != 0)
            continue;
        if (!form->interned[i])
            form->interned[i] = PyUnicode_InternFromString(form->names[i]);
        return form->interned[i] ? i : -1;
    }
    PyErr_Format(PyExc_TypeError, "%s() has no parameter %R", form->function, keyword);
    return -1;
}

static bool refuse(const signature *form, const char *fault, int parameter)
{
    PyErr_Format(PyExc_TypeError, "%s() %s '%s'", form->function, fault, form->names[parameter]);
    return false;
}

bool unpack(signature *form, FAST_ARGUMENTS, PyObject **values)
{
    if (nargs > form->positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments, not %zd",
                     form->function, form->positional, nargs);
        return false;
    }
    Py_ssize_t count = nargs + (kwnames ? PyTuple_GET_SIZE(kwnames) : 0);
    for (Py_ssize_t i = 0; i < count; i++) {
        int place = i < nargs ? (int)i : parameter_of(form, PyTuple_GET_ITEM(kwnames, i - nargs));
        if (place < 0)
            return false;
        if (i >= nargs && place < nargs)
            return refuse(form, "got two values for", place);
        if (args[i] != Py_None)
            values[place] = args[i];
    }
    for (int place = 0; place < form->required; place++)
        if (!values[place])
            return refuse(form, "needs", place);
    return true;
}

static bool wrong_type(PyObject *value, const char *name, const char *wanted)
{
    PyErr_Format(PyExc_TypeError, "%s must be %s, not %s", name, wanted, Py_TYPE(value)->tp_name);
    return false;
}

static bool out_of_range(PyObject *value, const char *name)
{
    PyErr_Clear();
    PyErr_Format(PyExc_OverflowError, "%s is out of range: %R", name, value);
    return false;
}

bool to_u64(PyObject *value, const char *name, uint64_t *out)
{
    if (!value)
        return true;
    if (!PyLong_Check(value))
        return wrong_type(value, name, "an int");
    *out = PyLong_AsUnsignedLong(value); /* the long long form is several times slower */
    return *out != UINT64_MAX || !PyErr_Occurred() || out_of_range(value, name);
}

bool to_u32(PyObject *value, const char *name, uint32_t *out)
{
    uint64_t wide = *out;
    if (!to_u64(value, name, &wide))
        return false;
    *out = (uint32_t)wide;
    return wide <= UINT32_MAX || out_of_range(value, name);
}

static bool to_i64(PyObject *value, const char *name, int64_t *out)
{
    int overflow;
    *out = PyLong_AsLongAndOverflow(value, &overflow);
    return !overflow || out_of_range(value, name);
}

static bool delta_to_ns(PyObject *delta, int64_t *out)
{
    int64_t seconds =
        PyDateTime_DELTA_GET_DAYS(delta) * INT64_C(86400) + PyDateTime_DELTA_GET_SECONDS(delta);
    return !__builtin_mul_overflow(seconds, 1000000000, out) &&
           !__builtin_add_overflow(*out, PyDateTime_DELTA_GET_MICROSECONDS(delta) * 1000, out);
}

/* A float is refused: whoever passes 1.5 means seconds. */
bool to_duration(PyObject *value, const char *name, int64_t *out)
{
    if (!value)
        return true;
    if (PyLong_Check(value))
        return to_i64(value, name, out);
    if (!PyDelta_Check(value))
        return wrong_type(value, name, "a timedelta or an int of nanoseconds");
    return delta_to_ns(value, out) || out_of_range(value, name);
}

bool is_datetime(PyObject *value)
{
    return value && PyDateTime_Check(value);
}

static bool is_aware(PyObject *moment, const char *name)
{
    PyObject *offset = PyObject_CallMethod(moment, "utcoffset", NULL);
    bool aware = offset && offset != Py_None;
    if (offset && !aware)
        PyErr_Format(PyExc_ValueError, "%s is a naive datetime: give it a time zone", name);
    Py_XDECREF(offset);
    return aware;
}

bool to_time(PyObject *value, const char *name, int64_t *out)
{
    if (!value)
        return true;
    if (PyLong_Check(value))
        return to_i64(value, name, out);
    if (!is_datetime(value))
        return wrong_type(value, name, "an aware datetime or an int of nanoseconds");
    PyObject *since = is_aware(value, name) ? PyNumber_Subtract(value, epoch) : NULL;
    if (!since)
        return false;
    bool fits = PyDelta_Check(since) && delta_to_ns(since, out);
    Py_DECREF(since);
    return fits || out_of_range(value, name);
}

bool to_text(PyObject *value, const char *name, const char **out)
{
    if (!value)
        return true;
    if (!PyUnicode_Check(value))
        return wrong_type(value, name, "a str");
    Py_ssize_t size;
    *out = PyUnicode_AsUTF8AndSize(value, &size);
    if (*out && strlen(*out) != (size_t)size) {
        PyErr_Format(PyExc_ValueError, "%s has a null character", name);
        return false;
    }
    return *out != NULL;
}

bool to_flag(PyObject *value, uint32_t flag, uint32_t *flags)
{
    int truth = value ? PyObject_IsTrue(value) : 0;
    if (truth > 0)
        *flags |= flag;
    return truth >= 0;
}

bool is_not_zero(PyObject *value, const char *name, int64_t converted)
{
    if (value && !converted)
        PyErr_Format(PyExc_ValueError, "%s cannot be %R: for the default, leave it out", name,
                     value);
    return !value || converted;
}
