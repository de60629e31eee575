/*
 * Every access to memory that another party may write goes through these macros. The crash
 * simulator builds with DUE_STEPPED to stop or kill a party before any one of them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef DUE_STEPPED
void shared_step(void);
#define STEP() shared_step()
#define SLICE_OF(slots) 48 /* so that even the simulator's small table takes several */
#else
#define STEP() ((void)0)
#define SLICE_OF(slots) (slots)
#endif

#define LOAD(place) (STEP(), __atomic_load_n(&(place), __ATOMIC_RELAXED))
#define LOAD_ACQUIRE(place) (STEP(), __atomic_load_n(&(place), __ATOMIC_ACQUIRE))
#define STORE(place, value) (STEP(), __atomic_store_n(&(place), value, __ATOMIC_RELAXED))
#define STORE_RELEASE(place, value) (STEP(), __atomic_store_n(&(place), value, __ATOMIC_RELEASE))
#define EXCHANGE(place, value) (STEP(), __atomic_exchange_n(&(place), value, __ATOMIC_SEQ_CST))
#define FETCH_ADD(place, value) (STEP(), __atomic_fetch_add(&(place), value, __ATOMIC_SEQ_CST))
#define SWAP(place, from, to) (STEP(), __sync_bool_compare_and_swap(&(place), from, to))
#define FENCE() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define FENCE_ACQUIRE() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define FENCE_RELEASE() __atomic_thread_fence(__ATOMIC_RELEASE)

/* For a counter with one writer, which needs no locked instruction. */
#define COUNT(place, amount)                                                           \
    __atomic_store_n(&(place), __atomic_load_n(&(place), __ATOMIC_RELAXED) + (amount), \
                     __ATOMIC_RELAXED)

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HOT_INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))
#define CACHE_ALIGNED __attribute__((aligned(64)))

/* Swaps two adjacent words, 16-byte aligned, as one. A full barrier, like SWAP. */
HOT_INLINE bool swap_pair(uint64_t *pair, uint64_t from0, uint64_t from1, uint64_t to0,
                          uint64_t to1)
{
    __extension__ typedef unsigned __int128 __attribute__((may_alias)) wide;
    STEP();
#ifdef __x86_64__
    /* Spelt out, because ThreadSanitizer turns the builtin into a lock that SWAP would ignore. */
    bool swapped;
    __asm__ volatile("lock cmpxchg16b %1"
                     : "=@ccz"(swapped), "+m"(*(wide *)pair), "+a"(from0), "+d"(from1)
                     : "b"(to0), "c"(to1)
                     : "memory");
    return swapped;
#else
    return __sync_bool_compare_and_swap((wide *)pair, (wide)from1 << 64 | from0,
                                        (wide)to1 << 64 | to0);
#endif
}

HOT_INLINE void prefetch_to_write(const void *line)
{
#ifdef __x86_64__
    /* The builtin needs -mprfchw to ask for ownership; older processors take this as a no-op. */
    __asm__("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
}
