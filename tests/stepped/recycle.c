/*
 * Hands an unmapped region to the next mmap of its size, zeroed. Every run makes new clients and
 * engines, and would otherwise spend most of its time on their page faults. See --wrap in ld(1).
 */
#include <string.h>
#include <sys/mman.h>

enum { MOST_KEPT = 16 };

static struct kept {
    void *memory;
    size_t size;
} kept[MOST_KEPT];

__typeof__(mmap) __real_mmap, __wrap_mmap;
__typeof__(munmap) __real_munmap, __wrap_munmap;

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    for (struct kept *each = kept; each < kept + MOST_KEPT; each++)
        if (each->size == size) {
            each->size = 0;
            return memset(each->memory, 0, size);
        }
    return __real_mmap(address, size, protection, flags, file, offset);
}

int __wrap_munmap(void *memory, size_t size)
{
    for (struct kept *each = kept; each < kept + MOST_KEPT; each++)
        if (!each->size) {
            *each = (struct kept){memory, size};
            return 0;
        }
    return __real_munmap(memory, size);
}
