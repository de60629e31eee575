/*
 * An exactly-once effect from events that may come twice: exactly-once CHANNEL LEDGER COUNT
 *
 * The timers are armed with DUE_DURABLE | DUE_ACK. The effect is an entry in the directory LEDGER,
 * named after the event, so making it and remembering it are one atomic step. In a database, insert
 * the same name under a unique index, in the transaction that has the effect.
 */
#include <duering.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int must(int code)
{
    if (code < 0)
        errx(EXIT_FAILURE, "%s", due_explain(code));
    return code;
}

static void apply_once(int ledger, const due_event *event, uint64_t occurrence)
{
    char name[48], entry[256];
    snprintf(name, sizeof name, "%" PRIu64 ".%" PRIu64, event->timer, occurrence);
    snprintf(entry, sizeof entry, "paid %.*s", (int)event->payload_size,
             (const char *)event->payload);
    int made = symlinkat(entry, ledger, name) == 0;
    /* Also for a repeat: the first attempt may have died before its own fsync. */
    if ((!made && errno != EEXIST) || fsync(ledger) < 0)
        err(EXIT_FAILURE, "writing the ledger");
    printf("%s: %s%s\n", name, made ? "applied" : "applied before",
           event->flags & DUE_EVENT_RESTORED ? " (restored after a reboot)" : "");
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: exactly-once CHANNEL LEDGER COUNT");
    int ledger = open(argv[2], O_RDONLY | O_DIRECTORY);
    if (ledger < 0)
        err(EXIT_FAILURE, "%s", argv[2]);
    due_client *client;
    must(due_open(NULL, argv[1], NULL, &client));
    for (long left = strtol(argv[3], NULL, 10); left > 0;) {
        due_event event;
        if (!must(due_wait(client, &event, 1, DUE_NEVER)))
            continue;
        /* A repeat of a periodic event may fold in more occurrences than it did the first time. */
        for (uint64_t n = 0; n <= event.missed; n++)
            apply_once(ledger, &event, event.occurrence + n); /* after a crash, it comes again */
        must(due_ack(client, event.timer)); /* a power cut may undo this, and the ledger knows */
        left--;
    }
    must(due_sync(client, DUE_NEVER)); /* only spares the next run some repeats */
    due_close(client);
    return EXIT_SUCCESS;
}
