/* The module duering._native: its types, constants and exceptions. */
#include "io/python/src/extension.h"

static PyObject *base_error;
static PyObject *errors[1 - DUE_ESYSTEM]; /* by negated code */

static PyObject *new_error(int code)
{
    PyObject *type = -code < COUNT(errors) && errors[-code] ? errors[-code] : base_error;
    const char *cause = due_explain(code);
    PyObject *text = PyUnicode_DecodeUTF8(cause, (Py_ssize_t)strlen(cause), "replace");
    return text ? PyObject_CallFunction(type, "N", text) : NULL;
}

static PyObject *raise_error(PyObject *error)
{
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

PyObject *raise_code(int code)
{
    return raise_error(new_error(code));
}

PyObject *raise_exists(due_timer first)
{
    PyObject *error = new_error(DUE_EEXIST);
    PyObject *timer = error ? PyLong_FromUnsignedLongLong(first) : NULL;
    if (!timer || PyObject_SetAttrString(error, "timer", timer) < 0)
        Py_CLEAR(error);
    Py_XDECREF(timer);
    return raise_error(error);
}

static PyObject *add_error(PyObject *module, const char *name, const char *doc, PyObject *bases)
{
    PyObject *type = PyErr_NewExceptionWithDoc(name, doc, bases, NULL);
    if (type && PyModule_AddObjectRef(module, strchr(name, '.') + 1, type) < 0)
        Py_CLEAR(type);
    return type;
}

static bool add_errors(PyObject *module)
{
    const struct {
        int code;
        const char *name;
        PyObject *builtin;
    } kinds[] = {
        {DUE_ENOTPENDING, "duering.NotPendingError", NULL},
        {DUE_EFULL, "duering.FullError", NULL},
        {DUE_EBUSY, "duering.BusyError", NULL},
        {DUE_EEXIST, "duering.ExistsError", NULL},
        {DUE_ENODAEMON, "duering.NoDaemonError", NULL},
        {DUE_EINVAL, "duering.InvalidError", PyExc_ValueError},
        {DUE_ENOCHANNEL, "duering.NoChannelError", PyExc_LookupError},
        {DUE_EVERSION, "duering.VersionError", NULL},
        {DUE_EACCES, "duering.AccessError", NULL},
        {DUE_EFORKED, "duering.ForkedError", NULL},
        {DUE_EDESTROYED, "duering.DestroyedError", NULL},
        {DUE_ECLOSED, "duering.GroupClosedError", NULL},
        {DUE_ETRIPPED, "duering.TrippedError", NULL},
        {DUE_ENOSTATE, "duering.NoStateError", NULL},
        {DUE_EIO, "duering.JournalError", NULL},
        {DUE_ETIMEDOUT, "duering.TimedOutError", NULL},
    };
    base_error = add_error(module, "duering.Error", "Any failure that the library reports.", NULL);
    if (!base_error)
        return false;
    for (int i = 0; i < COUNT(kinds); i++) {
        PyObject *bases = PyTuple_Pack(kinds[i].builtin ? 2 : 1, base_error, kinds[i].builtin);
        if (!bases)
            return false;
        int code = kinds[i].code;
        errors[-code] = add_error(module, kinds[i].name, due_strerror(code), bases);
        Py_DECREF(bases);
        if (!errors[-code])
            return false;
    }
    return true;
}

static bool add_types_and_constants(PyObject *module)
{
    PyTypeObject *types[] = {&client_type,   &event_type,      &info_type,
                             &calendar_type, &simulation_type, &retrier_type};
    for (int i = 0; i < COUNT(types); i++)
        if (PyModule_AddType(module, types[i]) < 0)
            return false;
    const struct {
        const char *name;
        long value;
    } constants[] = {
        {"NEVER", DUE_NEVER},
        {"PAYLOAD_MAX", DUE_PAYLOAD_MAX},
        {"MONOTONIC", DUE_MONOTONIC},
        {"UTC", DUE_UTC},
        {"TAI", DUE_TAI},
        {"REASON_DEADLINE", DUE_REASON_DEADLINE},
        {"REASON_DIED", DUE_REASON_DIED},
        {"REASON_CLOSED", DUE_REASON_CLOSED},
    };
    for (int i = 0; i < COUNT(constants); i++)
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) < 0)
            return false;
    return PyModule_AddStringConstant(module, "VERSION", DUE_VERSION) == 0;
}

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "duering._native",
                                     .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && !(convert_start() && add_errors(module) && add_types_and_constants(module)))
        Py_CLEAR(module);
    return module;
}
