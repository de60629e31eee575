/* Memory for commands that can only give up without it. */
#pragma once

#include "io/cli/output.h"

/* realloc, which exits instead of failing. */
static inline void *must_allocate(void *old, size_t size)
{
    void *memory = realloc(old, size);
    if (!memory)
        exit(report_failure("out of memory"));
    return memory;
}
