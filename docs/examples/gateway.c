/*
 * An order gateway with ack timeouts and good-till-date expiry, which may be killed at any time.
 *
 *     gateway [ACK_TIMEOUT_MS] < messages
 *
 * A session starts with the exchange's report: "open ID EXPIRY" for each working order, and then
 * "synced". After it come "new ID EXPIRY", "ack ID" and "done ID". EXPIRY is in Unix seconds.
 */
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "example.h"

enum { ACK_TIMEOUT = 1, EXPIRY = 2, MAX_ORDERS = 100000 };

struct message {
    char verb[8];
    uint32_t order, expiry_s;
};

static bool read_message(struct message *message)
{
    char line[80];
    if (!fgets(line, sizeof line, stdin))
        return false;
    const char *verb = strtok(line, " \n"), *order = strtok(NULL, " "), *expiry = strtok(NULL, " ");
    snprintf(message->verb, sizeof message->verb, "%s", verb ? verb : "");
    message->order = order ? strtoul(order, NULL, 10) : 0;
    message->expiry_s = expiry ? strtoul(expiry, NULL, 10) : 0;
    if (message->order >= MAX_ORDERS)
        errx(1, "order ids end at %d", MAX_ORDERS - 1);
    return true;
}

/* With keys there are no timer ids to store, and arming twice is harmless. */
static uint64_t key_of(uint64_t order, int kind)
{
    return order << 2 | kind;
}

static void arm(due_client *client, uint32_t order, int kind, due_spec spec)
{
    spec.key = key_of(order, kind);
    spec.tag = order;
    spec.flags = DUE_ACK; /* if we die while handling the event, it comes again */
    int result = due_arm(client, &spec, NULL);
    if (result != DUE_EEXIST)
        must(result);
}

static void arm_expiry(due_client *client, const struct message *message)
{
    due_spec spec = {.at = message->expiry_s * (1000 * MS), .clock = DUE_UTC};
    arm(client, message->order, EXPIRY, spec);
}

static void cancel(due_client *client, uint64_t order, int kind)
{
    int result = due_cancel_key(client, 0, key_of(order, kind));
    if (result != DUE_ENOTPENDING)
        must(result);
}

/* Before the first poll, so that no overdue timer fires for an order that has since been filled. */
static void reconcile(due_client *client)
{
    static bool working[MAX_ORDERS];
    struct message message;
    while (read_message(&message) && !strcmp(message.verb, "open")) {
        working[message.order] = true;
        cancel(client, message.order, ACK_TIMEOUT);
        arm_expiry(client, &message);
    }
    due_info timer;
    for (uint64_t cursor = 0; must(due_list(client, 0, &cursor, &timer, 1));) {
        uint64_t order = timer.spec.tag;
        due_timer unacked;
        if (order >= MAX_ORDERS || working[order] ||
            due_find_key(client, 0, key_of(order, ACK_TIMEOUT), &unacked) == 0)
            continue;
        must(due_cancel(client, timer.timer));
        printf("order %" PRIu64 " ended while we were away\n", order);
    }
}

static void on_message(due_client *client, const struct message *message, int64_t ack_timeout_ns)
{
    if (!strcmp(message->verb, "new")) { /* first the timers, and then the order goes out */
        arm(client, message->order, ACK_TIMEOUT, (due_spec){.after = ack_timeout_ns});
        arm_expiry(client, message);
    } else if (!strcmp(message->verb, "ack")) {
        cancel(client, message->order, ACK_TIMEOUT);
    } else if (!strcmp(message->verb, "done")) {
        cancel(client, message->order, ACK_TIMEOUT);
        cancel(client, message->order, EXPIRY);
    }
    printf("%s %" PRIu32 "\n", message->verb, message->order);
}

static void on_timer(due_client *client, const due_event *event, void *context)
{
    (void)context;
    bool expired = event->key == key_of(event->tag, EXPIRY);
    printf("cancel order %" PRIu64 ": %s%s\n", event->tag, expired ? "expired" : "no ack",
           event->flags & DUE_EVENT_INHERITED ? " (armed before the restart)" : "");
    cancel(client, event->tag, expired ? ACK_TIMEOUT : EXPIRY);
    must(due_ack(client, event->timer));
}

int main(int argc, char **argv)
{
    int64_t ack_timeout_ns = (argc > 1 ? strtol(argv[1], NULL, 10) : 500) * MS;
    due_client *client;
    setvbuf(stdin, NULL, _IONBF, 0); /* poll cannot see into a buffer */
    setvbuf(stdout, NULL, _IOLBF, 0);
    must(due_open(NULL, "gateway", NULL, &client));
    reconcile(client);

    struct pollfd inputs[] = {{0, POLLIN, 0}, {must(due_fd(client)), POLLIN, 0}};
    for (struct message message;;) {
        if (poll(inputs, 2, sleep_limit_ms(client)) > 0 && inputs[0].revents) {
            if (read_message(&message))
                on_message(client, &message, ack_timeout_ns);
            else
                inputs[0].fd = -1;
        }
        must(due_dispatch(client, on_timer, NULL, 64));
    }
}
