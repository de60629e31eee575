/* The crash simulator's command line. docs/testing.md describes it. */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/stepped/modes.h"
#include "tests/stepped/world.h"

enum { MOST_CPU_SECONDS_A_RUN = 10 };

static const char *program;
static char replay[400];
static bool tracing;

void trace(const char *format, ...)
{
    if (!tracing)
        return;
    va_list arguments;
    va_start(arguments, format);
    printf("%" PRId64 "  ", world.host.now);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

void violation(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("FAILED: ");
    vprintf(format, arguments);
    printf("\n%s", replay);
    va_end(arguments);
    _exit(1);
}

static void on_crash_or_hang(int signal_number)
{
    (void)!write(STDOUT_FILENO, replay, strlen(replay));
    _exit(128 + signal_number);
}

/* The timer catches a loop that makes no shared access. */
__attribute__((format(printf, 1, 2))) static void begin_run(const char *format, ...)
{
    char text[100];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    snprintf(replay, sizeof replay, "Replay with: %s -v %s\n", program, text);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {MOST_CPU_SECONDS_A_RUN, 0}}, NULL);
}

static uint64_t run_seeds(const char *mode, void (*run)(uint64_t), uint64_t first, uint64_t count)
{
    for (uint64_t seed = first; seed - first < count; seed++) {
        begin_run("%s %" PRIu64 " 1", mode, seed);
        run(seed);
    }
    return count;
}

static bool run_one_script(uint32_t script, uint32_t party, enum fault fault, uint64_t step)
{
    begin_run("script %u %u %d %" PRIu64, script, party, fault, step);
    return run_script(script, party, fault, step);
}

static uint64_t run_scripts(uint64_t client_stride, uint64_t daemon_stride)
{
    uint64_t runs = 0;
    for (uint32_t script = 0; script < script_count; script++)
        for (uint32_t party = 0; party < PARTIES; party++)
            for (enum fault fault = 0; fault < FAULTS; fault++) {
                uint64_t stride = party == DAEMON ? daemon_stride : client_stride;
                for (uint64_t step = (script + fault) % stride;
                     run_one_script(script, party, fault, step); step += stride)
                    runs++;
            }
    return runs;
}

/* Returns how many runs passed, or 0 for a command that it does not know. */
static uint64_t run_mode(const char *mode, const uint64_t *numbers, int count)
{
    if (strcmp(mode, "chance") == 0 && count == 2)
        return run_seeds(mode, run_by_chance, numbers[0], numbers[1]);
    if (strcmp(mode, "scribble") == 0 && count == 2)
        return run_seeds(mode, run_scribbled, numbers[0], numbers[1]);
    if (strcmp(mode, "scripts") == 0 && count == 2 && numbers[0] && numbers[1])
        return run_scripts(numbers[0], numbers[1]);
    if (strcmp(mode, "script") != 0 || count != 4 || numbers[0] >= script_count ||
        numbers[1] >= PARTIES || numbers[2] >= FAULTS)
        return 0;
    run_one_script((uint32_t)numbers[0], (uint32_t)numbers[1], (enum fault)numbers[2], numbers[3]);
    return 1;
}

int main(int argc, char **argv)
{
    uint64_t numbers[4] = {0};
    program = argv[0];
    tracing = argc > 1 && strcmp(argv[1], "-v") == 0;
    char **words = argv + 1 + tracing;
    int count = argc - 2 - tracing;
    for (int i = 0; i < count && i < 4; i++)
        numbers[i] = strtoull(words[1 + i], NULL, 10);
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGVTALRM, on_crash_or_hang);
    signal(SIGABRT, on_crash_or_hang);
#ifndef __SANITIZE_ADDRESS__ /* which reports a bad address better, and then aborts */
    signal(SIGSEGV, on_crash_or_hang);
#endif
    uint64_t runs = count > 0 ? run_mode(words[0], numbers, count) : 0;
    if (!runs) {
        fprintf(stderr,
                "usage: %s [-v] chance FIRST_SEED COUNT | scribble FIRST_SEED COUNT |\n"
                "       scripts CLIENT_STRIDE DAEMON_STRIDE | script NUMBER PARTY FAULT STEP\n",
                program);
        return 2;
    }
    printf("  STEP  %s: %" PRIu64 " runs, no failure\n", words[0], runs);
    return 0;
}
