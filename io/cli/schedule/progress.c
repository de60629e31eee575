/* Draws the progress line. The cursor stays at its start, so that a message overwrites it. */
#include "io/cli/schedule/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { ROWS_PER_UPDATE = 1 << 15 };

static bool drawn;

void progress_show(const char *action, size_t done, size_t total)
{
    if (done == 0 || done % ROWS_PER_UPDATE != 0 || !isatty(STDERR_FILENO))
        return;
    fprintf(stderr, total ? "%s: %zu of %zu rows\033[K\r" : "%s: %zu rows\033[K\r", action, done,
            total);
    fflush(stderr);
    drawn = true;
}

void progress_clear(void)
{
    if (drawn) {
        fputs("\033[K", stderr);
        fflush(stderr);
    }
    drawn = false;
}
