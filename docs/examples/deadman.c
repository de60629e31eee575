/*
 * A dead-man switch: the risk process pulls a strategy's quotes when it dies or falls silent.
 *
 *     deadman risk
 *     deadman strategy NAME SILENCE_MS
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "example.h"

static volatile sig_atomic_t stopping;

static void stop(int signal)
{
    stopping = signal;
}

static void run_strategy(const char *name, int64_t silence_ns)
{
    due_client *client;
    due_timer dead_man;
    due_spec spec = {.after = silence_ns,
                     .flags = DUE_FIRE_ON_EXIT | DUE_URGENT | DUE_ACK,
                     .payload = name,
                     .payload_size = strlen(name)};
    must(due_open(NULL, NULL, NULL, &client));
    must(due_find_channel(client, "risk", &spec.to));
    must(due_arm(client, &spec, &dead_man));
    puts("quoting");
    while (!stopping) {
        /* In the trading loop itself: a helper thread would go on while this one hangs. */
        if (due_rearm_after(client, dead_man, silence_ns) < 0)
            errx(1, "the switch has tripped: no more quotes");
        usleep(1000); /* the strategy's work */
    }
    must(due_cancel(client, dead_man)); /* or closing would fire it */
    due_close(client);
}

static void run_risk(void)
{
    static const char *const reasons[] = {[DUE_REASON_DEADLINE] = "is silent",
                                          [DUE_REASON_DIED] = "died",
                                          [DUE_REASON_CLOSED] = "left without disarming"};
    due_client *client;
    must(due_open(NULL, "risk", NULL, &client));
    puts("watching");
    while (!stopping) {
        due_event event;
        int count = due_wait(client, &event, 1, 1000 * MS);
        if (count == DUE_ENODAEMON) {
            puts("pull all quotes: no daemon is watching the strategies");
        } else if (must(count)) {
            printf("pull the quotes of %.*s: it %s\n", (int)event.payload_size,
                   (const char *)event.payload, reasons[event.reason]);
            due_ack(client, event.timer); /* until now, our successor would have got it again */
        }
    }
    due_close(client);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGTERM, stop);
    if (argc == 2 && !strcmp(argv[1], "risk"))
        run_risk();
    else if (argc == 4 && !strcmp(argv[1], "strategy"))
        run_strategy(argv[2], strtol(argv[3], NULL, 10) * MS);
    else
        errx(2, "usage: deadman risk | deadman strategy NAME SILENCE_MS");
    return 0;
}
