#include "tests/stepped/fiber.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#include "core/shared.h"
#include "shm/segment/carver.h"

enum { STACK_BYTES = 512 * 1024 };

static ucontext_t scheduler;
static struct fiber *running;
static uint64_t steps_left;
static int atomic_depth;

void fiber_start(struct fiber *fiber, void (*body)(void))
{
    if (!fiber->stack && !(fiber->stack = map_private(STACK_BYTES)))
        abort();
    ASAN_UNPOISON_MEMORY_REGION(fiber->stack, STACK_BYTES); /* a killed fiber left its frames */
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_BYTES};
    makecontext(&fiber->context, body, 0);
    fiber->context.uc_stack = (stack_t){0}; /* or ASan would wipe its shadow at every switch */
}

void fiber_run(struct fiber *fiber, uint64_t steps)
{
    running = fiber;
    steps_left = steps;
    swapcontext(&scheduler, &fiber->context);
    running = NULL;
}

void fiber_yield(void)
{
    swapcontext(&running->context, &scheduler);
}

void shared_step(void)
{
    if (!running || atomic_depth)
        return;
    while (!steps_left)
        fiber_yield();
    steps_left--;
    running->steps++;
}

void fiber_begin_atomic(void)
{
    atomic_depth++;
}

void fiber_end_atomic(void)
{
    atomic_depth--;
}
