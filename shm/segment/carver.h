/* Cuts one piece of memory into parts. Run once without memory to learn the size, then with it. */
#pragma once

#include <stddef.h>
#include <sys/mman.h>

struct carver {
    char *memory;
    size_t used;
};

static inline void carver_align(struct carver *carver, size_t unit)
{
    carver->used = (carver->used + unit - 1) / unit * unit;
}

static inline void *carve(struct carver *carver, size_t count, size_t size)
{
    size_t offset = carver->used;
    carver->used += count * size;
    carver_align(carver, 128); /* processors fetch lines in pairs */
    return carver->memory ? carver->memory + offset : NULL;
}

/* Zeroed memory that costs nothing until it is touched, or NULL. */
static inline void *map_private(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}
