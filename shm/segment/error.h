/* The calling thread's last failure, for due_explain. */
#pragma once

/* Each returns `code`. */
__attribute__((cold)) int fail(int code, const char *static_cause);
__attribute__((cold, format(printf, 2, 3))) int failf(int code, const char *format, ...);

/* DUE_ESYSTEM, or DUE_EACCES, with errno's text after the formatted action. */
__attribute__((cold, format(printf, 1, 2))) int fail_errno(const char *format, ...);
