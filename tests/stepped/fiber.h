/* Coroutines that can be paused before any access to shared memory. Killing one is forgetting it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

struct fiber {
    ucontext_t context;
    char *stack;
    uint64_t steps; /* shared accesses made, over all its lives */
};

/* `body` never returns. */
void fiber_start(struct fiber *fiber, void (*body)(void));

/* Runs it until it yields, or is about to make one access more than `steps`. */
void fiber_run(struct fiber *fiber, uint64_t steps);
void fiber_yield(void);

/* The checks look at shared memory between these two, and are never paused. */
void fiber_begin_atomic(void);
void fiber_end_atomic(void);
