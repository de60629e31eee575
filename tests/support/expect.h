/* Checks a library call's result, and explains a failure. */
#pragma once

#include <criterion/criterion.h>
#include <duering.h>

/* An assertion that holds still costs a message to the runner, so this makes none. */
#define expect_code(call, code)                                                         \
    do {                                                                                \
        int64_t got = (call);                                                           \
        if (got != (code))                                                              \
            cr_assert_fail("%s gave %ld: %s", #call, (long)got, due_explain((int)got)); \
    } while (0)
