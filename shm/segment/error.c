#include "shm/segment/error.h"

#include <duering.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local struct {
    int code;
    const char *cause;
    char text[512];
} last;

int fail(int code, const char *static_cause)
{
    last.code = code;
    last.cause = static_cause;
    return code;
}

static void format_text(const char *format, va_list arguments)
{
    char text[sizeof last.text]; /* an argument may be the previous text */
    vsnprintf(text, sizeof text, format, arguments);
    memcpy(last.text, text, sizeof text);
}

int failf(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_text(format, arguments);
    va_end(arguments);
    return fail(code, last.text);
}

int fail_errno(const char *format, ...)
{
    int error = errno;
    va_list arguments;
    va_start(arguments, format);
    format_text(format, arguments);
    va_end(arguments);
    return failf(error == EACCES ? DUE_EACCES : DUE_ESYSTEM, "%s: %s", last.text, strerror(error));
}

const char *due_strerror(int code)
{
    static const char *const texts[] = {
        [0] = "success",
        [-DUE_ENOTPENDING] = "the timer is not pending",
        [-DUE_EFULL] = "the instance is full",
        [-DUE_EBUSY] = "the channel already has a reader",
        [-DUE_EEXIST] = "a timer with this key already exists",
        [-DUE_ENODAEMON] = "no daemon serves the instance",
        [-DUE_EINVAL] = "invalid argument",
        [-DUE_ENOCHANNEL] = "no such channel",
        [-DUE_EVERSION] = "the instance has the memory layout of another version",
        [-DUE_EACCES] = "the instance belongs to someone else",
        [-DUE_EFORKED] = "the client belongs to the parent process",
        [-DUE_EDESTROYED] = "the instance was destroyed",
        [-DUE_ECLOSED] = "the group is closed",
        [-DUE_ETRIPPED] = "the dead-man timer has already tripped",
        [-DUE_ENOSTATE] = "the instance has no state directory",
        [-DUE_EIO] = "the journal could not be written",
        [-DUE_ETIMEDOUT] = "timed out",
        [-DUE_ESYSTEM] = "a system call failed",
    };
    if (code > 0)
        return texts[0];
    return code > -(int)(sizeof texts / sizeof *texts) ? texts[-code] : "unknown error";
}

const char *due_explain(int code)
{
    return code < 0 && code == last.code && last.cause ? last.cause : due_strerror(code);
}
